"""BOS, special tokens in the text, and tokenizers that others made."""

import json

import pytest
import tokenizers
from tokenizers import decoders, models, pre_tokenizers

import equitok
import runs
from equitok.commands.tokenize import tokenize
from token_shards import DOCUMENTS, READERS, read_delta

TEXTS = ["the shop", "<|bos|>say <|eos|> now", "<|eos|>"]


@pytest.fixture(scope="module")
def asking(tmp_path_factory):
    """A run whose tokenizer asks for a BOS."""
    out, roles = tmp_path_factory.mktemp("asking"), {"bos": "<|bos|>", "eos": "<|eos|>"}
    equitok.train(DOCUMENTS, "plain", out, vocab_size=300, special_tokens=[*roles.values()], roles=roles, add_bos=True)
    return out


@pytest.fixture
def stock(asking):
    return tokenizers.Tokenizer.from_file(str(asking / "tokenizer" / "tokenizer.json"))


@pytest.mark.parametrize("form", READERS)
def test_bos_gives_what_the_post_processor_does(tmp_path, asking, stock, form):
    stock.encode_special_tokens = True
    manifest = tokenize(asking, {"en": TEXTS}, tmp_path, form=form, bos=True)
    expected = [[*stock.encode(text).ids, stock.token_to_id("<|eos|>")] for text in TEXTS]
    assert READERS[form](tmp_path) == {"en": expected}
    assert (manifest["bos_id"], manifest["tokens"]) == (stock.token_to_id("<|bos|>"), sum(map(len, expected)))


@pytest.mark.parametrize("bos", [None, False, True])
def test_a_tokenizer_that_adds_bos_does_so_unless_told_not_to(tmp_path, asking, stock, bos):
    tokenize(asking, {"en": TEXTS[:1]}, tmp_path, bos=bos, eos=False)
    assert read_delta(tmp_path)["en"] == [stock.encode(TEXTS[0], add_special_tokens=bos is not False).ids]


def test_a_tokenizer_without_bos_refuses_the_flag(tmp_path, run):
    with pytest.raises(equitok.EquitokError, match="no BOS token"):
        tokenize(run, {"en": TEXTS}, tmp_path / "out", bos=True)
    assert not (tmp_path / "out").exists()


def test_a_tokenizer_without_eos_needs_no_eos(tmp_path):
    lacking_a_byte().save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(equitok.EquitokError, match="--no-eos"):
        tokenize(tmp_path / "tokenizer.json", {"en": TEXTS}, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_templated_text_gets_its_special_ids_and_one_bos(tmp_path, asking, stock):
    (tmp_path / "a.txt").write_text("\n".join(TEXTS))
    out = tmp_path / "out"
    tokenize(asking, {"en": tmp_path / "a.txt"}, out, bos=True, eos=False)
    flags = ["--bos", "--no-eos", "--allow-special", "--in-process", f"--lang=en={tmp_path / 'a.txt'}"]
    done = runs.equitok("tokenize", asking, *flags, "--out", out)
    assert done.returncode == 0, done.stderr
    assert read_delta(out)["en"] == [stock.encode(text.removeprefix("<|bos|>")).ids for text in TEXTS]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"form": "csv"}, "no format 'csv'"),
        ({"vocab_size": 9}, "no setting 'vocab_size'"),
        ({"read_limit": 9}, "no setting 'read_limit'"),
        ({"eos": 3}, "not 3"),
        ({"validation": 1}, "below 1"),
        ({"validation": float("nan")}, "not nan"),
        ({"temperature": 0, "form": "megatron"}, "from 0.1 up"),
        ({"temperature": 2}, "--format megatron"),
    ],
)
def test_an_argument_that_does_not_apply_is_refused(tmp_path, run, arguments, message):
    with pytest.raises(equitok.EquitokError, match=message):
        tokenize(run, {"en": TEXTS}, tmp_path, **arguments)


