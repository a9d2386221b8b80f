"""Validation documents, and the blends that Megatron takes. scripts/check-megatron gives them to Megatron itself."""

import json
from collections import Counter
from pathlib import Path

import pytest

import equitok
import runs
from equitok.commands.tokenize import tokenize
from token_shards import READERS


def numbered(lang, count):
    return [f"Line {number} in {lang}." for number in range(count)]


def sides(run, out, form):
    """The texts for training, and those for validation, by language."""
    tokenizer = equitok.Tokenizer.load(run)
    return [
        {lang: [tokenizer.decode(ids[:-1]) for ids in documents] for lang, documents in side.items()}
        for side in (READERS[form](out), READERS[form](out, validation=True))
    ]


def weights(file):
    """The weight of each language in a blend."""
    words, found = file.read_text().split(), Counter()
    for weight, prefix in zip(words[::2], words[1::2], strict=True):
        assert Path(f"{prefix}.bin").exists() and ("-validation-" in prefix) == (file.stem == "validation")
        found[Path(prefix).name.partition("-")[0]] += float(weight)
    return found


@pytest.mark.parametrize("form", READERS)
def test_a_part_is_set_aside_and_no_text_is_on_both_sides(tmp_path, run, form):
    texts = numbered("en", 3000)
    manifest = tokenize(run, {"en": texts * 2, "lg": texts[::-1]}, tmp_path, form=form, validation=0.1)
    training, validation = sides(run, tmp_path, form)
    assert set(validation["en"]) == set(validation["lg"]) == set(texts) - {*training["en"], *training["lg"]}
    assert sorted(training["en"] + validation["en"]) == sorted(texts * 2)
    assert 250 < len(validation["lg"]) == manifest["languages"]["lg"]["validation_documents"] < 350


@pytest.mark.parametrize("form", READERS)
def test_a_small_language_gets_some_validation_even_if_another_has_its_text(tmp_path, run, encoded, caplog, form):
    small = numbered("lg", 12)
    corpora = {"lg": small, "en": [*numbered("en", 3000), *small], "am": numbered("am", 3), "hy": ["The same."] * 20}
    for _ in range(2):
        encoded.clear()
        tokenize(run, corpora, tmp_path, form=form, validation=0.002)
        training, validation = sides(run, tmp_path, form)
        assert (len(validation["lg"]), len(training["lg"]), sorted(validation)) == (1, 11, ["en", "lg"])
        assert validation["lg"][0] in validation["en"] and validation["lg"][0] not in training["en"]
    assert encoded == []
    assert "am has no validation" in caplog.text and "hy has no validation" in caplog.text


def test_all_files_of_hashes_end_alike_so_that_sparks_writer_needs_one_job_for_them(tmp_path, run):
    tokenize(run, {lang: numbered(lang, 20) for lang in ("am", "en", "lg")}, tmp_path, validation=0.1)
    assert [file.read_bytes()[20 * 8 :] for file in tmp_path.glob("_hashes/*")] == [bytes(8)] * 3


def test_a_temperature_weighs_languages_and_encodes_nothing(tmp_path, run, encoded):
    out, table = tmp_path / "out", tmp_path / "a.jsonl"
    rows = [
        {"lang": lang, "text": text} for lang, count in (("en", 2000), ("sw", 30)) for text in numbered(lang, count)
    ]
    table.write_text("\n".join(map(json.dumps, rows)))
    tokenize(run, {None: table}, out, form="megatron", validation=0.01)
    tokens = {lang: sum(map(len, documents)) for lang, documents in READERS["megatron"](out).items()}
    total = sum(tokens.values())
    assert weights(out / "train.blend") == pytest.approx({lang: count / total for lang, count in tokens.items()})

    shards = {name: (out / name).stat().st_mtime_ns for name in runs.manifest(out)["shards"]}
    flags = ["--format=megatron", "--validation=0.01", "--temperature=2", "--in-process"]
    done = runs.equitok("tokenize", run, "--table", table, *flags, "--out", out)
    parts = {lang: count**0.5 / sum(each**0.5 for each in tokens.values()) for lang, count in tokens.items()}
    assert weights(out / "train.blend") == weights(out / "validation.blend") == pytest.approx(parts)
    row = next(line.split() for line in done.stdout.splitlines() if line.startswith("sw"))
    assert row[-2:] == [f"{parts['sw']:.2%}", f"{parts['sw'] * total / tokens['sw']:.2f}"]
    assert shards == {name: (out / name).stat().st_mtime_ns for name in runs.manifest(out)["shards"]}

    tokenize(run, {None: table}, out, form="megatron")
    assert not [*out.glob("*validation*"), *out.glob("_hashes/*")]


def test_a_blend_holds_no_path_with_white_space(tmp_path, monkeypatch, run):
    tokenize(run, {"en": ["a"]}, tmp_path / "my shards", form="megatron")
    monkeypatch.chdir(tmp_path / "my shards")
    assert weights(Path("train.blend")) == {"en": 1}
