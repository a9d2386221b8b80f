"""The Spark backend: partitions are tasks, and tables are Delta tables.

Executors open their own splits and write their own files wherever their Python can reach them. For other locations,
`fetching` and `writing` have Spark carry the bytes.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial, reduce
from operator import methodcaller
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import SparkSession

from equitok import reading
from equitok.backend.dataset import Dataset
from equitok.backend.local import Piece
from equitok.core.arrow import cast_batch
from equitok.core.errors import EquitokError
from equitok.reading import RECORDS, Source, Split
from equitok.reading.listing import File
from equitok.reading.splitting import SPLIT_BYTES
from equitok.settings import Settings
from equitok.spark import capacity, fetched_splits, fetching
from equitok.spark.datasets import DriverBackend, SparkDataset
from equitok.spark.exchange import Feed, as_feed
from equitok.spark.parts import Output, write_parts
from equitok.spark.scheduling import Reach, as_tasks, deal, items_of, reading_tasks, task_count
from equitok.spark.sharded import obstacle
from equitok.spark.writing import Step, Steps, numbered
from equitok.storage import deltalog
from equitok.storage.deltatable import DataFile, snapshot
from equitok.storage.files import remove, remove_files, sizes_below
from equitok.storage.folder import Folder
from equitok.storage.layout import DELTA_TABLES, FORKS, PRIVATE
from equitok.storage.locations import Location, as_location, portable
from equitok.text.batches import Batches, Task

SMALL_BYTES = 32 << 20
"""In local mode, up to this much Parquet is read on the driver."""
INLINE_BYTES = 1 << 20
"""Up to this much input that only the driver can read travels inside the tasks."""

_CLUSTER_SPEEDUP = 8
"""Executors on other machines have more cores than the driver, so a job pays off for that many times less data."""
_SHUFFLE_PASSES = 4
"""A shuffle costs about as much as this many passes over the text."""
_ITEMS_PER_TASK = 16
_ROUND_ITEMS_PER_CORE = 32

_COLUMNS = {"text": pa.large_string(), "word": pa.large_string(), "raw": pa.large_binary()}
"""Delta has no types with 64-bit offsets, which these columns have in memory."""

_Item = TypeVar("_Item")


class SparkBackend:
    """The `Backend` that runs on `session`, and keeps its tables below `folder`."""

    name = "spark"
    publishes_tables = True

    def __init__(self, session: SparkSession, folder: Folder, settings: Settings) -> None:
        self.session = session
        self.stage = ""
        self.settings = settings
        self.reaches = Reach(session)
        self._folder = folder
        self._tables: dict[str, Dataset] = {}
        self._fetched: dict[Source, list[Feed]] = {}

    def plan(self, source: Source) -> list[Split] | None:
        is_planned = self._executors_open(source) or (
            source.frame is None and not source.spooled and all(map(fetching.comes_whole, source.files))
        )
        return reading.splits([source], self.settings) if is_planned else None

    def _executors_open(self, source: Source) -> bool:
        """Whether executors open the source's files themselves."""
        source.open()
        if source.frame is not None or (source.spooled and not capacity.is_on_this_machine(self.session)):
            return False
        return all(self.reaches(as_location(file.path)) for file in source.files[:1])

    def read(self, sources: Sequence[Source]) -> SparkDataset:
        """Input that one task would be left alone with for long, such as one large .gz, is spread by a shuffle."""
        wanted, direct = self.settings.partitions, [source for source in sources if self._executors_open(source)]
        cores = capacity.cores(self.session)
        most = max(SPLIT_BYTES, _SHUFFLE_PASSES * sum(source.size for source in sources) // cores)
        splits = reading.splits(direct, self.settings)
        feeds = [feed for source in sources if source not in direct for feed in self._fetch(source)]
        if long := [split for split in splits if split.size > most]:
            feeds.append(self._split_tasks(long, len(long)))
        datasets = [self._records(feed, wanted or (cores if feed.longest > most else 0)) for feed in feeds]
        if rest := [split for split in splits if split.size <= most]:
            is_too_few = wanted is not None and len(rest) < wanted
            datasets.append(self._records(self._split_tasks(rest, wanted or 0), wanted if is_too_few else 0))
        return reduce(SparkDataset.union, datasets or [self.scatter(RECORDS.empty_table())])

    def _split_tasks(self, splits: list[Split], tasks: int) -> Feed:
        sizes = [split.size for split in splits]
        return replace(reading_tasks(self.session, splits, sizes, methodcaller("read"), tasks), longest=max(sizes))

    def _records(self, feed: Feed, partitions: int | None = None) -> SparkDataset:
        """Returns a feed of RECORDS as a dataset, shuffled into that many `partitions` if any are given."""
        dataset = self._dataset(feed, RECORDS)
        return dataset.spread(partitions) if partitions else dataset

    def _fetch(self, source: Source) -> list[Feed]:
        """Returns the RECORDS of a source whose files, if it has any, executors cannot open."""
        if source.frame is not None:
            return [fetching.frame_feed(source)]
        if source not in self._fetched:
            feeds, others = ([], list(source.files)) if source.spooled else fetching.file_feeds(self.session, source)
            self._fetched[source] = [*feeds, self._through_driver(source, others)] if others else feeds
        return self._fetched[source]

    def _through_driver(self, source: Source, files: list[File]) -> Feed:
        """Has the driver read files that neither executors nor Spark's readers can, and pass their RECORDS on."""
        largest, size = max(files, key=lambda file: file.size_read), sum(file.size_read for file in files)
        if not source.shows_all or (source.shared is None and not source.spooled and size >= 2**31):
            raise EquitokError(
                f"Only Spark reaches {largest.path}, and its readers cannot fetch that file. "
                "Convert it to Parquet or UTF-8 JSONL, or give the driver and the executors access of their own."
            )
        splits = reading.splits([replace(source, files=tuple(files))], self.settings)
        batches = (batch for split in splits for batch in split.read())
        if source.shared is None or size < INLINE_BYTES:
            return as_feed(self.session, pa.Table.from_batches(batches, RECORDS))
        (written,) = write_parts([Output(RECORDS, "part-")], batches, source.shared)
        parts = [DataFile(portable(source.shared / name), size) for name, size, _ in written]
        return self._parts_feed(parts, RECORDS, in_order=not source.request.training)

    def _dataset(self, feed: Feed, schema: pa.Schema) -> SparkDataset:
        return SparkDataset(self, feed.frame, schema, (feed.task,))

    def scatter(self, table: pa.Table, partitions: int = 1) -> SparkDataset:
        return self._dataset(as_feed(self.session, table, partitions), table.schema)

    def run(self, work: Callable[[_Item, Location], Any], items: Sequence[_Item], folder: Location) -> list[Any]:
        results = self._run(work, list(enumerate(items)), folder, lambda _: 0)
        return [results[number] for number in range(len(items))]

    def run_on_splits(
        self, work: Callable[[_Item, Batches, Location], Any], items: Sequence[tuple[_Item, Split]], folder: Location
    ) -> list[Any]:
        opened, fetched = [], []
        for number, (item, split) in enumerate(items):
            if self.reaches(fetched_splits.members(split)[0].location):
                opened.append((number, (item, split)))
            else:
                fetched.append((number, (partial(work, item), split)))
        results = self._run(partial(_reading, work), opened, folder, lambda pair: pair[1].size)
        for jobs in self._rounds(fetched, folder):
            results.update(fetched_splits.run(self, dict(jobs), folder))
        return [results[number] for number in range(len(items))]

    def _rounds(self, items: list[_Item], folder: Location) -> list[list[_Item]]:
        """What Spark's writer has written is kept only when its job ends, so it gets several jobs."""
        step = len(items) + 1 if self.reaches(folder) else _ROUND_ITEMS_PER_CORE * capacity.cores(self.session)
        return [items[first : first + step] for first in range(0, len(items), step)]

    def _run(
        self,
        work: Callable[[_Item, Location], Any],
        pairs: list[tuple[int, _Item]],
        folder: Location,
        size: Callable[[_Item], int],
    ) -> dict[int, Any]:
        results: dict[int, Any] = {}
        for items in self._rounds(pairs, folder):
            tasks = max(2 * task_count(self.session, 0), len(items) // _ITEMS_PER_TASK)
            groups = deal([size(item) for _, item in items], tasks)
            feed = as_tasks(self.session, [[items[position] for position in group] for group in groups])
            results.update(self._dataset(feed, RECORDS).write(partial(_item_steps, work), folder))
        return results

    def run_on_partitions(
        self, work: Callable[[int, Batches, Location], Any], source: Source, folder: Location
    ) -> list[Any]:
        dataset = reduce(SparkDataset.union, (self._records(feed) for feed in self._fetch(source)))
        results = dict(dataset.write(partial(_partition_steps, work), folder))
        return [results[partition] for partition in sorted(results)]

    def fork(
        self,
        write: Callable[[Steps, Location], list[Any]],
        task: Task,
        schemas: Sequence[pa.Schema],
        tables: Sequence[str | None],
    ) -> list[Dataset]:
        """Carries out `Dataset.fork`. `write` runs steps on the partitions of the dataset that is forked.

        An output that replaces a table is written straight into that table's folder, and the others into FORKS.
        """
        folder, start = self._folder.target / DELTA_TABLES, f"part-{secrets.token_hex(4)}-"
        outputs = [Output(schema, f"{name or PRIVATE}/{start}") for schema, name in zip(schemas, tables, strict=True)]
        results, datasets = write(partial(_fork_steps, task, outputs), folder), []
        for position, (schema, name) in enumerate(zip(schemas, tables, strict=True)):
            files = [file for result in results for file in result[position]]
            datasets.append(
                self._dataset_of_files([DataFile(portable(folder / file[0]), file[1]) for file in files], schema)
            )
            if name is not None:
                added = [deltalog.Addition(Path(file).name, size, {"numRecords": rows}) for file, size, rows in files]
                self._commit(name, schema, added, start)
                self._tables[name] = datasets[-1]
        return datasets

    def _commit(self, name: str, schema: pa.Schema, files: list[deltalog.Addition], start: str) -> None:
        """Makes the files the table's only rows, and removes those of the attempts that Spark did not keep."""
        table, kept = self._folder.target / DELTA_TABLES / name, {file.name for file in files}
        with deltalog.reaching_log(table) as log:
            deltalog.commit(log, schema, files)
        remove_files(table, [file for file in sizes_below(table) if start in file and file not in kept])

    def _parts_feed(self, parts: list[DataFile], schema: pa.Schema, *, in_order: bool = False) -> Feed:
        if not parts:
            return as_feed(self.session, schema.empty_table())
        if self.reaches(parts[0].location):
            sizes, read = [part.size for part in parts], methodcaller("read", schema)
            return reading_tasks(self.session, parts, sizes, read, len(parts) * in_order)
        by_name = {str(part.location): part for part in parts}
        sizes_by_name = {name: part.size for name, part in by_name.items()}
        feed = fetching.whole_files(self.session, sizes_by_name, partial(_parse_part, by_name, schema))
        return replace(feed, frame=feed.frame.repartition(1).sortWithinPartitions("file_path")) if in_order else feed

    def _dataset_of_files(self, parts: list[DataFile], schema: pa.Schema) -> Dataset:
        """Returns the rows of Parquet files, which the driver reads itself if they are small."""
        most = SMALL_BYTES if capacity.is_on_this_machine(self.session) else SMALL_BYTES // _CLUSTER_SPEEDUP
        if sum(part.size for part in parts) > most:
            return self._dataset(self._parts_feed(parts, schema), schema)
        return DriverBackend(self).of_pieces([_read_once(part, schema) for part in parts], schema)

    def discard_forks(self) -> None:
        self._tables.clear()
        remove(self._folder.target / FORKS)

    def save(self, name: str, dataset: Dataset) -> None:
        dataset.fork(iter, [dataset.schema], [name])

    def load(self, name: str) -> Dataset:
        if name not in self._tables:
            table = snapshot(portable(self._folder.target / DELTA_TABLES / name))
            schema = pa.schema((field.name, _COLUMNS.get(field.name, field.type)) for field in table.schema)
            self._tables[name] = self._dataset_of_files(list(table.files.values()), schema)
        return self._tables[name]

    def exists(self, name: str) -> bool:
        return (self._folder.target / DELTA_TABLES / name / deltalog.LOG).is_dir()

    def can_collect(self, size: int) -> bool:
        return size <= capacity.result_limit(self.session)

    def free_memory(self) -> int:
        return capacity.driver_memory(self.session)

    def reason_not_to_shard(self) -> str | None:
        return obstacle(self.session, self.settings) and "this session cannot run the sharded engine"


def _fork_steps(task: Task, outputs: Sequence[Output], batches: Batches) -> Iterator[Step]:
    yield partial(write_parts, outputs, task(batches))


def _item_steps(work: Callable[[Any, Location], Any], batches: Batches) -> Iterator[Step]:
    for position, item in items_of(batches):
        yield partial(numbered, position, partial(work, item))


def _reading(work: Callable[[_Item, Batches, Location], Any], pair: tuple[_Item, Split], folder: Location) -> Any:
    return work(pair[0], pair[1].read(), folder)


def _partition_steps(work: Callable[[int, Batches, Location], Any], batches: Batches) -> Iterator[Step]:
    partition = cast(TaskContext, TaskContext.get()).partitionId()
    yield partial(numbered, partition, partial(work, partition, batches))


def _parse_part(parts: dict[str, DataFile], schema: pa.Schema, name: str, stream: IO[bytes]) -> Batches:
    return (cast_batch(batch, schema) for _, batch in parts[name].rows.read(stream, schema.names))


def _read_once(part: DataFile, schema: pa.Schema) -> Piece:
    batches = cache(lambda: list(part.read(schema)))
    return lambda: iter(batches())
