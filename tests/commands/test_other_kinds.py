"""Extending and resizing other people's kinds of tokenizer. Their own libraries are the judges."""

import gzip
import json
import sys
from pathlib import Path

import pytest
import sentencepiece
import tokenizers

import base_folders
import equitok
import prose
import runs
from equitok.formats.locating import locate
from equitok.model.resizing import smallest_size

KINDS = [*base_folders.KINDS, "bpe.model", "unigram.model"]
ENGLISH, AMHARIC, LUGANDA = (prose.lines(lang, 40, 1) for lang in ("en", "am", "lg"))


def write_base(folder, kind):
    if kind.endswith(".model"):
        return base_folders.sentencepiece_model(folder / kind, kind.removesuffix(".model"))
    base_folders.model(kind).save(str(folder / "base.json"))
    return folder / "base.json"


def makers_ids(file, lines):
    if file.suffix == ".json":
        theirs = tokenizers.Tokenizer.from_file(str(file))
        return [each.ids for each in theirs.encode_batch(lines, add_special_tokens=False)]
    return sentencepiece.SentencePieceProcessor(str(file)).encode(lines)


def result_file(run, base):
    return run / "tokenizer" / ("tokenizer.json" if base.suffix == ".json" else "tokenizer.model")


def total(encoded):
    return sum(map(len, encoded))


@pytest.mark.parametrize("kind", KINDS)
def test_an_extension_stays_in_its_family_and_keeps_ascii_ids(tmp_path, kind):
    base = write_base(tmp_path, kind)
    old, new = equitok.Tokenizer.load(base), equitok.extend(base, {"am": prose.lines("am", 300)}, 200, tmp_path / "run")
    result = result_file(tmp_path / "run", base)
    assert new.vocab_size == old.vocab_size + 200
    assert new.convert_ids_to_tokens(range(old.vocab_size)) == old.convert_ids_to_tokens(range(old.vocab_size))
    assert makers_ids(result, ENGLISH) == makers_ids(base, ENGLISH)
    ids = makers_ids(result, AMHARIC)
    assert ids == new.encode_batch(AMHARIC)
    assert list(map(new.decode, ids)) == AMHARIC
    assert total(ids) < len("".join(AMHARIC)) / 2


@pytest.mark.parametrize("kind", ["fallback", "unigram"])
def test_an_extension_is_the_same_on_spark(spark, tmp_path, kind):
    base, text = write_base(tmp_path, kind), prose.write(tmp_path, ["am"], 100)
    equitok.extend(base, text, 80, tmp_path / "here")
    equitok.extend(base, text, 80, tmp_path / "there", in_process=False)
    assert runs.tokenizer_files(tmp_path / "here") == runs.tokenizer_files(tmp_path / "there")
    size = equitok.Tokenizer.load(base).vocab_size
    for name, in_process in (("here", True), ("there", False)):
        equitok.resize(tmp_path / name, size, tmp_path / f"small-{name}", keep_for=text, in_process=in_process)
    assert runs.tokenizer_files(tmp_path / "small-here") == runs.tokenizer_files(tmp_path / "small-there")


def test_a_byte_that_the_base_lacks_and_the_text_needs_is_added(tmp_path):
    document = json.loads(base_folders.model("bytes").to_str())
    kept = [token for token in document["model"]["vocab"] if token not in ("á", "À", "ÿ")]  # E1, C0 and FF
    document["model"]["vocab"] = {token: index for index, token in enumerate(kept)}
    (tmp_path / "base.json").write_text(json.dumps(document))
    old, new = (
        equitok.Tokenizer.load(tmp_path / "base.json"),
        equitok.extend(tmp_path / "base.json", {"am": AMHARIC}, 30),
    )
    assert old.decode(old.encode(AMHARIC[0])) != new.decode(new.encode(AMHARIC[0])) == AMHARIC[0]
    assert new.vocab_size == old.vocab_size + 30


