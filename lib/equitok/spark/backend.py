"""The Spark backend: partitions are tasks, and tables are Delta.

In a folder that is mounted on every machine, workers write and read a table's files themselves. Elsewhere Spark does.
"""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from functools import cache, partial, reduce
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from equitok.backend.local import LocalBackend, Piece
from equitok.core.arrow import cast_batch
from equitok.pipeline.tables import ARROW_TABLES, DELTA_TABLES, FORKS
from equitok.reading import RECORDS, Source
from equitok.settings import Settings
from equitok.spark import commits, reading
from equitok.spark.capacity import cores, is_on_this_machine
from equitok.spark.datasets import SmallDataset, SparkDataset
from equitok.spark.exchange import OUTPUTS, as_feed, pack_outputs, unpack_batches
from equitok.spark.parts import RECEIPTS, Part, write_parts
from equitok.spark.progress import watching
from equitok.spark.sharded import obstacle, result_limit
from equitok.storage.deltalog import LOG
from equitok.storage.files import remove
from equitok.storage.folder import Folder
from equitok.storage.locations import Location, spark_name
from equitok.text.batches import Task

SMALL_BYTES = 32 << 20
"""In local mode, up to this much Parquet is read on the driver."""

_CLUSTER_SPEEDUP = 8
"""Executors elsewhere have more cores than the driver, so a job pays for that many times less."""

# So that `deltalake`, and any other reader of the first protocol version, can open the tables.
# These override the defaults that a managed session has for new tables.
_PLAIN_TABLE = {
    "delta.columnMapping.mode": "none",
    "delta.enableDeletionVectors": "false",
    "delta.dataSkippingNumIndexedCols": "1",
}
_COLUMNS = {
    **dict.fromkeys(("lang", "measure", "source", "reason"), pa.string()),
    **dict.fromkeys(("text", "word"), pa.large_string()),
    **dict.fromkeys(("bucket", "count"), pa.int64()),
    "raw": pa.large_binary(),
}


class SparkBackend:
    """The `Backend` that runs on `session`, and keeps its tables as Delta below `folder`."""

    name = "spark"
    publishes_tables = True

    def __init__(self, session: SparkSession, folder: Folder, settings: Settings) -> None:
        self.session = session
        self.stage = ""
        self.settings = settings
        self._folder = folder
        self._loaded: dict[str, DataFrame] = {}

    @property
    def saves_forks_in_place(self) -> bool:
        return not self._folder.is_remote

    def _table(self, name: str) -> Location:
        return self._folder.target / DELTA_TABLES / name

    def read(self, sources: Sequence[Source]) -> SparkDataset:
        feeds = reading.feeds(self.session, sources, self.settings)
        return reduce(SparkDataset.union, (SparkDataset(self, feed.frame, RECORDS, (feed.task,)) for feed in feeds))

    def scatter(self, table: pa.Table, partitions: int = 1) -> SparkDataset:
        feed = as_feed(self.session, table, partitions)
        return SparkDataset(self, feed.frame, table.schema, (feed.task,))

    def fork(
        self, dataset: SparkDataset, task: Task, schemas: Sequence[pa.Schema]
    ) -> list[SparkDataset | SmallDataset]:
        """`Dataset.fork`, into files that last until `discard_forks`."""
        if not self._folder.is_remote:
            outputs = zip(self._written(dataset, task, schemas), schemas, strict=True)
            return [self._of_parts(parts, schema, is_fork=True) for parts, schema in outputs]
        path = spark_name(self._folder.target / FORKS / secrets.token_hex(8))
        packed = dataset.map(partial(pack_outputs, task, schemas), OUTPUTS).frame
        with watching(self.session, self.stage):
            packed.write.partitionBy("output").parquet(path, compression="none")
        held = self.session.read.schema(packed.schema).parquet(path)
        return [
            SparkDataset(self, held.where(sql.col("output") == output), schema, (unpack_batches,))
            for output, schema in enumerate(schemas)
        ]

    def _written(
        self, dataset: SparkDataset | SmallDataset, task: Task, schemas: Sequence[pa.Schema]
    ) -> list[list[Part]]:
        """Has the workers write the task's batches, and returns the files of each schema."""
        (folder := self._folder.root / FORKS).mkdir(parents=True, exist_ok=True)
        outputs: list[list[Part]] = [[] for _ in schemas]
        for receipt in dataset.map(partial(write_parts, folder, task, schemas), RECEIPTS).collect().to_pylist():
            outputs[receipt["output"]].append(Part.at(folder / receipt["name"]))
        return outputs

    def _of_parts(self, parts: list[Part], schema: pa.Schema, *, is_fork: bool = False) -> SparkDataset | SmallDataset:
        def on_spark() -> SparkDataset:
            if not parts:
                return self.scatter(schema.empty_table())
            feed = reading.parts_feed(self.session, parts)
            return SparkDataset(self, feed.frame, schema, (feed.task,), forked=parts if is_fork else None)

        most = SMALL_BYTES if is_on_this_machine(self.session) else SMALL_BYTES // _CLUSTER_SPEEDUP
        if sum(part.size for part in parts) > most:
            return on_spark()
        driver = LocalBackend(self._folder.root / ARROW_TABLES, self.settings)
        driver.stage, driver.threads = self.stage, min(driver.threads, cores(self.session))
        return SmallDataset(driver.of_pieces([_read_once(part, schema) for part in parts], schema), on_spark)

    def discard_forks(self) -> None:
        remove(self._folder.target / FORKS)

    def save(self, name: str, dataset: object) -> None:
        assert isinstance(dataset, SparkDataset | SmallDataset)
        self._loaded.pop(name, None)
        if isinstance(table := self._table(name), Path) and commits.snapshot(table):
            forked = dataset.forked if isinstance(dataset, SparkDataset) else None
            commits.overwrite(table, dataset.schema, forked or self._written(dataset, iter, [dataset.schema])[0])
            return
        writer = dataset.on_spark().frame.write.format("delta").mode("overwrite").options(**_PLAIN_TABLE)
        with watching(self.session, self.stage):
            writer.save(spark_name(table))

    def load(self, name: str) -> SparkDataset | SmallDataset:
        if isinstance(table := self._table(name), Path) and (found := commits.snapshot(table)) and found.columns:
            return self._of_parts(found.parts, _schema(found.columns))
        if name not in self._loaded:
            self._loaded[name] = self.session.read.format("delta").load(spark_name(table))
        return SparkDataset(self, self._loaded[name], _schema(self._loaded[name].columns))

    def exists(self, name: str) -> bool:
        return (self._table(name) / LOG).is_dir()

    def can_collect(self, size: int) -> bool:
        return size <= (result_limit(self.session) or size)

    def reason_not_to_shard(self) -> str | None:
        return obstacle(self.session, self.settings) and "this session cannot run the sharded engine"


def _read_once(part: Part, schema: pa.Schema) -> Piece:
    batches = cache(lambda: [cast_batch(batch, schema) for batch in part.read()])
    return lambda: iter(batches())


def _schema(columns: Sequence[str]) -> pa.Schema:
    return pa.schema([(name, _COLUMNS[name]) for name in columns])
