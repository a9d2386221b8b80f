"""What one pass learns of the corpus: its record counts, its size by hash bucket, and the documents that come first."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equitok.backend.dataset import Dataset
from equitok.core.arrow import concat_batches
from equitok.pipeline.buckets import BUCKETS, buckets, reaching
from equitok.text.batches import DOCUMENTS, WEIGHTED, Batches, by_language
from equitok.text.splitter import scan

EXCERPT_CHARS = 200_000

FIGURES = pa.schema([("lang", pa.string()), ("measure", pa.string()), ("bucket", pa.int64()), ("count", pa.int64())])
"""The measures `documents` and `chars` go by bucket. The others are totals, in bucket 0, or notes on files."""

NOTE = "note "
"""A measure that starts with this is a note of RECORDS."""

SCRIPT = "script "
"""A measure that starts with this is the number of letters of one script in the counted words."""

SURVEY = FIGURES.append(DOCUMENTS.field("text"))
"""FIGURES, and rows with text: the start of each document that may belong to its language's excerpt."""


class _Language:
    """One partition's findings for one language."""

    def __init__(self) -> None:
        self._totals: Counter[str] = Counter()
        self._spread = {measure: np.zeros(BUCKETS, np.int64) for measure in ("documents", "chars")}
        # The whole corpus fills an excerpt no later than this partition does, so buckets from here on are not needed.
        self._reach = BUCKETS
        self._first: list[pa.RecordBatch] = []
        self._added_chars = 0

    def add(self, batch: pa.RecordBatch, seed: int) -> None:
        texts = batch["text"]
        chars, places, weights = scan.count_chars(texts), buckets(texts, seed), batch.column(2).fill_null(0).to_numpy()
        filled = chars > 0
        self._totals.update(
            read=len(texts),
            rejected=texts.null_count,
            empty=len(texts) - texts.null_count - int(filled.sum()),
        )
        if "is_word" in batch.schema.names:
            if (words := filled & batch["is_word"].to_numpy(zero_copy_only=False)).any():
                self._totals["ready_counts"] += int(words.sum())
                letters = scan.script_counts(texts, weights * words)
                self._totals.update({SCRIPT + script: count for script, count in letters.items()})
            self._totals.update(NOTE + note for note in batch["note"].drop_null().to_pylist())
        np.add.at(self._spread["documents"], places[filled], 1)
        np.add.at(self._spread["chars"], places[filled], (chars * weights)[filled])
        early = filled & (places < self._reach)
        self._added_chars += int(chars[early].sum())
        if self._added_chars > EXCERPT_CHARS:
            self._narrow()
        if len(rows := np.flatnonzero(early & (places < self._reach))):
            starts = texts.take(rows).cast(pa.large_string())
            if (chars[rows] > EXCERPT_CHARS).any():
                starts = pc.utf8_slice_codeunits(starts, 0, EXCERPT_CHARS)
            self._first.append(pa.record_batch([places[rows], weights[rows], starts], ["bucket", "count", "text"]))

    def _narrow(self) -> None:
        """Lets go of the documents that others have pushed out of the excerpt."""
        self._reach, self._added_chars = reaching(self._spread["chars"][: self._reach], EXCERPT_CHARS), 0
        if self._first:
            held = concat_batches(self._first)
            self._first = [held.filter(pc.less(held["bucket"], self._reach))]

    def rows(self, lang: str) -> Batches:
        totals = [{"lang": lang, "measure": name, "bucket": 0, "count": count} for name, count in self._totals.items()]
        yield pa.RecordBatch.from_pylist(totals, SURVEY)
        for measure, counts in self._spread.items():
            used = np.flatnonzero(counts)
            yield _rows(lang, measure, used, counts[used], pa.nulls(len(used), pa.large_string()))
        self._narrow()
        for first in self._first:
            yield _rows(lang, "text", first["bucket"], first["count"], first["text"])


def _rows(lang: str, measure: str, places: object, counts: object, texts: pa.Array) -> pa.RecordBatch:
    labels = [pa.repeat(label, len(texts)) for label in (lang, measure)]
    return pa.record_batch([*labels, places, counts, texts], SURVEY)


class Survey:
    """One partition's findings."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._languages: dict[str, _Language] = defaultdict(_Language)

    def add(self, lang: str, batch: pa.RecordBatch) -> None:
        """Takes RECORDS or WEIGHTED of one language."""
        self._languages[lang].add(batch, self._seed)

    def rows(self) -> Batches:
        """Gives the findings as SURVEY, to be summed with those of the other partitions."""
        for lang, found in self._languages.items():
            yield from found.rows(lang)


def _survey(seed: int, batches: Batches) -> Batches:
    found = Survey(seed)
    for lang, batch in by_language(batches):
        found.add(lang, batch)
    yield from found.rows()


def of(documents: Dataset, seed: int) -> Dataset:
    """Returns the SURVEY of each partition of RECORDS or WEIGHTED."""
    return documents.map(partial(_survey, seed), SURVEY)


def _figures(batches: Batches) -> Batches:
    for batch in batches:
        yield batch.filter(batch["text"].is_null()).select(FIGURES.names)


def figures(survey: Dataset) -> pa.Table:
    """Returns a survey's FIGURES."""
    return survey.map(_figures, FIGURES).collect()


def _before(ends: Mapping[str, int], batches: Batches) -> Batches:
    for lang, batch in by_language(batch.drop_null() for batch in batches):
        yield batch.filter(pc.less(batch["bucket"], ends[lang])).select(WEIGHTED.names)


def excerpts(survey: Dataset, ends: Mapping[str, int]) -> pa.Table:
    """Returns the distinct DOCUMENTS, with their `count`, in the buckets before each language's end.

    An end may be no later than the bucket that fills EXCERPT_CHARS.
    """
    return survey.map(partial(_before, ends), WEIGHTED).collect()
