"""Stages share their passes over the text, and get the same results as when each reads it alone."""

from collections import Counter

import pytest

import equitok
import prose
from equitok.backend.local import LocalBackend, LocalDataset
from equitok.pipeline import tables, training
from equitok.settings import recipes
from equitok.storage.layout import ARROW_TABLES

CORPORA = {"ar": prose.lines("ar", 300), "en": [*prose.lines("en", 600), "<b>" + "x" * 90]}


def rows(run, table):
    return Counter(tuple(row.values()) for row in tables.read(run, table).to_pylist())


@pytest.fixture
def passes(tmp_path, monkeypatch):
    """Returns how often one command reads the corpus. Its tables must equal those of a command for each stage."""
    inputs = {lang: [lines] for lang, lines in CORPORA.items()}
    reads, read = [], LocalBackend.read
    monkeypatch.setattr(LocalBackend, "read", lambda backend, sources: reads.append(1) or read(backend, sources))

    def count(compared, **overrides):
        settings = recipes.load("plain", overrides)
        for stage in ("read", "lexicon", "rewrite", "count"):
            training.run(inputs, settings, tmp_path / "apart", None, stage)
        reads.clear()
        training.run(inputs, settings, tmp_path / "together", None, "count")
        for table in compared:
            assert rows(tmp_path / "together", table) == rows(tmp_path / "apart", table) != Counter()
        return len(reads)

    return count


def test_text_that_is_kept_whole_is_read_once(passes):
    assert passes(["lexicon", "words"], normalizer="arabic", added_tokens=["<b>"], max_word_bytes=50) == 1


def test_rewritten_text_is_stored_and_counted_in_one_more_pass(passes):
    assert passes(["lexicon", "preprocessed", "words"], rewriter="syllables", keep_preprocessed=True) == 2


def test_a_sample_is_counted_after_the_survey_has_chosen_it(passes):
    assert passes(["lexicon", "words"], sample_documents=1000) == 2


@pytest.mark.parametrize(
    ("overrides", "stored"),
    [
        ({}, False),
        ({"keep_preprocessed": True}, True),
        ({"normalizer": "nfc"}, False),
        ({"normalizer": "armenian"}, True),
        ({"rewriter": "fidel"}, True),
        ({"rewriter": "fidel", "keep_preprocessed": False}, False),
    ],
)
def test_by_default_only_changed_text_is_stored_and_an_older_table_goes(tmp_path, monkeypatch, overrides, stored):
    monkeypatch.setattr(LocalBackend, "publishes_tables", True)
    for each in ({"keep_preprocessed": True}, overrides):
        training.run({"en": [["A ﬁsh", "and a loaf"]]}, recipes.load("plain", each), tmp_path, None, "rewrite")
    assert (tmp_path / ARROW_TABLES / "preprocessed.arrow").exists() == stored


def test_the_number_of_passes_over_tables_does_not_grow_with_the_languages(tmp_path, monkeypatch):
    each, calls = LocalDataset.each, Counter()
    for count in (2, 12):
        monkeypatch.setattr(LocalDataset, "each", lambda *given, count=count: calls.update([count]) or each(*given))
        equitok.train({f"x{n}": prose.lines("en", 10, n) for n in range(count)}, out=tmp_path, vocab_size=300)
    assert calls[2] == calls[12]
