"""A folder with no tokenizer.json is read as transformers reads it, or is refused. Odd bases can be extended."""

import base64
import json

import pytest
import sentencepiece
import tiktoken
import tokenizers
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tiktoken_ext import openai_public
from transformers import AutoTokenizer

import base_folders
import equitok
import foreign
import prose
from equitok import EquitokError, Tokenizer

TEXTS = [
    "The Mill opened (again) in 2024.\n",
    " the cafe\u0301",
    "work<s>ed </s> it<|endoftext|>",
    "a [REF] b[REF]",
    "",
]


def write(folder, config, model_type=None):
    if config is not None:
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
    if model_type:
        (folder / "config.json").write_text(json.dumps({"model_type": model_type}))


def write_vocab(folder, merges=("( a", ". Ċ", "2 0", "Ġ T", "h e", "Ã ©")):
    letters = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *letters, *(merge.replace(" ", "") for merge in merges)]
    tokens += ["<mask>", "<|endoftext|>"]
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *merges]), encoding="utf-8")


def check_as_transformers(folder, texts=TEXTS):
    ours, theirs = Tokenizer.load(folder), AutoTokenizer.from_pretrained(folder)
    assert ours.encode_batch(texts, allow_special=True) == theirs(texts, add_special_tokens=False)["input_ids"]
    assert ours.to_transformers()(texts)["input_ids"] == theirs(texts)["input_ids"]
    assert ours.wants_bos == (theirs("")["input_ids"][:1] == [theirs.bos_token_id])


@pytest.mark.parametrize(
    ("config", "model_type"),
    [
        (None, "gpt2"),
        (None, "bart"),
        (None, "qwen3"),
        ({"tokenizer_class": "Qwen2Tokenizer"}, "qwen2"),
        ({"tokenizer_class": "RobertaTokenizerFast", "add_prefix_space": True}, None),
        ({"tokenizer_class": "GPT2Tokenizer", "add_bos_token": True, "bos_token": "</s>"}, "opt"),
        ({"tokenizer_class": "GPTNeoXTokenizer", "pad_token": "<pad>"}, None),
    ],
)
def test_vocab_and_merges_take_the_steps_of_their_class(config, model_type, tmp_path):
    write_vocab(tmp_path)
    write(tmp_path, config, model_type)
    check_as_transformers(tmp_path)


@pytest.mark.parametrize(
    ("config", "model_type", "cause"),
    [
        ({"tokenizer_class": "CLIPTokenizer"}, None, "'clip'"),
        (None, "deberta", "'deberta'"),
        ({"tokenizer_class": "GPT2Tokenizer"}, "qwen2", "different tokenizers"),
        (None, None, r"could not have given the token '\(a'"),
    ],
)
def test_vocab_and_merges_with_unknown_steps_are_refused(config, model_type, cause, tmp_path):
    write_vocab(tmp_path)
    write(tmp_path, config, model_type)
    with pytest.raises(EquitokError, match=cause):
        Tokenizer.load(tmp_path)


def test_gpt2s_own_two_files_need_no_config(tmp_path):
    whole = equitok.formats.locating.locate("gpt2")
    for name in ("vocab.json", "merges.txt"):
        (tmp_path / name).write_bytes(whole.with_name(name).read_bytes())
    assert Tokenizer.load(tmp_path).encode_batch(TEXTS, allow_special=True) == foreign.stock_ids(whole, TEXTS, True)


def write_model(folder, name="tokenizer.model"):
    (folder / name).write_bytes(foreign.learned_model("bpe", ("[REF]",), byte_fallback=True).read_bytes())


LLAMA, GEMMA, STOCK = ({"tokenizer_class": f"{name}TokenizerFast"} for name in ("Llama", "Gemma", "PreTrained"))
PLAIN_SPACES = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False, "byte_fallback": True}
MODELS = {
    "bpe": ("bpe", (), PLAIN_SPACES),
    "pieces": ("bpe", ("[REF]",), PLAIN_SPACES),
    "no bytes": ("bpe", (), PLAIN_SPACES | {"byte_fallback": False}),
    "nfkc": ("bpe", ("[REF]",), {"byte_fallback": True}),
    "usual bpe": ("bpe", (), {}),
    "unigram": ("unigram", (), {"byte_fallback": True}),
    "usual unigram": ("unigram", (), {}),
}


def write_kind(folder, kind):
    """The last piece gets the best score, so that the order of the ids is not that of the scores."""
    algorithm, symbols, options = MODELS[kind]
    model = ModelProto.FromString(foreign.learned_model(algorithm, symbols, **options).read_bytes())
    [piece for piece in model.pieces if piece.type == piece.NORMAL and len(piece.piece) == 2][-1].score = 1
    (folder / "tokenizer.model").write_bytes(model.SerializeToString())


