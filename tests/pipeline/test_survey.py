from itertools import groupby

import pyarrow as pa
import pytest

import prose
from equitok.pipeline import training
from equitok.pipeline.collectors import survey
from equitok.pipeline.collectors.buckets import buckets
from equitok.pipeline.stages import read, sample
from equitok.settings import recipes

LINES = [f"{line} {number % 9000}\n" for number, line in enumerate(prose.lines("en", 3000) * 12)]


def excerpt(tmp_path, lines, **overrides):
    (tmp_path / "en.txt").write_text("".join(lines))
    training.run({"en": [tmp_path / "en.txt"]}, recipes.load("plain", overrides), tmp_path / "run", None, "sample")
    return sorted(sample.excerpt_texts(tmp_path / "run" / ".equitok" / "draft")["en"].to_pylist())


def first_by_hash(lines):
    """Whole buckets, in order, until they hold enough."""
    taken = []
    for _, bucket in groupby(sorted(zip(buckets(pa.array(lines), 0).tolist(), lines, strict=True)), lambda row: row[0]):
        if sum(map(len, taken)) >= survey.EXCERPT_CHARS:
            break
        taken += [line for _, line in bucket]
    return sorted(set(taken))


@pytest.mark.parametrize("partitions", [1, 7])
def test_the_excerpt_is_the_documents_that_come_first_however_they_are_read(tmp_path, partitions):
    expected = first_by_hash(LINES)
    assert 100 < len(expected) < len(set(LINES)) / 2
    assert excerpt(tmp_path, LINES, partitions=partitions) == expected


def test_the_excerpt_holds_only_the_start_of_a_long_document(tmp_path):
    assert excerpt(tmp_path, ["é" * 300_000]) == ["é" * survey.EXCERPT_CHARS]


def test_sampling_reads_no_text_again_unless_it_cuts_a_bucket(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "documents", lambda _: pytest.fail("read again"))
    assert excerpt(tmp_path, LINES)
