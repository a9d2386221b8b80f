"""The two interfaces through which stages and commands run their work, on Spark and in process alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

import pyarrow as pa

from equitok.merges.engine import Engine
from equitok.merges.shard import InitialVocabulary
from equitok.reading import Source, Split
from equitok.storage.locations import Location
from equitok.text.batches import Batches, Task

_Item = TypeVar("_Item")


class Dataset(Protocol):
    """Lazy, partitioned Arrow data. No result may depend on the partitioning or on the order of rows."""

    @property
    def schema(self) -> pa.Schema: ...

    def map(self, task: Task, schema: pa.Schema) -> Dataset:
        """Runs `task` on each partition. Its strings may arrive with 32-bit or 64-bit offsets."""

    def fork(self, task: Task, schemas: Sequence[pa.Schema], tables: Sequence[str | None] = ()) -> Sequence[Dataset]:
        """Runs `task` now, in one pass, and returns a dataset for each schema: the batches that have its column names.

        An output that has a name in `tables`, by position, also replaces that table. The others last until
        `Backend.discard_forks`. WORDS may come back summed.
        """

    def union(self, other: Dataset) -> Dataset:
        """The rows of both, which have one schema."""

    def sum_counts(self) -> Dataset:
        """Adds up the column `count` over rows that agree in every other column."""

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

    def read(self, sources: Sequence[Source]) -> Dataset:
        """The sources' records, as `equitok.reading.RECORDS`."""

    def plan(self, source: Source) -> list[Split] | None:
        """Returns the source's splits in order, or None if Spark divides it itself. See `run_on_partitions`."""

    def run(self, work: Callable[[_Item, Location], Any], items: Sequence[_Item], folder: Location) -> list[Any]:
        """Calls `work` with each item and a folder to write into, in parallel. Returns its JSON results in order.

        Spark may call `work` twice for an item, so each call must choose file names of its own. Only the result of the
        call that counts comes back. Its files end up below `folder`. None of them may be empty.
        """

    def run_on_splits(
        self, work: Callable[[_Item, Batches, Location], Any], items: Sequence[tuple[_Item, Split]], folder: Location
    ) -> list[Any]:
        """As `run`, for items that each have a split from `plan`. `work` gets the item and the split's RECORDS."""

    def run_on_partitions(
        self, work: Callable[[int, Batches, Location], Any], source: Source, folder: Location
    ) -> list[Any]:
        """As `run`, for a source that has no `plan`. `work` gets the number and the RECORDS of each partition."""

    def reaches(self, location: Location) -> bool:
        """Whether `work` gets this folder itself. If not, it gets an empty one, whose files Spark then carries over."""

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

    def free_memory(self) -> int:
        """Returns how many more bytes the driver's Python may take."""

    def reason_not_to_shard(self) -> str | None:
        """Why the sharded engine would be of no use here, if that is so."""
