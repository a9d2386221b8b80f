"""Datasets on Spark. They keep to the DataFrame API, for Spark Connect."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from equitok.backend.local import LocalDataset
from equitok.merges import InitialVocabulary
from equitok.merges.engine import Engine
from equitok.spark import shuffling
from equitok.spark.capacity import cores
from equitok.spark.exchange import PACKED, collect_packed, mapped, pack_batches
from equitok.spark.progress import watching
from equitok.spark.sharded import spark_engine
from equitok.spark.writing import PIECES, RESULTS, Steps, run_in_place, run_into_pieces, write_pieces
from equitok.storage.locations import Location, Uri, portable
from equitok.text.batches import WORDS, Batches, Task, most_frequent, of_languages

if TYPE_CHECKING:
    from equitok.spark.backend import SparkBackend

_MOST_COLLECTED = 3
"""`top` collects at most this many times the words asked for, when many tie for the last place."""

_LEAST_KEYS, _KEYS_PER_CORE = 256, 8
_HISTOGRAM = pa.schema([("occurrences", pa.int64()), ("count", pa.int64())])


@dataclass(frozen=True)
class SparkDataset:
    """A `Dataset` on Spark. Consecutive tasks share one `mapInArrow`, so text crosses the JVM only when it must."""

    backend: SparkBackend
    source: DataFrame
    schema: pa.Schema
    tasks: tuple[Task, ...] = ()
    others: tuple[SparkDataset, ...] = ()
    """Datasets in a union with this one."""

    @property
    def frame(self) -> DataFrame:
        frame = mapped(self.source, self.tasks, self.schema) if self.tasks else self.source
        for other in self.others:
            frame = frame.unionByName(other.frame)
        return frame

    def on_spark(self) -> SparkDataset:
        return self

    def map(self, task: Task, schema: pa.Schema) -> SparkDataset:
        others = tuple(other.map(task, schema) for other in self.others)
        return SparkDataset(self.backend, self.source, schema, (*self.tasks, task), others)

    def fork(
        self, task: Task, schemas: Sequence[pa.Schema], tables: Sequence[str | None] = ()
    ) -> list[SparkDataset | SmallDataset]:
        return self.backend.fork(self, task, schemas, tables)

    def write(self, steps: Steps, folder: Location) -> list[Any]:
        """Runs each partition's steps, and returns the results of the attempts that Spark kept."""
        if isinstance(folder, Uri) and not self.backend.reaches(folder):
            with watching(self.backend.session, self.backend.stage):
                return write_pieces(self.map(partial(run_into_pieces, steps), PIECES).frame, folder)
        return _write_in_place(self, steps, folder)

    def spread(self, partitions: int) -> SparkDataset:
        """Returns the same rows, shuffled into that many partitions."""
        return SparkDataset(self.backend, self.frame.repartition(partitions), self.schema, (iter,))

    def union(self, other: object) -> SparkDataset:
        assert isinstance(other, SparkDataset | SmallDataset)
        return replace(self, others=(*self.others, other.on_spark()))

    def sum_counts(self) -> SparkDataset:
        if self.schema == WORDS:
            slots = cores(self.backend.session)
            keyed = self.map(partial(shuffling.by_key, max(_LEAST_KEYS, _KEYS_PER_CORE * slots)), shuffling.KEYED)
            ordered = keyed.frame.repartition(2 * slots, "key").sortWithinPartitions("key")
            return SparkDataset(self.backend, ordered, WORDS, (shuffling.summed,))
        keys = [name for name in self.schema.names if name != "count"]
        summed = self.frame.groupBy(*keys).agg(sql.sum("count").alias("count"))
        return SparkDataset(self.backend, summed.select(*self.schema.names), self.schema)

    def top(self, lang: str, limit: int) -> pa.Table:
        rows = self if self.tasks else replace(self, source=self.source.where(sql.col("lang") == lang))
        # Spark's own top-k is a heap of rows, which is slow for millions. The counts' histogram tells where to cut.
        parts = rows.map(partial(_histogram, lang), _HISTOGRAM).collect()
        histogram = parts.group_by("occurrences").aggregate([("count", "sum")]).sort_by([("occurrences", "descending")])
        found = least = 0
        for row in histogram.to_pylist():
            if (found := found + row["count_sum"]) >= limit:
                least = row["occurrences"]
                break
        rows = rows.map(partial(_at_least, lang, least), WORDS)
        if found > _MOST_COLLECTED * limit:
            rows = SparkDataset(self.backend, rows.frame.orderBy(sql.desc("count"), "word").limit(limit), WORDS)
        return most_frequent(rows.collect(), limit)

    def collect(self) -> pa.Table:
        packed = self.map(partial(pack_batches, self.schema), PACKED)
        with watching(self.backend.session, self.backend.stage):
            return collect_packed(packed.frame, self.schema)

    def sharded(self, initial: InitialVocabulary) -> AbstractContextManager[Engine]:
        return spark_engine(initial, self.frame, self.backend.settings)


def _write_in_place(dataset: SparkDataset | LocalDataset, steps: Steps, folder: Location) -> list[Any]:
    if isinstance(folder, Path):
        folder.mkdir(parents=True, exist_ok=True)
    results = dataset.map(partial(run_in_place, steps, portable(folder)), RESULTS).collect()
    return [json.loads(result) for result in results["result"].to_pylist()]


def _at_least(lang: str, least: int, batches: Batches) -> Batches:
    return (batch.filter(batch["count"].to_numpy() >= least) for batch in of_languages([lang], batches))


def _histogram(lang: str, batches: Batches) -> Batches:
    counts = [batch["count"].to_numpy() for batch in of_languages([lang], batches)]
    if counts:
        yield pa.record_batch(list(np.unique(np.concatenate(counts), return_counts=True)), schema=_HISTOGRAM)


@dataclass(frozen=True)
class SmallDataset:
    """A `Dataset` of stored rows so few that the driver finishes with them before a Spark job would have started."""

    backend: SparkBackend
    on_driver: LocalDataset
    on_spark: Callable[[], SparkDataset]
    """Returns the same rows, for work that is Spark's after all."""

    @property
    def schema(self) -> pa.Schema:
        return self.on_driver.schema

    def map(self, task: Task, schema: pa.Schema) -> SmallDataset:
        return SmallDataset(self.backend, self.on_driver.map(task, schema), lambda: self.on_spark().map(task, schema))

    def fork(
        self, task: Task, schemas: Sequence[pa.Schema], tables: Sequence[str | None] = ()
    ) -> list[SparkDataset | SmallDataset]:
        return self.backend.fork(self, task, schemas, tables)

    def write(self, steps: Steps, folder: Location) -> list[Any]:
        return _write_in_place(self.on_driver, steps, folder)

    def union(self, other: object) -> SparkDataset | SmallDataset:
        if not isinstance(other, SmallDataset):
            return self.on_spark().union(other)
        return SmallDataset(self.backend, self.on_driver.union(other.on_driver), lambda: self.on_spark().union(other))

    def sum_counts(self) -> SmallDataset:
        return SmallDataset(self.backend, self.on_driver.sum_counts(), lambda: self.on_spark().sum_counts())

    def top(self, lang: str, limit: int) -> pa.Table:
        return self.on_driver.top(lang, limit)

    def collect(self) -> pa.Table:
        return self.on_driver.collect()

    def sharded(self, initial: InitialVocabulary) -> AbstractContextManager[Engine]:
        return self.on_spark().sharded(initial)