def lacking_a_byte():
    alphabet = [letter for letter in pre_tokenizers.ByteLevel.alphabet() if letter != "q"]
    made = tokenizers.Tokenizer(models.BPE({letter: n for n, letter in enumerate(sorted(alphabet))}, []))
    made.pre_tokenizer, made.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    return made


def with_an_unknown_token():
    made = tokenizers.Tokenizer(models.Unigram([("<?>", 0.0), *((letter, -1.0) for letter in "▁abc")], 0))
    made.pre_tokenizer, made.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    return made


def word_pieces():
    made = tokenizers.Tokenizer(models.WordPiece({"[?]": 0, "a": 1, "c": 2, "##b": 3}, unk_token="[?]"))
    made.pre_tokenizer, made.decoder = pre_tokenizers.WhitespaceSplit(), decoders.WordPiece()
    return made


@pytest.mark.parametrize("make", [lacking_a_byte, with_an_unknown_token, word_pieces])
def test_a_makers_ids_are_kept_and_the_text_that_they_lose_is_counted(tmp_path, caplog, make):
    made, texts = make(), {"en": ["ab c", "a qq c", "q"], "lg": ["c ab"]}
    made.save(str(tmp_path / "tokenizer.json"))
    for _ in range(2):  # the second time from the receipts
        caplog.clear()
        manifest = tokenize(tmp_path / "tokenizer.json", texts, tmp_path / "out", eos=False)
        assert read_delta(tmp_path / "out") == {lang: [made.encode(text).ids for text in texts[lang]] for lang in texts}
        assert (manifest["lossy_documents"], manifest["lost_bytes"]) == (2, 3)
        assert [message.split(":")[0] for message in caplog.messages if "loses" in message] == [
            "The tokenizer loses text in en"
        ]


def test_a_token_added_in_the_config_redoes_the_shards(tmp_path):
    folder, made = tmp_path / "tokenizer", lacking_a_byte()
    folder.mkdir()
    made.save(str(folder / "tokenizer.json"))
    for added, count in (({}, 2), ({made.get_vocab_size(): {"content": "ab", "special": False}}, 1)):
        (folder / "tokenizer_config.json").write_text(json.dumps({"added_tokens_decoder": added}))
        assert tokenize(folder, {"en": ["ab"]}, tmp_path / "out", eos=False)["tokens"] == count


def test_a_changed_merges_file_redoes_the_shards(tmp_path):
    vocabulary = {letter: n for n, letter in enumerate([*sorted(pre_tokenizers.ByteLevel.alphabet()), "ab", "bc"])}
    folder = tmp_path / "tokenizer"
    folder.mkdir()
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    for merges, tokens in (("a b\nb c\n", ["ab", "c"]), ("b c\na b\n", ["a", "bc"])):
        (folder / "merges.txt").write_text(f"#version: 0.2\n{merges}")
        tokenize(folder, {"en": ["abc"]}, tmp_path / "out", eos=False)
        assert read_delta(tmp_path / "out") == {"en": [[vocabulary[token] for token in tokens]]}


@pytest.mark.parametrize("bos", [None, True])
@pytest.mark.parametrize("prefix", ["<|start|>", "[gMASK] <sop>"])
def test_whatever_the_post_processor_puts_first_starts_each_document(tmp_path, stock, prefix, bos):
    stock.add_special_tokens(prefix.split())
    named = [(token, stock.token_to_id(token)) for token in prefix.split()]
    stock.post_processor = tokenizers.processors.TemplateProcessing(f"{prefix} $A", special_tokens=named)
    stock.save(str(tmp_path / "theirs.json"))
    tokenize(tmp_path / "theirs.json", {"en": ["the shop", "", "a"]}, tmp_path / "out", eos=False, bos=bos)
    assert read_delta(tmp_path / "out")["en"] == [stock.encode(text).ids for text in ("the shop", "a")]
    texts = {"en": ["a", prefix.replace(" ", "") + "a"]}
    tokenize(tmp_path / "theirs.json", texts, tmp_path / "out", eos=False, bos=bos, allow_special=True)
    assert read_delta(tmp_path / "out")["en"] == [stock.encode("a").ids] * 2