def test_a_word_piece_model_is_refused_before_any_text_is_read(tmp_path):
    tokenizers.Tokenizer(tokenizers.models.WordPiece({"[UNK]": 0, "a": 1})).save(str(tmp_path / "base.json"))
    unread = (pytest.fail("The text was read.") for _ in range(1))
    with pytest.raises(equitok.EquitokError, match="neither BPE nor Unigram"):
        equitok.extend(tmp_path / "base.json", {"am": unread}, 5)
    with pytest.raises(equitok.EquitokError, match="can be resized"):
        equitok.resize(tmp_path / "base.json", 1, tmp_path / "out")


@pytest.mark.parametrize("kind", KINDS)
def test_keep_for_drops_the_other_languages_tokens(tmp_path, kind):
    base, text = write_base(tmp_path, kind), {"am": prose.lines("am", 300)}
    large = equitok.extend(base, text, 200, tmp_path / "run")
    size = large.vocab_size - 25
    kept = equitok.resize(tmp_path / "run", size, tmp_path / "kept", keep_for=text)
    cut = equitok.resize(tmp_path / "run", size, tmp_path / "cut")
    assert kept.vocab_size == cut.vocab_size == size
    assert [*map(kept.tokenize, text["am"])] == [*map(large.tokenize, text["am"])] != [*map(cut.tokenize, text["am"])]
    assert [*map(cut.tokenize, ENGLISH)] == [*map(large.tokenize, ENGLISH)] != [*map(kept.tokenize, ENGLISH)]
    for run, tokenizer in (("kept", kept), ("cut", cut)):
        assert makers_ids(result_file(tmp_path / run, base), ENGLISH + AMHARIC) == tokenizer.encode_batch(
            ENGLISH + AMHARIC
        )


def test_keep_for_weighs_each_language_the_same_and_leaves_every_token_reachable(tmp_path):
    corpora = {"en": prose.lines("en", 2000), "lg": prose.lines("lg", 100)}
    equitok.train(corpora, "plain", tmp_path / "run", num_merges=600)
    small = equitok.resize(tmp_path / "run", 400, tmp_path / "small", keep_for=corpora)
    equitok.resize(tmp_path / "run", 400, tmp_path / "repeated", keep_for=corpora | {"lg": corpora["lg"] * 16})
    assert runs.tokenizer_files(tmp_path / "small") == runs.tokenizer_files(tmp_path / "repeated")
    cut = equitok.resize(tmp_path / "run", 400, tmp_path / "cut")
    assert total(small.encode_batch(LUGANDA)) < 0.8 * total(cut.encode_batch(LUGANDA))
    model = tokenizers.Tokenizer.from_file(str(tmp_path / "small/tokenizer/tokenizer.json")).model
    assert {len(model.tokenize(token)) for token in small.convert_ids_to_tokens(range(400))} == {1}


def test_keep_for_refuses_what_it_cannot_use(tmp_path):
    base = write_base(tmp_path, "bytes")
    (tmp_path / "empty.txt").write_text("\n")
    cases = [
        (None, {"keep_for": {"en": ENGLISH}}, "needs --vocab-size"),
        (300, {"text_field": "body"}, "--keep-for"),
        (300, {"keep_for": {"en": ENGLISH}, "phrases": 1}, "no setting 'phrases'"),
        (300, {"keep_for": {"en": tmp_path / "empty.txt"}}, "No text in en"),
        (smallest_size(equitok.Tokenizer.load(base).definition) - 1, {}, "take 260"),
    ]
    for size, options, cause in cases:
        with pytest.raises(equitok.EquitokError, match=cause):
            equitok.resize(base, size, tmp_path / "out", **options)


def held_out(corpora, lang):
    return gzip.decompress((corpora / f"parallel/test.{lang}.txt.gz").read_bytes()).decode().splitlines()


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.model.v1"])
def test_real_bases_need_70_percent_fewer_tokens_for_amharic(corpora, tmp_path, name):
    base = locate(name) if "/" in name else Path(sys.prefix, "makers/mistral_common/data", name)
    equitok.extend(base, {"am": corpora / "train/am.txt.gz"}, 8000, tmp_path)
    amharic, english = held_out(corpora, "am"), list(filter(str.isascii, held_out(corpora, "en")))
    assert total(makers_ids(result_file(tmp_path, base), amharic)) <= 0.3 * total(makers_ids(base, amharic))
    assert makers_ids(result_file(tmp_path, base), english) == makers_ids(base, english)
