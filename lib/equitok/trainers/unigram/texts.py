"""What passes read: all documents, a capped excerpt of them, or the distinct words."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equitok.backend.dataset import Dataset
from equitok.core.native import Strings
from equitok.text.batches import Batches, by_language
from equitok.text.splitter import SplitRule, scan
from equitok.text.strings import to_arrow
from equitok.trainers.protocol import Job, TrainingInput
from equitok.trainers.unigram.paths import Integers, windows

TEXTS = pa.schema([("lang", pa.string()), ("text", pa.large_string()), ("count", pa.int64())])
"""What a pass reads: texts, and how often each counts."""

EXCERPT = "excerpt"
"""The table that early passes read."""

_HASH_BITS = 32
_SIZES = pa.schema([("lang", pa.string()), ("count", pa.int64())])


def word_texts(given: TrainingInput) -> Dataset:
    """All distinct words, as TEXTS."""
    return given.text.words.load().map(_as_texts, TEXTS)


def _as_texts(batches: Batches) -> Batches:
    return (pa.record_batch(batch.columns, names=TEXTS.names) for batch in batches)


def documents(given: TrainingInput) -> Dataset:
    """All documents, as TEXTS, without the LF that reading gave each.

    A full stop would always join that LF, and no word would be learned as the last of a prompt or a document.
    """
    return given.text.documents().map(_without_final_line_ends, TEXTS)


def _without_final_line_ends(batches: Batches) -> Batches:
    for batch in batches:
        yield pa.record_batch([batch["lang"], pc.ascii_rtrim(batch["text"], "\n"), batch["count"]], names=TEXTS.names)


def pieces(rule: SplitRule, texts: pa.Array) -> tuple[pa.Array, Integers]:
    """What the rule cuts the texts into, and how many pieces each text has."""
    found, starts = rule.split_each(Strings.of(texts))
    return to_arrow(found), np.diff(starts)


def split_by(rule: SplitRule | None, texts: Dataset) -> Dataset:
    """The pieces of TEXTS under a rule, or the TEXTS themselves without one."""
    return texts if rule is None else texts.map(partial(_split, rule), TEXTS)


def _split(rule: SplitRule, batches: Batches) -> Batches:
    for lang, batch in by_language(batches):
        found, sizes = pieces(rule, batch["text"])
        weights = np.repeat(batch["count"].to_numpy(), sizes)
        yield pa.record_batch([pa.repeat(lang, len(found)), found, weights], schema=TEXTS)


def excerpt(given: TrainingInput, job: Job, limit: int) -> Dataset:
    """Saves and returns about `limit` bytes of each language's documents, as TEXTS. A hash of each window chooses."""

    def saved(bounds: Mapping[str, int]) -> Dataset:
        job.backend.save(
            EXCERPT, given.text.documents().map(partial(_chosen_windows, bounds, job.settings.seed), TEXTS)
        )
        return job.backend.load(EXCERPT)

    sizes = {lang: max(given.text.words.measures[lang].get("bytes", 0), 1) for lang in given.text.languages}
    bounds = {lang: (min(limit, size) << _HASH_BITS) // size for lang, size in sizes.items()}
    dataset = saved(bounds)
    if all(size <= limit for size in sizes.values()):
        return dataset
    # Copies of a text share a hash, so a language of a few texts, much repeated, can be missed. It is then taken whole.
    found = dataset.map(_sizes, _SIZES).sum_counts().collect().to_pylist()
    enough = {row["lang"] for row in found if 4 * row["count"] > limit}
    missed = {lang: 1 << _HASH_BITS for lang, size in sizes.items() if size > limit and lang not in enough}
    return saved(bounds | missed) if missed else dataset


def _chosen_windows(bounds: Mapping[str, int], seed: int, batches: Batches) -> Batches:
    for lang, batch in by_language(batches):
        texts, rows = windows(pc.ascii_rtrim(batch["text"], "\n"), np.arange(batch.num_rows))
        weights = batch["count"].to_numpy()[rows]
        # A row of a frequency list has no LF. It may stand for much of the text, so it is not left to chance.
        is_listed = (weights > 1) & ~np.asarray(pc.ends_with(batch["text"], "\n"), bool)[rows]
        # The sample stage orders documents by the high bits of the same hash, so this takes the low ones.
        places = scan.content_hash(texts, seed) & np.uint64((1 << _HASH_BITS) - 1)
        chosen = np.flatnonzero((places < bounds[lang]) | is_listed)
        yield pa.record_batch([pa.repeat(lang, len(chosen)), texts.take(chosen), weights[chosen]], schema=TEXTS)


def _sizes(batches: Batches) -> Batches:
    for lang, batch in by_language(batches):
        size = pc.binary_length(batch["text"]).to_numpy() @ batch["count"].to_numpy()
        yield pa.record_batch([[lang], [int(size)]], schema=_SIZES)