@pytest.mark.parametrize(
    ("kind", "config", "model_type"),
    [
        ("bpe", LLAMA, None),
        ("pieces", LLAMA | {"add_bos_token": True, "legacy": True}, "llama"),
        ("nfkc", LLAMA | {"add_prefix_space": False, "add_eos_token": True, "pad_token": "<pad>"}, None),
        ("no bytes", LLAMA, None),
        ("pieces", GEMMA | {"add_bos_token": True}, None),
        ("no bytes", None, "gemma2"),
        ("bpe", LLAMA | {"legacy": False, "add_bos_token": True}, "mistral"),
        ("no bytes", LLAMA | {"legacy": False}, "phi3"),
        ("pieces", LLAMA | {"legacy": True}, "mistral"),
        ("unigram", LLAMA, "mixtral"),
        ("pieces", STOCK | {"add_bos_token": True}, None),
        ("usual unigram", STOCK, None),
        ("usual bpe", None, "llama"),
        ("pieces", LLAMA | {"additional_special_tokens": []}, None),
        ("pieces", LLAMA | {"extra_special_tokens": {}}, None),
        ("pieces", LLAMA | {"extra_special_tokens": ["<pad>"]}, None),
        ("bpe", LLAMA | {"added_tokens_decoder": {"900": {"content": "<mask>", "normalized": True}}}, "mistral"),
        ("pieces", LLAMA | {"added_tokens_decoder": {"3": {"content": "[REF]"}}, "legacy": False}, "mistral"),
        ("pieces", LLAMA | {"added_tokens_decoder": {"3": {"content": "[REF]"}}}, "mistral"),
    ],
)
def test_a_sentencepiece_model_takes_the_steps_of_its_class(kind, config, model_type, tmp_path):
    write_kind(tmp_path, kind)
    write(tmp_path, config, model_type)
    texts = [*TEXTS, "<mask> <bos>a<pad>  b", *foreign.awkward(100), *prose.lines("en", 50)]
    check_as_transformers(tmp_path, texts)
    texts = [text for text in texts if "<mask>" not in text and "[REF]" not in text]  # the config may add these
    own = sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model"))
    assert Tokenizer.load(tmp_path / "tokenizer.model").encode_batch(texts) == own.encode(texts)


@pytest.mark.parametrize(
    ("kind", "config", "model_type"),
    [
        ("unigram", LLAMA, None),
        ("bpe", LLAMA, "qwen2"),
        ("nfkc", LLAMA, "mistral"),
        ("usual bpe", LLAMA | {"legacy": False}, "mistral"),
        ("pieces", STOCK | {"legacy": False}, None),
        ("bpe", LLAMA | {"auto_map": {"AutoTokenizer": ["theirs.LlamaTokenizer", None]}}, None),
    ],
)
def test_a_model_that_transformers_reads_in_another_way_is_refused(kind, config, model_type, tmp_path):
    write_kind(tmp_path, kind)
    write(tmp_path, config, model_type)
    with pytest.raises(EquitokError, match=r"save_pretrained.*name tokenizer\.model itself"):
        Tokenizer.load(tmp_path)
    assert Tokenizer.load(tmp_path / "tokenizer.model").encode("work")


def test_a_folder_that_is_read_by_its_class_can_be_extended_and_tokenized(tmp_path):
    (base := tmp_path / "base").mkdir()
    write_kind(base, "bpe")
    write(base, LLAMA | {"add_bos_token": True}, "llama")
    equitok.extend(base, {"am": prose.lines("am", 60)}, 20, tmp_path / "run")
    check_as_transformers(tmp_path / "run/tokenizer")
    assert {"tokenizer.model", "config.json"} <= {file.name for file in (tmp_path / "run/tokenizer").iterdir()}
    first = equitok.tokenize(base, {"en": TEXTS}, tmp_path / "ids")
    write_kind(base, "pieces")
    assert equitok.tokenize(base, {"en": TEXTS}, tmp_path / "ids")["key"] != first["key"]


def test_a_class_that_changes_sentencepieces_ids_is_refused_unless_the_file_is_named(tmp_path):
    write_model(tmp_path, "sentencepiece.bpe.model")
    write(tmp_path, None, "xlm-roberta")
    with pytest.raises(EquitokError, match="'xlmroberta'"):
        Tokenizer.load(tmp_path)
    assert Tokenizer.load(tmp_path / "sentencepiece.bpe.model").convert_tokens_to_ids(["<s>"]) == [1]


