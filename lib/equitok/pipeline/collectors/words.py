"""Collects word counts, within a memory budget."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from equitok.core.native import Strings, memory_advice
from equitok.model.definition import Scheme
from equitok.pipeline.passes import Collector
from equitok.runtime import ByteRewriter
from equitok.settings import Settings
from equitok.text.added_tokens import PLAIN, Markers, Pieces
from equitok.text.batches import WEIGHTED, WORDS, Batches, Task, word_batches
from equitok.text.splitter import SplitRule, WordCounter
from equitok.text.strings import to_arrow

_ADVICE = "Lower --set count_memory_mb, or give the process more memory."


def word_counts(settings: Settings, rule: SplitRule, steps: Sequence[Task] = ()) -> Collector:
    """Returns a collector of WORDS, in which a word may recur. It takes RECORDS or WEIGHTED documents.

    The documents go through `steps` before `rule` splits them.
    """
    return Collector(WORDS, partial(_Counters, rule, steps, settings.max_word_bytes, settings.count_memory_mb << 20))


class _Counters:
    """One partition's counters, one for each language. They are emptied whenever they hold over `budget` bytes."""

    def __init__(self, rule: SplitRule, steps: Sequence[Task], max_word_bytes: int, budget: int) -> None:
        self._rule, self._steps, self._max_word_bytes, self._budget = rule, steps, max_word_bytes, budget
        self._counters: dict[str, WordCounter] = {}
        self._memory = 0

    def add(self, lang: str, batch: pa.RecordBatch) -> Batches:
        # An empty text has no words, so it is filtered out only where a step could give it some.
        batches = with_text(iter([batch])) if self._steps or batch["text"].null_count else iter([batch])
        for step in self._steps:
            batches = step(batches)
        with memory_advice(_ADVICE):
            if lang not in self._counters:
                self._counters[lang] = WordCounter(self._rule, self._max_word_bytes)
                self._memory += self._counters[lang].memory
            counter = self._counters[lang]
            self._memory -= counter.memory
            for documents in batches:
                counter.add(documents["text"], documents.column(2).to_numpy())
            self._memory += counter.memory
        if self._memory > self._budget:
            yield from self.finish()

    def finish(self) -> Batches:
        self._memory = 0
        with memory_advice(_ADVICE):
            for lang in list(self._counters):
                counter = self._counters.pop(lang)
                yield from word_batches(lang, *counter.drain(), counter.pruned)


def with_text(batches: Batches, schema: pa.Schema = WEIGHTED) -> Batches:
    """Yields the RECORDS that are neither empty nor rejected, with only as many columns as `schema` has."""
    for batch in batches:
        rows = pa.record_batch(batch.columns[: len(schema)], names=schema.names)
        has_text = np.diff(Strings.of(batch["text"]).offsets) > 0
        if batch["text"].null_count:
            has_text &= batch["text"].is_valid().to_numpy(zero_copy_only=False)
        yield rows if has_text.all() else rows.filter(has_text)


def preparing(scheme: Scheme) -> list[Task]:
    """Returns the steps, one or none, that normalise and rewrite WEIGHTED documents."""
    return [partial(_prepare, scheme)] if scheme.changes_text else []


def _prepare(scheme: Scheme, batches: Batches) -> Batches:
    for batch in batches:
        yield pa.record_batch([batch["lang"], scheme.prepare(batch["text"]), batch["count"]], names=WEIGHTED.names)


def cutting_out(added_tokens: Sequence[str], applied: Scheme | None = None) -> list[Task]:
    """Returns the steps, one or none, that cut WEIGHTED documents into their parts between added tokens.

    The encoder finds added tokens first, so no learned token ever meets one. `applied` is the scheme that the documents
    have already been through.
    """
    tokens = list(added_tokens)
    if applied and applied.normalizer:
        tokens = list(filter(None, map(applied.normalizer.normalize_text, tokens)))
    if applied and applied.rewrite:
        tokens = list(map(ByteRewriter(applied.rewrite).rewrite_text, tokens))
    return [partial(_cut, tokens)] if tokens else []


def _cut(tokens: list[str], batches: Batches) -> Batches:
    markers = Markers.of(dict.fromkeys(tokens, 0))
    for batch in batches:
        pieces = Pieces.of(Strings.of(batch["text"])).cut(markers)
        if len(pieces.ids) > len(batch):
            kept = np.flatnonzero(pieces.ids == PLAIN)
            rows = np.searchsorted(pieces.rows, kept, "right") - 1
            columns = [batch["lang"].take(rows), to_arrow(pieces.strings).take(kept), batch["count"].take(rows)]
            batch = pa.record_batch(columns, names=WEIGHTED.names)
        yield batch
