"""Datasets on Spark. They keep to the DataFrame API, for Spark Connect."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from equitok.backend.dataset import Dataset
from equitok.backend.local import LocalBackend, LocalDataset
from equitok.merges import InitialVocabulary
from equitok.merges.engine import Engine
from equitok.spark import shuffling
from equitok.spark.capacity import cores
from equitok.spark.exchange import PACKED, collect_packed, mapped, pack_batches
from equitok.spark.progress import watching
from equitok.spark.sharded import spark_engine
from equitok.spark.writing import PIECES, RESULTS, Steps, run_in_place, run_into_pieces, write_pieces
from equitok.storage.locations import Location, Uri, portable
from equitok.text.batches import WORDS, Task

if TYPE_CHECKING:
    from equitok.spark.backend import SparkBackend

_LEAST_KEYS, _KEYS_PER_CORE = 256, 8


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

    def map(self, task: Task, schema: pa.Schema) -> SparkDataset:
        others = tuple(other.map(task, schema) for other in self.others)
        return SparkDataset(self.backend, self.source, schema, (*self.tasks, task), others)

    def fork(self, task: Task, schemas: Sequence[pa.Schema], tables: Sequence[str | None] = ()) -> Sequence[Dataset]:
        return self.backend.fork(self.write, task, schemas, [*tables, *[None] * (len(schemas) - len(tables))])

    def write(self, steps: Steps, folder: Location) -> list[Any]:
        """Runs each partition's steps, and returns the results of the attempts that Spark kept."""
        if isinstance(folder, Uri) and not self.backend.reaches(folder):
            with watching(self.backend.session, self.backend.stage):
                return write_pieces(self.map(partial(run_into_pieces, steps), PIECES).frame, folder)
        return _write_in_place(self, steps, folder)

    def spread(self, partitions: int) -> SparkDataset:
        """Returns the same rows, shuffled into that many partitions."""
        return SparkDataset(self.backend, self.frame.repartition(partitions), self.schema, (iter,))

    def union(self, other: Dataset) -> SparkDataset:
        on_spark = other if isinstance(other, SparkDataset) else self.backend.scatter(other.collect())
        return replace(self, others=(*self.others, on_spark))

    def sum_counts(self) -> SparkDataset:
        if self.schema == WORDS:
            slots = cores(self.backend.session)
            keyed = self.map(partial(shuffling.by_key, max(_LEAST_KEYS, _KEYS_PER_CORE * slots)), shuffling.KEYED)
            ordered = keyed.frame.repartition(2 * slots, "key").sortWithinPartitions("key")
            return SparkDataset(self.backend, ordered, WORDS, (shuffling.summed,))
        keys = [name for name in self.schema.names if name != "count"]
        summed = self.frame.groupBy(*keys).agg(sql.sum("count").alias("count"))
        return SparkDataset(self.backend, summed.select(*self.schema.names), self.schema)

    def collect(self) -> pa.Table:
        packed = self.map(partial(pack_batches, self.schema), PACKED)
        with watching(self.backend.session, self.backend.stage):
            return collect_packed(packed.frame, self.schema)

    def sharded(self, initial: InitialVocabulary) -> AbstractContextManager[Engine]:
        return spark_engine(initial, self.frame, self.backend.settings)


def _write_in_place(dataset: Dataset, steps: Steps, folder: Location) -> list[Any]:
    if isinstance(folder, Path):
        folder.mkdir(parents=True, exist_ok=True)
    results = dataset.map(partial(run_in_place, steps, portable(folder)), RESULTS).collect()
    return [json.loads(result) for result in results["result"].to_pylist()]


class DriverBackend(LocalBackend):
    """Works on tables that are so small that the driver finishes with them before a Spark job would have started.

    What it saves still goes into the run's Delta tables, and the sharded merge engine still runs on the executors.
    """

    def __init__(self, spark: SparkBackend) -> None:
        super().__init__(Path(), spark.settings)
        self.stage, self.threads, self._spark = spark.stage, min(self.threads, cores(spark.session)), spark

    def fork(
        self, dataset: LocalDataset, task: Task, schemas: Sequence[pa.Schema], tables: Sequence[str | None]
    ) -> Sequence[Dataset]:
        return self._spark.fork(partial(_write_in_place, dataset), task, schemas, tables)

    def sharded(self, words: LocalDataset, initial: InitialVocabulary) -> AbstractContextManager[Engine]:
        return self._spark.scatter(words.collect()).sharded(initial)
