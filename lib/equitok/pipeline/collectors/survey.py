"""Collects the survey: each language's record counts, its size by hash bucket, and its first documents in that order.

The sample stage chooses its documents from the survey alone, and takes each language's excerpt from it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equitok.backend.dataset import Dataset
from equitok.core.arrow import concat_batches
from equitok.pipeline.collectors.buckets import BUCKETS, buckets, reaching
from equitok.pipeline.passes import Collector
from equitok.text.batches import DOCUMENTS, WEIGHTED, Batches, by_language
from equitok.text.splitter import scan

EXCERPT_CHARS = 200_000

FIGURES = pa.schema([("lang", pa.string()), ("measure", pa.string()), ("bucket", pa.int64()), ("count", pa.int64())])
"""The measures `documents` and `chars` have a row for each bucket. Every other measure is a total, in bucket 0."""

NOTE = "note "
"""A measure that starts with this is a note that the reader made on a file."""

SCRIPT = "script "
"""A measure that starts with this is the number of letters of one script, in input that is given as word counts."""

COUNTED_MEBIBYTES = "counted_mebibytes"
"""The measure of how much text the given word counts stand for. Unlike `chars`, it cannot overflow."""

SURVEY = FIGURES.append(DOCUMENTS.field("text"))
"""FIGURES, and rows with text: the first EXCERPT_CHARS characters of each document that may belong to the excerpt."""


def collector(seed: int) -> Collector:
    """Returns a collector that takes RECORDS or WEIGHTED documents. Its SURVEY rows still have to be summed."""
    return Collector(SURVEY, partial(_Survey, seed))


class _Survey:
    """One partition's findings."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._languages: dict[str, _Language] = defaultdict(_Language)

    def add(self, lang: str, batch: pa.RecordBatch) -> Batches:
        self._languages[lang].add(batch, self._seed)
        return iter(())

    def finish(self) -> Batches:
        for lang, found in self._languages.items():
            yield from found.rows(lang)


class _Language:
    """One partition's findings for one language."""

    def __init__(self) -> None:
        self._totals: Counter[str] = Counter()
        self._by_bucket = {measure: np.zeros(BUCKETS, np.int64) for measure in ("documents", "chars")}
        # This partition alone fills an excerpt with the buckets before this one, so no later bucket can be part of it.
        self._excerpt_end = BUCKETS
        self._candidates: list[pa.RecordBatch] = []
        self._new_candidate_chars = 0

    def add(self, batch: pa.RecordBatch, seed: int) -> None:
        texts = batch["text"]
        chars, places, weights = scan.count_chars(texts), buckets(texts, seed), batch.column(2).to_numpy()
        filled = chars > 0
        rejected = texts.null_count
        self._totals.update(read=len(texts), rejected=rejected, empty=len(texts) - rejected - np.count_nonzero(filled))
        if "is_word" in batch.schema.names:
            if batch["is_word"].true_count:
                self._add_counted_words(texts, weights * (filled & batch["is_word"].to_numpy(zero_copy_only=False)))
            if batch["note"].null_count < len(batch):
                self._totals.update(NOTE + note for note in batch["note"].drop_null().to_pylist())
        np.add.at(self._by_bucket["documents"], places, filled.astype(np.int64))
        np.add.at(self._by_bucket["chars"], places, chars * weights)

        rows = np.flatnonzero(filled & (places < self._excerpt_end))
        self._new_candidate_chars += int(chars[rows].sum())
        if self._new_candidate_chars > EXCERPT_CHARS:
            self._narrow_excerpt()
            rows = rows[places[rows] < self._excerpt_end]
        if len(rows):
            starts = texts.take(rows).cast(pa.large_string())
            if (chars[rows] > EXCERPT_CHARS).any():
                starts = pc.utf8_slice_codeunits(starts, 0, EXCERPT_CHARS)
            self._candidates.append(pa.record_batch([places[rows], weights[rows], starts], ["bucket", "count", "text"]))

    def _add_counted_words(self, words: pa.Array, counts: np.ndarray) -> None:
        """Adds up the rows that come from a list of word counts. `counts` is 0 for every other row."""
        self._totals["ready_counts"] += int(np.count_nonzero(counts))
        size = pc.binary_length(words).fill_null(0).to_numpy() @ counts.astype(np.float64)
        self._totals[COUNTED_MEBIBYTES] += int(min(size / 2**20, 2**40))
        self._totals.update({SCRIPT + script: count for script, count in scan.script_counts(words, counts).items()})

    def _narrow_excerpt(self) -> None:
        """Moves the end of the excerpt as early as the text so far allows, and drops the candidates beyond it."""
        self._excerpt_end = reaching(self._by_bucket["chars"][: self._excerpt_end], EXCERPT_CHARS)
        self._new_candidate_chars = 0
        if self._candidates:
            held = concat_batches(self._candidates)
            self._candidates = [held.filter(held["bucket"].to_numpy() < self._excerpt_end)]

    def rows(self, lang: str) -> Batches:
        totals = [{"lang": lang, "measure": name, "bucket": 0, "count": count} for name, count in self._totals.items()]
        yield pa.RecordBatch.from_pylist(totals, SURVEY)
        used = np.flatnonzero(self._by_bucket["documents"])
        for measure, counts in self._by_bucket.items():
            yield _rows(lang, measure, used, counts[used], pa.nulls(len(used), pa.large_string()))
        self._narrow_excerpt()
        for held in self._candidates:
            yield _rows(lang, "text", held["bucket"], held["count"], held["text"])


def _rows(lang: str, measure: str, places: object, counts: object, texts: pa.Array) -> pa.RecordBatch:
    labels = [pa.repeat(label, len(texts)) for label in (lang, measure)]
    return pa.record_batch([*labels, places, counts, texts], SURVEY)


def _figures(batches: Batches) -> Batches:
    for batch in batches:
        yield batch.filter(batch["text"].is_null()).select(FIGURES.names)


def figures(survey: Dataset) -> pa.Table:
    """Returns a survey's FIGURES."""
    return survey.map(_figures, FIGURES).collect()


def _before(ends: Mapping[str, int], batches: Batches) -> Batches:
    for lang, batch in by_language(batch.drop_null() for batch in batches):
        yield batch.filter(batch["bucket"].to_numpy() < ends[lang]).select(WEIGHTED.names)


def excerpts(survey: Dataset, ends: Mapping[str, int]) -> pa.Table:
    """Returns the distinct documents in the buckets before each language's end, as WEIGHTED.

    An end may be no later than the bucket that fills EXCERPT_CHARS, since the survey holds no more.
    """
    return survey.map(partial(_before, ends), WEIGHTED).collect()
