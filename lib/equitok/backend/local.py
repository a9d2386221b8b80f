"""The in-process backend: partitions are threads, and tables are Arrow files."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

import pyarrow as pa

from equitok import reading
from equitok.backend.dataset import Dataset
from equitok.backend.memory import free_memory
from equitok.core.arrow import cast_batch
from equitok.core.progress import Progress
from equitok.merges.engine import Engine
from equitok.merges.shard import InitialVocabulary
from equitok.runtime.batches import usable_cores
from equitok.settings import Settings
from equitok.storage.arrowfile import read_table
from equitok.storage.drivers import PARTIAL
from equitok.storage.files import replacing
from equitok.storage.locations import Location
from equitok.text.batches import WORDS, Batches, Task
from equitok.text.sums import WordSums

Piece = Callable[[], Batches]
"""Reads one part of a dataset, such as a split."""
_Item = TypeVar("_Item")
_ROWS_PER_BATCH = 1 << 16


class _Job:
    """One pass over a dataset. Its threads take pieces in turn, and all stop when one fails."""

    def __init__(self, threads: int, progress: Progress) -> None:
        self.threads = threads
        self.stopped = False
        self._progress = progress
        self._lock = threading.Lock()
        self._done = self._total = 0

    def share_out(self, pieces: Sequence[Piece]) -> list[Batches]:
        """Returns one stream of batches for each thread. A thread that finishes a piece takes the next free one."""
        self._total += len(pieces)
        rest = iter(pieces[self.threads :])
        return [self._read(chain(pieces[thread : thread + 1], rest)) for thread in range(self.threads)]

    def _read(self, pieces: chain[Piece]) -> Batches:
        for piece in pieces:
            for batch in piece():
                if self.stopped:
                    return
                yield batch
            with self._lock:
                self._done += 1
                self._progress.reach(self._done, self._total)


class _Words(WordSums):
    """Sums WORDS as they arrive, so that memory grows with the distinct words and not with the batches."""

    def __init__(self, backend: LocalBackend) -> None:
        super().__init__()
        self._backend = backend

    def dataset(self) -> LocalDataset:
        table = pa.Table.from_batches(self.drain_all(self._backend.threads), WORDS)
        return replace(self._backend.scatter(table, self._backend.threads), is_summed=True)


class _Spill:
    """Writes batches to an Arrow file, and maps it. The mapping stays valid if the file is then moved or removed."""

    def __init__(self, backend: LocalBackend, schema: pa.Schema, path: Path, stack: ExitStack) -> None:
        self._backend, self._schema, self._path, self._lock = backend, schema, path, threading.Lock()
        self._file = stack.enter_context(path.open("wb"))
        self._writer = pa.ipc.new_file(self._file, schema)

    def add(self, batch: pa.RecordBatch) -> None:
        with self._lock:
            self._writer.write_batch(cast_batch(batch, self._schema))

    def dataset(self) -> LocalDataset:
        self._writer.close()
        self._file.flush()
        return self._backend.scatter(read_table(self._path), self._backend.threads)


@dataclass(frozen=True)
class LocalDataset:
    """A `Dataset` whose partitions are read by threads."""

    backend: LocalBackend
    schema: pa.Schema
    partitions: Callable[[_Job], list[Batches]]
    is_summed: bool = False

    def map(self, task: Task, schema: pa.Schema) -> LocalDataset:
        def run(batches: Batches) -> Batches:
            yield from (cast_batch(batch, schema) for batch in task(batches))

        return LocalDataset(self.backend, schema, lambda job: [run(part) for part in self.partitions(job)])

    def union(self, other: Dataset) -> Dataset:
        if not isinstance(other, LocalDataset):  # the driver of a Spark job holds small tables as this class
            return other.union(self)

        def partitions(job: _Job) -> list[Batches]:
            return [chain(*pair) for pair in zip(self.partitions(job), other.partitions(job), strict=True)]

        return LocalDataset(self.backend, self.schema, partitions)

    def fork(self, task: Task, schemas: Sequence[pa.Schema], tables: Sequence[str | None] = ()) -> Sequence[Dataset]:
        return self.backend.fork(self, task, schemas, [*tables, *[None] * (len(schemas) - len(tables))])

    def sum_counts(self) -> LocalDataset:
        if self.is_summed:
            return self
        if self.schema == WORDS:
            self.each((words := _Words(self.backend)).add)
            return words.dataset()
        keys = [name for name in self.schema.names if name != "count"]
        summed = self.collect().group_by(keys).aggregate([("count", "sum")]).select([*keys, "count_sum"])
        return self.backend.scatter(
            summed.rename_columns([*keys, "count"]).select(self.schema.names), self.backend.threads
        )

    def collect(self) -> pa.Table:
        batches: list[pa.RecordBatch] = []
        self.each(batches.append)
        return pa.Table.from_batches(batches, self.schema)

    def sharded(self, initial: InitialVocabulary) -> AbstractContextManager[Engine]:
        return self.backend.sharded(self, initial)

    def each(self, consume: Callable[[pa.RecordBatch], None]) -> None:
        """Calls `consume` on every batch, from several threads."""
        with Progress(self.backend.stage, 1, "parts") as progress, ThreadPoolExecutor(self.backend.threads) as pool:
            job = _Job(self.backend.threads, progress)

            def drain(batches: Batches) -> None:
                try:
                    for batch in batches:
                        consume(batch)
                except BaseException:
                    job.stopped = True
                    raise

            try:
                list(pool.map(drain, self.partitions(job)))
            finally:
                job.stopped = True


class LocalBackend:
    """A `Backend` that keeps its tables as Arrow files in the folder `tables`."""

    name = "in-process"
    publishes_tables = False

    def __init__(self, tables: Path, settings: Settings) -> None:
        self.settings = settings
        self.threads = usable_cores()
        self.stage = ""
        self.tables = tables

    def of_pieces(self, pieces: Sequence[Piece], schema: pa.Schema) -> LocalDataset:
        """Returns the batches of all pieces, which the threads take in turn."""
        return LocalDataset(self, schema, lambda job: job.share_out(pieces))

    def read(self, sources: Sequence[reading.Source]) -> LocalDataset:
        return self.of_pieces([split.read for split in reading.splits(sources, self.settings)], reading.RECORDS)

    def plan(self, source: reading.Source) -> list[reading.Split]:
        return reading.splits([source], self.settings)

    def run(self, work: Callable[[_Item, Location], Any], items: Sequence[_Item], folder: Location) -> list[Any]:
        results = []
        with Progress(self.stage, max(1, len(items)), "parts") as progress, ThreadPoolExecutor(self.threads) as pool:
            for result in pool.map(lambda item: work(item, folder), items):
                results.append(result)
                progress.reach(len(results))
        return results

    def run_on_splits(
        self,
        work: Callable[[_Item, Batches, Location], Any],
        items: Sequence[tuple[_Item, reading.Split]],
        folder: Location,
    ) -> list[Any]:
        return self.run(lambda pair, _: work(pair[0], pair[1].read(), folder), items, folder)

    def run_on_partitions(
        self, work: Callable[[int, Batches, Location], Any], source: reading.Source, folder: Location
    ) -> list[Any]:
        return [work(number, split.read(), folder) for number, split in enumerate(self.plan(source))]

    def reaches(self, location: Location) -> bool:
        return True

    def scatter(self, table: pa.Table, partitions: int = 1) -> LocalDataset:
        rows = max(1, -(-table.num_rows // partitions))
        slices = [table.slice(start, rows).to_batches(_ROWS_PER_BATCH) for start in range(0, table.num_rows, rows)]
        return self.of_pieces([partial(iter, batches) for batches in slices], table.schema)

    def fork(
        self, dataset: LocalDataset, task: Task, schemas: Sequence[pa.Schema], tables: Sequence[str | None]
    ) -> Sequence[Dataset]:
        """`Dataset.fork`, with a name or None in `tables` for every schema."""
        self.tables.mkdir(parents=True, exist_ok=True)
        holders: dict[tuple[str, ...], _Words | _Spill] = {}
        with ExitStack() as stack:
            for schema, name in zip(schemas, tables, strict=True):
                if name is not None:
                    path = stack.enter_context(replacing(self._file(name)))
                elif schema != WORDS:
                    path = Path(
                        stack.enter_context(NamedTemporaryFile(prefix=".", suffix=PARTIAL, dir=self.tables)).name
                    )
                is_summed = name is None and schema == WORDS
                holders[tuple(schema.names)] = _Words(self) if is_summed else _Spill(self, schema, path, stack)
            forked = replace(dataset, partitions=lambda job: [task(part) for part in dataset.partitions(job)])
            forked.each(lambda batch: holders[tuple(batch.schema.names)].add(batch))
            return [holder.dataset() for holder in holders.values()]

    def sharded(self, words: LocalDataset, initial: InitialVocabulary) -> AbstractContextManager[Engine]:
        """`Dataset.sharded`, with a thread for each shard."""
        from equitok.merges.threads import threaded_engine  # loads psutil

        settings = self.settings
        return threaded_engine(
            initial, words.collect(), settings.shards or 2, settings.shard_port, settings.shard_timeout
        )

    def save(self, name: str, dataset: Dataset) -> None:
        dataset.fork(iter, [dataset.schema], [name])

    def _file(self, name: str) -> Path:
        return self.tables / f"{name}.arrow"

    def load(self, name: str) -> LocalDataset:
        return self.scatter(read_table(self._file(name)), self.threads)

    def exists(self, name: str) -> bool:
        return self._file(name).exists()

    def discard_forks(self) -> None:
        pass  # they go with the datasets that hold them

    def can_collect(self, size: int) -> bool:
        return True

    def free_memory(self) -> int:
        return free_memory()

    def reason_not_to_shard(self) -> str:
        return "there are no executors"
