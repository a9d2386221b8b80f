"""Where work runs, kept apart from what it does. Stages see these two interfaces, on Spark and in process alike."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

import pyarrow as pa

from equitok.merges.engine import Engine
from equitok.merges.shard import InitialVocabulary
from equitok.reading import Source
from equitok.text.batches import Task


class Dataset(Protocol):
    """Lazy, partitioned Arrow data. No result may depend on the partitioning or on the order of rows."""

    def map(self, task: Task, schema: pa.Schema) -> Dataset:
        """Runs `task` on each partition. Its strings may arrive with 32-bit or 64-bit offsets."""

    def fork(self, task: Task, schemas: Sequence[pa.Schema]) -> Sequence[Dataset]:
        """Runs `task` now, once, and holds a dataset for each schema: the batches that have its column names.

        WORDS may come back summed. The datasets last until `Backend.discard_forks`.
        """

    def union(self, other: Dataset) -> Dataset:
        """The rows of both, which have one schema."""

    def sum_counts(self) -> Dataset:
        """Adds up the column `count` over rows that agree in every other column. WORDS that sum to 0 are left out."""

    def top(self, lang: str, limit: int) -> pa.Table:
        """`most_frequent` of one language in a table of WORDS."""

    def collect(self) -> pa.Table:
        """Brings all rows to the driver."""

    def sharded(self, initial: InitialVocabulary) -> AbstractContextManager[Engine]:
        """The sharded engine, holding these WORDS."""


class Backend(Protocol):
    """Makes datasets, and keeps a run's tables."""

    name: str
    publishes_tables: bool
    """Whether the run's tables are Delta, for its user to read, or only the pipeline's own files."""
    stage: str
    """The label under which progress is shown."""

    @property
    def saves_forks_in_place(self) -> bool:
        """Whether saving a dataset that `Dataset.fork` holds takes no pass over it."""

    def read(self, sources: Sequence[Source]) -> Dataset:
        """The sources' records, as `equitok.reading.RECORDS`."""

    def scatter(self, table: pa.Table, partitions: int = 1) -> Dataset:
        """The table's rows, divided evenly among the partitions."""

    def save(self, name: str, dataset: Dataset) -> None:
        """Replaces a table, whole or not at all."""

    def load(self, name: str) -> Dataset:
        """A table that was saved."""

    def exists(self, name: str) -> bool:
        """Whether a table was saved, and has not been freed since."""

    def discard_forks(self) -> None:
        """Frees what `Dataset.fork` holds, for this run or for one that crashed."""

    def can_collect(self, size: int) -> bool:
        """Whether a dataset of this many bytes may be brought to the driver."""

    def reason_not_to_shard(self) -> str | None:
        """Why the sharded engine would be of no use here, if that is so."""
