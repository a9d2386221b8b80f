"""Other people's tokenizers, against the libraries that made them."""

import ast
import base64
import gzip
import json
import pickle
import re
import unicodedata
from itertools import islice, pairwise

import pyarrow as pa
import pytest
import sentencepiece
import tiktoken

import foreign
from equitok import EquitokError, Tokenizer, formats
from equitok.formats.locating import locate
from foreign import TEXTS, stock_ids

pytestmark = pytest.mark.filterwarnings("ignore:.*which is slower")

MODELS = [
    ("unigram", {}),
    ("unigram", {"byte_fallback": True, "split_by_whitespace": False}),
    ("bpe", {"add_dummy_prefix": False}),
    ("bpe", {"byte_fallback": True, "remove_extra_whitespaces": False, "normalization_rule_name": "identity"}),
]


def check_every_way(tokenizer, expected, allow_special=False):
    assert tokenizer.encode_batch(TEXTS, allow_special=allow_special) == expected
    assert [tokenizer.encode(text, allow_special) for text in TEXTS] == expected
    stream = tokenizer.stream(allow_special)
    for text, ids in list(zip(TEXTS, expected, strict=True))[::-9]:
        data, size = text.encode(), 3 if len(text) < 1000 else 997
        parts = [stream.feed(data[at : at + size]) for at in range(0, len(data), size)]
        assert [index for part in [*parts, stream.finish()] for index in part] == ids
        _, spans = tokenizer.encode_with_offsets(text, allow_special)
        assert len(spans) == len(ids) and (not ids or (spans[0][0], spans[-1][1]) == (0, len(text)))
        assert all(start <= following <= end for (start, end), (following, _) in pairwise(spans))


@pytest.mark.parametrize("shape", foreign.SHAPES)
def test_a_tokenizer_json_gives_its_own_ids_and_so_does_what_we_write_of_it(shape, tmp_path):
    path = foreign.learned(shape)
    tokenizer = Tokenizer.load(path)
    assert (tokenizer.definition.matching == "other") == (shape == "wordpiece")
    tokenizer.save(tmp_path)
    for allow_special in (False, True):
        expected = stock_ids(path, TEXTS, allow_special)
        check_every_way(tokenizer, expected, allow_special)
        assert stock_ids(tmp_path / "tokenizer.json", TEXTS, allow_special) == expected
    assert pickle.loads(pickle.dumps(Tokenizer.load(tmp_path))).encode_batch(TEXTS, allow_special=True) == expected
    assert formats.read_definition(tmp_path / "tokenizer.trie") == formats.read_definition(path)


@pytest.mark.parametrize(("kind", "options"), MODELS)
def test_a_sentencepiece_model_gives_its_own_ids_and_so_does_what_we_write_of_it(kind, options, tmp_path):
    path = foreign.learned_model(kind, **options)
    check_every_way(Tokenizer.load(path), sentencepiece.SentencePieceProcessor(str(path)).encode(TEXTS))
    path = foreign.learned_model(kind, ("[REF]",), **options)
    expected = sentencepiece.SentencePieceProcessor(str(path)).encode(TEXTS)
    Tokenizer.load(path).save(tmp_path)
    assert sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model")).encode(TEXTS) == expected
    assert Tokenizer.load(tmp_path).encode_batch(TEXTS) == expected
    assert stock_ids(tmp_path / "tokenizer.json", foreign.LINES) == Tokenizer.load(path).encode_batch(foreign.LINES)


