"""The Spark backend: partitions are tasks, and tables are Delta. It keeps to the DataFrame API, for Spark Connect."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from equitok.dataset import Batches, Task
from equitok.pipeline.folder import Folder
from equitok.pipeline.tables import DELTA_TABLES
from equitok.reading import RECORDS, Source
from equitok.settings import Settings
from equitok.spark import reading
from equitok.spark.filesystems import file_system
from equitok.spark.progress import watching

# So that `deltalake`, and any other reader of the first protocol version, can open the tables.
_PLAIN_TABLE = {"delta.enableDeletionVectors": "false", "delta.dataSkippingNumIndexedCols": "1"}


def _narrowed(schema: pa.Schema) -> pa.Schema:
    """Spark exchanges strings with 32-bit offsets unless the session says otherwise."""
    narrow = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}
    return pa.schema([field.with_type(narrow.get(field.type, field.type)) for field in schema])


@dataclass(frozen=True)
class SparkDataset:
    """Tasks in a row are fused into one `mapInArrow`, so that text crosses to the JVM only when it must."""

    backend: SparkBackend
    source: DataFrame
    schema: pa.Schema
    tasks: tuple[Task, ...] = ()
    others: tuple[SparkDataset, ...] = ()
    """Datasets in a union with this one."""

    @property
    def frame(self) -> DataFrame:
        frame, tasks = self.source, self.tasks
        if tasks:
            wide = self.backend.session.conf.get("spark.sql.execution.arrow.useLargeVarTypes", "false") == "true"
            schema = self.schema if wide else _narrowed(self.schema)

            def fused(batches: Batches) -> Batches:
                for task in tasks:
                    batches = task(batches)
                return (batch.cast(schema) for batch in batches if batch.num_rows)

            frame = frame.mapInArrow(fused, from_arrow_schema(schema))
        for other in self.others:
            frame = frame.unionByName(other.frame)
        return frame

    def map(self, task: Task, schema: pa.Schema) -> SparkDataset:
        others = tuple(other.map(task, schema) for other in self.others)
        return SparkDataset(self.backend, self.source, schema, (*self.tasks, task), others)

    def union(self, other: object) -> SparkDataset:
        assert isinstance(other, SparkDataset)
        return replace(self, others=(*self.others, other))

    def sum_counts(self) -> SparkDataset:
        keys = [name for name in self.schema.names if name != "count"]
        summed = self.frame.groupBy(*keys).agg(sql.sum("count").alias("count"))
        return SparkDataset(self.backend, summed.select(*self.schema.names), self.schema)

    def top(self, lang: str, limit: int) -> pa.Table:
        rows = self.frame.where(sql.col("lang") == lang)
        if rows.count() > limit:
            rows = rows.orderBy(sql.desc("count"), "word").limit(limit)
        return SparkDataset(self.backend, rows, self.schema).collect()

    def collect(self) -> pa.Table:
        with watching(self.backend.session, self.backend.stage):
            return self.frame.toArrow().cast(self.schema)


class SparkBackend:
    name = "spark"

    def __init__(self, session: SparkSession, folder: Folder, settings: Settings) -> None:
        self.session = session
        self.stage = ""
        self._settings = settings
        self._folder = folder
        self._loaded: dict[str, DataFrame] = {}

    def _path(self, name: str) -> str:
        # Without a scheme, a cluster would take a local path to be on its default file system.
        scheme = "file:" if self._folder.location == str(self._folder.root) else ""
        return f"{scheme}{self._folder.location}/{DELTA_TABLES}/{name}"

    def read(self, sources: Sequence[Source]) -> SparkDataset:
        feeds = reading.feeds(self.session, sources, self._settings)
        return reduce(SparkDataset.union, (SparkDataset(self, feed.frame, RECORDS, (feed.task,)) for feed in feeds))

    def scatter(self, table: pa.Table, partitions: int = 1) -> SparkDataset:
        narrow = _narrowed(table.schema)
        frame = self.session.createDataFrame(table.cast(narrow), from_arrow_schema(narrow))
        if partitions > 1:
            numbered = frame.coalesce(1).withColumn("_row", sql.monotonically_increasing_id() % partitions)
            frame = numbered.repartitionById(partitions, sql.col("_row").cast("int")).drop("_row")
        return SparkDataset(self, frame if partitions > 1 else frame.coalesce(1), table.schema)

    def save(self, name: str, dataset: object) -> None:
        assert isinstance(dataset, SparkDataset)
        self._loaded.pop(name, None)
        with watching(self.session, self.stage):
            dataset.frame.write.format("delta").mode("overwrite").options(**_PLAIN_TABLE).save(self._path(name))

    def load(self, name: str) -> SparkDataset:
        if name not in self._loaded:
            self._loaded[name] = self.session.read.format("delta").load(self._path(name))
        frame = self._loaded[name]
        kinds = {"lang": pa.string(), "source": pa.string(), "reason": pa.string(), "count": pa.int64()}
        kinds["raw"] = pa.large_binary()
        return SparkDataset(self, frame, pa.schema([(c, kinds.get(c, pa.large_string())) for c in frame.columns]))

    def exists(self, name: str) -> bool:
        log = f"{DELTA_TABLES}/{name}/_delta_log"
        if self._folder.location == str(self._folder.root):
            return (self._folder.root / log).is_dir()
        return bool(file_system(self.session, self._folder.location).children(log))
