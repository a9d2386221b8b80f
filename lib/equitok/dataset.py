"""Where work runs, kept apart from what it does. Stages see these two interfaces, on Spark and in process alike."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa

if TYPE_CHECKING:
    from equitok.reading import Source

Batches = Iterator[pa.RecordBatch]

Task = Callable[[Batches], Batches]
"""The work on one partition. It is pickled, so it must not hold C memory until it runs."""

DOCUMENTS = pa.schema([("lang", pa.string()), ("text", pa.large_string())])
WORDS = pa.schema([("lang", pa.string()), ("word", pa.large_string()), ("count", pa.int64())])


class Dataset(Protocol):
    """Lazy, partitioned Arrow data. No result may depend on the partitioning or on the order of rows."""

    def map(self, task: Task, schema: pa.Schema) -> Dataset:
        """Runs `task` on each partition. Its strings may arrive with 32-bit or 64-bit offsets."""

    def union(self, other: Dataset) -> Dataset: ...

    def sum_counts(self) -> Dataset:
        """Adds up the column `count` over rows that agree in every other column."""

    def top(self, lang: str, limit: int) -> pa.Table:
        """The `limit` most frequent rows of one language in a table of WORDS, ties in byte order of the word."""

    def collect(self) -> pa.Table: ...


class Backend(Protocol):
    """Makes datasets, and keeps a run's tables."""

    def read(self, sources: Sequence[Source]) -> Dataset:
        """The sources' records, as `equitok.reading.RECORDS`."""

    def scatter(self, table: pa.Table, partitions: int = 1) -> Dataset:
        """The table's rows, dealt out evenly."""

    def save(self, name: str, dataset: Dataset) -> None:
        """Replaces a table, whole or not at all."""

    def load(self, name: str) -> Dataset: ...