def test_unigram_gives_the_same_ids_once_there_is_enough_text_for_its_double_array():
    path = foreign.learned_model("unigram", byte_fallback=True, split_by_whitespace=False)
    theirs, ours = sentencepiece.SentencePieceProcessor(str(path)), Tokenizer.load(path)
    states = sum(len(theirs.id_to_piece(index)) for index in range(len(theirs)))  # no fewer than there are
    text = " ".join(foreign.LINES)
    texts = [text * (1 + 48 * states // len(text)), *TEXTS]
    assert ours.encode_batch(texts, threads=1) == theirs.encode(texts)


def test_sentencepieces_rules_apply_to_every_character_and_to_every_decomposed_one():
    path = foreign.learned_model("unigram", byte_fallback=True, split_by_whitespace=False)
    text = "a".join(chr(code) for code in range(0x20000) if not 0xD800 <= code < 0xE000)
    texts = [text, unicodedata.normalize("NFD", text)]
    assert Tokenizer.load(path).encode_batch(texts) == sentencepiece.SentencePieceProcessor(str(path)).encode(texts)


def test_a_kind_that_the_core_does_not_run_is_said_to_be_slower_and_decodes():
    with pytest.warns(UserWarning, match="slower. It has a WordPiece model"):
        tokenizer = Tokenizer.load(foreign.learned("wordpiece"))
    ids, stream = tokenizer.encode(foreign.LINES[60]), tokenizer.decode_stream()
    assert "".join(map(stream.feed, ids)) + stream.finish() == tokenizer.decode(ids) != ""


def test_offsets_pass_over_the_dummy_prefix_and_what_is_dropped():
    word = foreign.LINES[0].split()[0]
    ids, spans = Tokenizer.load(foreign.learned("unigram words")).encode_with_offsets(f"  {word} \n 😀😀 {word}")
    assert [span for index, span in zip(ids, spans, strict=True) if index == 0] == [(len(word) + 5, len(word) + 7)]


def test_lost_text_is_counted_and_the_dummy_prefix_is_not():
    texts = pa.array([foreign.LINES[0], "\x04\x04", None])
    for shape, lost in (("lacking", [0, 2, 0]), ("llama2", [0, 0, 0])):
        tokenizer = Tokenizer.load(foreign.learned(shape))
        assert not tokenizer.lossless
        assert tokenizer.count_lost(texts, tokenizer.encode_arrow(texts)).tolist() == lost
    assert tokenizer.decode_arrow(tokenizer.encode_arrow(texts)).to_pylist() == [foreign.LINES[0], "\x04\x04", ""]
    assert tokenizer.encode_words([b"\xe1\x88"]) == [tokenizer.convert_tokens_to_ids(["<0xE1>", "<0x88>"])]


@pytest.fixture
def real_texts(corpora):
    lines = []
    for path in sorted((corpora / "parallel").glob("dev.*")):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            lines += islice(file, 10)
    return [*lines, "".join(lines), *TEXTS]


@pytest.mark.parametrize(
    ("name", "wants_bos"),
    [("HuggingFaceTB/SmolLM2-135M-Instruct", False), ("FacebookAI/roberta-base", True), ("xlm-roberta-base", True)],
)
def test_hub_models_give_their_own_ids(name, wants_bos, real_texts):
    tokenizer = Tokenizer.load(name)
    assert tokenizer.encode_batch(real_texts, allow_special=True) == stock_ids(locate(name), real_texts, True)
    assert tokenizer.wants_bos == wants_bos


@pytest.mark.parametrize("name", ["tokenizer.model.v1", "mistral_instruct_tokenizer_241114.model.v7"])
def test_mistrals_models_give_their_own_ids(name, real_texts):
    path = foreign.shipped(f"mistral_common/data/{name}")
    tokenizer, theirs = Tokenizer.load(path), sentencepiece.SentencePieceProcessor(str(path))
    expected = theirs.encode(real_texts)
    assert tokenizer.encode_batch(real_texts) == expected
    assert [*map(tokenizer.decode, expected)] == theirs.decode(expected)


def test_tekken_gives_the_ids_of_tiktoken(real_texts):
    path = foreign.shipped("mistral_common/data/tekken_240718.json")
    document, tokenizer = json.loads(path.read_bytes()), Tokenizer.load(path)
    ranks = {base64.b64decode(row["token_bytes"]): row["rank"] + 1000 for row in document["vocab"][:130_072]}
    theirs = tiktoken.Encoding("", pat_str=document["config"]["pattern"], mergeable_ranks=ranks, special_tokens={})
    assert tokenizer.encode_batch(real_texts) == [*map(theirs.encode_ordinary, real_texts)]
    assert (tokenizer.vocab_size, tokenizer.special_id("eos")) == (131_072, 2)


@pytest.mark.parametrize(("name", "size", "image"), [("llama3", 128_256, 128_011), ("llama4", 202_048, 200_090)])
def test_llamas_rank_files_give_the_ids_of_tiktoken(name, size, image, real_texts):
    path = foreign.shipped(f"llama_models/{name}/tokenizer.model")
    source = re.search(r"""(?:pat_str|O200K_PATTERN) = (r".*")  #""", path.with_suffix(".py").read_text())
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, path.read_bytes().splitlines())}
    theirs = tiktoken.Encoding("", pat_str=ast.literal_eval(source[1]), mergeable_ranks=ranks, special_tokens={})
    tokenizer = Tokenizer.load(path)
    assert tokenizer.encode_batch(real_texts) == [*map(theirs.encode_ordinary, real_texts)]
    assert (tokenizer.vocab_size, tokenizer.special_tokens["<|image|>"]) == (size, image)


def test_a_rank_file_of_unknown_origin_needs_its_split_rule(tmp_path):
    (tmp_path / "ranks").write_text("YQ== 0\nYg== 1\nYWI= 2\n")
    with pytest.raises(EquitokError, match="pat_str"):
        Tokenizer.load(tmp_path / "ranks")
    (tmp_path / "ranks.json").write_text('{"pat_str": "ab?|b", "special_tokens": {}}')
    assert Tokenizer.load(tmp_path / "ranks").encode("abb a") == [2, 1, 0]
