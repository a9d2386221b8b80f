"""Where work runs, kept apart from what it does. Stages see these two interfaces, on Spark and in process alike."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

if TYPE_CHECKING:
    from equitok.reading import Source

Batches = Iterator[pa.RecordBatch]

Task = Callable[[Batches], Batches]
"""The work on one partition. It is pickled, so it must not hold C memory until it runs."""

DOCUMENTS = pa.schema([("lang", pa.string()), ("text", pa.large_string())])
WORDS = pa.schema([("lang", pa.string()), ("word", pa.large_string()), ("count", pa.int64())])
"""No real word is empty, so the empty word counts those that were too long to keep."""


def word_batches(lang: str, words: pa.Array, counts: NDArray[np.int64], too_long: int = 0) -> Batches:
    """One language's words as WORDS, in batches of a size that Spark takes well."""
    if too_long:
        yield pa.record_batch([[lang], [""], [too_long]], schema=WORDS)
    for start in range(0, len(words), 1 << 16):
        part = words.slice(start, 1 << 16)
        yield pa.record_batch([pa.repeat(lang, len(part)), part, counts[start : start + len(part)]], schema=WORDS)


def by_language(batches: Batches) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Cuts batches so that each holds one language."""
    for batch in batches:
        languages = pc.unique(batch["lang"]).to_pylist()
        for lang in languages:
            if len(languages) == 1:
                yield lang, batch
            else:
                yield lang, batch.filter(pc.is_in(batch["lang"], pa.array([lang], pa.string())))


class Dataset(Protocol):
    """Lazy, partitioned Arrow data. No result may depend on the partitioning or on the order of rows."""

    def map(self, task: Task, schema: pa.Schema) -> Dataset:
        """Runs `task` on each partition. Its strings may arrive with 32-bit or 64-bit offsets."""

    def union(self, other: Dataset) -> Dataset: ...

    def sum_counts(self) -> Dataset:
        """Adds up the column `count` over rows that agree in every other column."""

    def top(self, lang: str, limit: int) -> pa.Table:
        """The `limit` most frequent rows of one language in a table of WORDS, ties by bytes, in any order."""

    def collect(self) -> pa.Table: ...


class Backend(Protocol):
    """Makes datasets, and keeps a run's tables."""

    name: str
    stage: str
    """The label under which progress is shown."""

    def read(self, sources: Sequence[Source]) -> Dataset:
        """The sources' records, as `equitok.reading.RECORDS`."""

    def scatter(self, table: pa.Table, partitions: int = 1) -> Dataset:
        """The table's rows, dealt out evenly."""

    def save(self, name: str, dataset: Dataset) -> None:
        """Replaces a table, whole or not at all."""

    def load(self, name: str) -> Dataset: ...

    def exists(self, name: str) -> bool: ...