@pytest.mark.parametrize("name", ["r50k_base", "cl100k_base", "o200k_base"])
def test_tiktokens_own_patterns_give_its_ids_here_and_in_tokenizers(name, tmp_path, monkeypatch):
    tokens = [
        *(bytes([byte]) for byte in range(256)),
        b"12",
        b"123",
        b"34",
        b"45",
        b"  ",
        b"\n ",
        b" \n",
        b"'s",
        b"\n\n",
    ]
    ranks = {token: rank for rank, token in enumerate(tokens)}
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: ranks)
    arguments = {"pat_str": getattr(openai_public, name)()["pat_str"], "special_tokens": {"<|endoftext|>": len(ranks)}}
    (tmp_path / "ranks").write_bytes(b"".join(b"%b %d\n" % (base64.b64encode(token), ranks[token]) for token in ranks))
    (tmp_path / "ranks.json").write_text(json.dumps(arguments))
    texts = ["It's 12345 to  \n the mill\n  ", "a \n\nb  \n", *foreign.awkward(200)]
    expected = [*map(tiktoken.Encoding(name, mergeable_ranks=ranks, **arguments).encode_ordinary, texts)]
    ours = Tokenizer.load(tmp_path / "ranks")
    ours.save(tmp_path / "saved")
    assert ours.encode_batch(texts) == foreign.stock_ids(tmp_path / "saved/tokenizer.json", texts) == expected
    assert ours.special_id("eos") == len(ranks)


def extended_vocabulary(document, folder):
    (folder / "base.json").write_text(json.dumps(document))
    equitok.extend(folder / "base.json", {"lg": prose.lines("lg", 60), "am": prose.lines("am", 60)}, 5, folder / "run")
    paths = (folder / "base.json", folder / "run/tokenizer/tokenizer.json")
    before, after = (tokenizers.Tokenizer.from_file(str(path)).get_vocab() for path in paths)
    assert before.items() <= after.items()
    assert sorted(after.values()) == [*range(len(before) + 5)]


@pytest.mark.parametrize("kind", base_folders.KINDS)
def test_extending_keeps_tokens_that_no_text_gives(kind, tmp_path):
    document = json.loads(base_folders.model(kind).to_str())
    vocab = document["model"]["vocab"]
    for token in ("", "a b", "中 文"):
        if kind == "unigram":
            vocab.append([token, -20.0])
        else:
            vocab[token] = len(vocab)
    extended_vocabulary(document, tmp_path)


def test_a_base_with_no_merges_and_without_some_bytes_can_be_extended(tmp_path):
    document = json.loads(base_folders.model("bytes").to_str()) | {"added_tokens": []}
    document["model"] |= {"vocab": {chr(33 + index): index for index in range(94)}, "merges": []}
    extended_vocabulary(document, tmp_path)


@pytest.mark.parametrize("model_type", ["gpt2", "roberta", "llama", "qwen3"])
def test_a_class_that_came_from_one_model_is_not_taken_from_another(model_type, tmp_path):
    write_vocab(tmp_path)
    write(tmp_path, None, "gpt2")
    (tmp_path / "model").mkdir()
    write(tmp_path / "model", None, model_type)
    Tokenizer.load(tmp_path).save(tmp_path / "model")
    before, after = (AutoTokenizer.from_pretrained(folder) for folder in (tmp_path, tmp_path / "model"))
    assert after(TEXTS)["input_ids"] == before(TEXTS)["input_ids"]
    assert (type(after) is type(before)) == (model_type == "gpt2")


@pytest.mark.parametrize("model_type", [None, "llama", "qwen2", "qwen3_5"])
@pytest.mark.parametrize(
    ("name", "digits"),
    [("GPT2", False), ("GPT2", True), ("Qwen2", True), ("Llama", True), ("CodeLlama", False), ("GPTNeoX", False)],
)
def test_a_saved_base_gives_its_own_ids_whatever_class_it_named(name, digits, model_type, tmp_path):
    write_vocab(tmp_path, ["Ġ Ġ", "2 0", ". Ċ"])
    steps = tokenizers.pre_tokenizers
    base = tokenizers.Tokenizer(tokenizers.models.BPE.from_file(f"{tmp_path}/vocab.json", f"{tmp_path}/merges.txt"))
    base.pre_tokenizer = steps.Sequence([*[steps.Digits(True)] * digits, steps.ByteLevel(add_prefix_space=False)])
    base.save(str(tmp_path / "tokenizer.json"))
    write(tmp_path, {"tokenizer_class": f"{name}Tokenizer"})
    Tokenizer.load(tmp_path).save(tmp_path / "saved")
    write(tmp_path / "saved", None, model_type)
    saved, text = AutoTokenizer.from_pretrained(tmp_path / "saved"), "A cafe\u0301 in  2024.\n"
    assert saved.encode(text) == base.encode(text).ids
    assert (type(saved).__name__ == f"{name}Tokenizer") == ((name, digits) == ("GPT2", False))


def test_a_prefix_for_the_first_word_follows_tokenizers_after_a_normaliser_that_strips(tmp_path):
    base = base_folders.model("fallback")
    base.normalizer = tokenizers.normalizers.Strip()
    base.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first")
    base.save(str(path := tmp_path / "tokenizer.json"))
    assert base.encode(" the").ids != base.encode("the").ids
    assert Tokenizer.load(path).encode_batch(TEXTS) == foreign.stock_ids(path, TEXTS)
