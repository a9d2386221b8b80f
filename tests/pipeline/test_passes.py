"""Words that are counted in passing, against those of a run that stops after every stage, and so counts them apart."""

from collections import Counter
from pathlib import Path

import pytest

import prose
from equitok.pipeline import tables, training
from equitok.reading.splitting import FileSplit
from equitok.settings import recipes

LONG = "z" * 17


def numbered(lang, copies):
    return [f"{line} {number % 50_000} {LONG}" for number, line in enumerate(prose.lines(lang, 2000) * copies)]


@pytest.fixture
def passes(tmp_path, monkeypatch):
    """Checks the lexicon, and returns how often one command read each language, and what it kept."""
    finished, read = Counter(), FileSplit.read

    def read_to_the_end(split):
        yield from read(split)
        finished[Path(split.path).stem] += 1

    monkeypatch.setattr(FileSplit, "read", read_to_the_end)

    def check(corpora, **overrides):
        inputs, settings = {lang: [tmp_path / f"{lang}.txt"] for lang in corpora}, recipes.load("plain", overrides)
        for lang, lines in corpora.items():
            inputs[lang][0].write_text("\n".join(lines))
        for stage in ("sample", "lexicon"):
            training.run(inputs, settings, tmp_path / "apart", None, stage)
        finished.clear()
        manifest = training.run(inputs, settings, tmp_path / "together", None, "count")
        order = [("lang", "ascending"), ("word", "ascending")]
        apart, together = (tables.read(tmp_path / run, "lexicon").sort_by(order) for run in ("apart", "together"))
        assert together.equals(apart)
        return dict(finished), manifest["stages"]["sample"]

    return check


def test_text_that_is_kept_whole_is_read_once(passes):
    corpora = {"ar": numbered("ar", 1), "en": [*numbered("en", 1), "<b>" + "x" * 90]}
    finished, _ = passes(corpora, normalizer="arabic", added_tokens=["<b>"], max_word_bytes=50)
    assert finished == {"ar": 1, "en": 1}


def test_held_out_text_is_subtracted_without_reading_again(passes):
    finished, sample = passes({"en": numbered("en", 40)}, parity="chars", max_word_bytes=16)
    assert sample["held_out"]
    assert finished == {"en": 1}


def test_a_held_out_document_too_long_for_the_excerpt_is_read_again(passes, monkeypatch):
    monkeypatch.setattr("equitok.pipeline.survey.EXCERPT_CHARS", 20_000)
    lines = numbered("en", 40)
    finished, sample = passes({"en": [" ".join(lines[at : at + 400]) for at in range(0, 80_000, 400)]}, parity="chars")
    assert sample["held_out"]
    assert finished == {"en": 2}


@pytest.mark.parametrize("more", [1.0005, 1.3, 1.9, 5])
def test_only_a_language_that_loses_text_is_read_again(passes, more):
    lines = numbered("en", 15)
    finished, sample = passes({"a": lines[:6000], "b": lines[: int(6000 * more)]}, sample="balanced", max_word_bytes=16)
    assert sample["languages"]["b"]["kept"] < int(6000 * more)
    assert finished["a"] == 1 < finished["b"]


def test_a_language_with_more_characters_than_its_bytes_suggest_is_counted_anew(passes):
    _, sample = passes({"a": ["ሰላምዓለም" * 9] * 500, "b": numbered("en", 1)[:1500]}, sample="balanced")
    assert 2 * sample["languages"]["b"]["kept"] < 1500
