"""A pass: one read of some text, during which several collectors each gather their own result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import pyarrow as pa

from equitok.backend.dataset import Dataset
from equitok.text.batches import Batches, by_language


class Accumulator(Protocol):
    """A collector's state within one partition."""

    def add(self, lang: str, batch: pa.RecordBatch) -> Batches:
        """Takes a batch of one language, and yields any results that need not wait for the end."""

    def finish(self) -> Batches:
        """Yields the remaining results."""


@dataclass(frozen=True)
class Collector:
    """One thing to gather in a pass. The collectors of a pass must have different schemas."""

    schema: pa.Schema
    start: Callable[[], Accumulator]
    """Makes the accumulator for one partition. It is pickled."""
    table: str | None = None
    """The run's table that the result replaces, if it is to be stored as it is."""

    def __call__(self, batches: Batches) -> Batches:
        """Runs the collector alone on one partition, as a task for `Dataset.map`."""
        return _collect([self], batches)


@dataclass(frozen=True)
class EachBatch:
    """An accumulator without state, which passes each batch through a function."""

    function: Callable[[pa.RecordBatch], Batches]

    def add(self, lang: str, batch: pa.RecordBatch) -> Batches:
        return self.function(batch)

    def finish(self) -> Batches:
        return iter(())


def run_pass(text: Dataset, collectors: Sequence[Collector]) -> Sequence[Dataset]:
    """Reads `text` once, and returns each collector's result.

    The result of a lone collector with no table is lazy, so that its user can sum it without storing it first.
    """
    if len(collectors) == 1 and collectors[0].table is None:
        return [text.map(collectors[0], collectors[0].schema)]
    schemas, tables = [each.schema for each in collectors], [each.table for each in collectors]
    return text.fork(partial(_collect, collectors), schemas, tables)


def _collect(collectors: Sequence[Collector], batches: Batches) -> Batches:
    accumulators = [collector.start() for collector in collectors]
    for lang, batch in by_language(batches):
        for accumulator in accumulators:
            yield from accumulator.add(lang, batch)
    for accumulator in accumulators:
        yield from accumulator.finish()
