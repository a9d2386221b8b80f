"""The text that the passes read: an excerpt of the documents, or the distinct words."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equitok.backend.dataset import Dataset
from equitok.core.native import Strings
from equitok.text.batches import WEIGHTED, Batches, by_language
from equitok.text.splitter import SplitRule, scan
from equitok.text.strings import to_arrow
from equitok.trainers.protocol import Job, TrainingInput
from equitok.trainers.unigram.paths import Integers, windows

EXCERPT = "excerpt"
"""The name of the table that the passes read."""

_PORTIONED = WEIGHTED.append(pa.field("portion", pa.int64()))
"""Windows of text. Each language's are dealt into portions of about equal size, which are numbered from 0."""

_HASH_BITS = 32
_SIZES = pa.schema([("lang", pa.string()), ("count", pa.int64())])


def word_texts(given: TrainingInput) -> Dataset:
    """Returns all distinct words, as WEIGHTED texts."""
    return given.text.words.load().map(_as_texts, WEIGHTED)


def _as_texts(batches: Batches) -> Batches:
    return (pa.record_batch(batch.columns, names=WEIGHTED.names) for batch in batches)


def pieces(rule: SplitRule, texts: pa.Array) -> tuple[pa.Array, Integers]:
    """Returns the pieces that the rule cuts the texts into, and how many pieces each text has."""
    found, starts = rule.split_each(Strings.of(texts))
    return to_arrow(found), np.diff(starts)


def first_portions(excerpt: Dataset, portions: int, rule: SplitRule | None) -> Dataset:
    """Returns the first `portions` of each language as WEIGHTED texts, cut into pieces if there is a `rule`."""
    return excerpt.map(partial(_first_portions, portions, rule), WEIGHTED)


def _first_portions(portions: int, rule: SplitRule | None, batches: Batches) -> Batches:
    for lang, batch in by_language(batches):
        chosen, rows = batch["portion"].to_numpy() < portions, batch.select(WEIGHTED.names)
        count = np.count_nonzero(chosen)
        rows = rows.slice(0, count) if chosen[:count].all() else rows.filter(chosen)
        if rule is not None:
            found, sizes = pieces(rule, rows["text"])
            weights = np.repeat(rows["count"].to_numpy(), sizes)
            rows = pa.record_batch([pa.repeat(lang, len(found)), found, weights], schema=WEIGHTED)
        yield rows


def save_excerpt(given: TrainingInput, job: Job, portion_bytes: int, portions: int) -> Dataset:
    """Saves and returns up to `portions` portions of each language, of about `portion_bytes` each.

    A hash of a window's text decides its portion, so the excerpt does not depend on the order of the documents.
    """

    def saved(spans: Mapping[str, int]) -> Dataset:
        task = partial(_dealt_windows, spans, portions, job.settings.seed)
        job.backend.save(EXCERPT, given.text.documents().map(task, _PORTIONED))
        return job.backend.load(EXCERPT)

    sizes = {lang: max(given.text.words.measures[lang].get("bytes", 0), 1) for lang in given.text.languages}
    spans = {lang: max((min(portion_bytes, size) << _HASH_BITS) // size, 1) for lang, size in sizes.items()}
    excerpt = saved(spans)
    if all(size <= portion_bytes for size in sizes.values()):
        return excerpt
    # Copies of a text share a hash, so the first portion can miss a language that is a few texts, much repeated.
    # All of such a language goes into the first portion.
    found = first_portions(excerpt, 1, None).map(_sizes, _SIZES).sum_counts().collect().to_pylist()
    enough = {row["lang"] for row in found if 4 * row["count"] > portion_bytes}
    missed = {lang: 1 << _HASH_BITS for lang, size in sizes.items() if size > portion_bytes and lang not in enough}
    return saved(spans | missed) if missed else excerpt


def _dealt_windows(spans: Mapping[str, int], portions: int, seed: int, batches: Batches) -> Batches:
    """`spans` says for each language how many values of the hash make one portion."""
    for lang, batch in by_language(batches):
        # Reading gave each document a final LF. A full stop would always join it, and no word would be learned as the
        # last of a prompt or a document, so it is left out.
        texts, rows = windows(pc.ascii_rtrim(batch["text"], "\n"), np.arange(batch.num_rows))
        weights = batch["count"].to_numpy()[rows]
        # The sample stage orders documents by the high bits of the same hash, so this takes the low ones.
        portion = (scan.content_hash(texts, seed) & np.uint64((1 << _HASH_BITS) - 1)).astype(np.int64) // spans[lang]
        # A row of a frequency list has no LF. It may stand for much of the text, so it is not left to chance.
        portion[(weights > 1) & ~np.asarray(pc.ends_with(batch["text"], "\n"), bool)[rows]] = 0
        # In order of portion, so that a pass can usually slice a batch and need not copy from it.
        chosen = np.argsort(portion, kind="stable")[: np.count_nonzero(portion < portions)]
        columns = [pa.repeat(lang, len(chosen)), texts.take(chosen), weights[chosen], portion[chosen]]
        yield pa.record_batch(columns, schema=_PORTIONED)


def _sizes(batches: Batches) -> Batches:
    for lang, batch in by_language(batches):
        size = pc.binary_length(batch["text"]).to_numpy() @ batch["count"].to_numpy()
        yield pa.record_batch([[lang], [int(size)]], schema=_SIZES)
