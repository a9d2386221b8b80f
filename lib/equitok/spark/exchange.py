"""Moves Arrow data to Spark and back, through `mapInArrow`, the one Arrow call that every supported Spark has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from equitok.core.arrow import cast_batch
from equitok.spark.capacity import is_enabled
from equitok.text.batches import Batches, Task

PACKED = pa.schema([("stream", pa.binary())])
"""Each row is a compressed Arrow stream."""

_PACKED_ROWS = 1 << 17


@dataclass(frozen=True)
class Feed:
    """A DataFrame, and the task that turns its rows into batches. Later tasks can then run in the same worker."""

    frame: DataFrame
    task: Task
    longest: int = 0
    """The most stored bytes that one task must read alone, where that is known."""


def _as_taken(session: SparkSession, schema: pa.Schema) -> pa.Schema:
    """Returns the schema with the offsets that Spark takes: 32 bits, unless the session says otherwise."""
    text, binary = pa.string(), pa.binary()
    if is_enabled(session, "spark.sql.execution.arrow.useLargeVarTypes"):
        text, binary = pa.large_string(), pa.large_binary()
    kinds = {pa.string(): text, pa.large_string(): text, pa.binary(): binary, pa.large_binary(): binary}
    return pa.schema([field.with_type(kinds.get(field.type, field.type)) for field in schema])


def mapped(frame: DataFrame, tasks: Sequence[Task], schema: pa.Schema) -> DataFrame:
    """Returns a frame that runs the tasks in turn in one Python worker. `schema` is that of the last one's batches."""
    taken = _as_taken(frame.sparkSession, schema)

    def fused(batches: Batches) -> Batches:
        for task in tasks:
            batches = task(batches)
        return (cast_batch(batch, taken) for batch in batches if batch.num_rows)

    return frame.mapInArrow(fused, from_arrow_schema(taken))


def as_feed(session: SparkSession, table: pa.Table, partitions: int = 1) -> Feed:
    """Returns a feed of the table's rows, in which partition `k` has the rows `k`, `k + partitions`, and so on.

    The rows travel compressed inside the task, which Spark broadcasts, so `spark.rpc.message.maxSize` does not limit
    them. Each task receives all of them.
    """
    parts = [table.take(np.arange(first, table.num_rows, partitions)) for first in range(partitions)]
    return Feed(session.range(partitions, numPartitions=partitions), partial(_unpack_parts, [*map(_pack, parts)]))


def pack_batches(schema: pa.Schema, batches: Batches) -> Batches:
    """A task that turns batches of `schema` into PACKED rows, which the JVM passes on without converting them."""
    for batch in batches:
        whole = cast_batch(batch, schema)
        for start in range(0, whole.num_rows, _PACKED_ROWS):
            yield pa.record_batch([[_pack(whole.slice(start, _PACKED_ROWS))]], schema=PACKED)


def collect_packed(frame: DataFrame, schema: pa.Schema) -> pa.Table:
    """Takes a frame of PACKED rows, and returns the table of `schema` that they hold."""
    batches = [batch for (stream,) in frame.collect() for batch in pa.ipc.open_stream(stream)]
    return pa.Table.from_batches(batches, schema)


def _pack(rows: pa.Table | pa.RecordBatch) -> bytes:
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write(rows)
    return bytes(sink.getvalue())


def _unpack_parts(parts: list[bytes], batches: Batches) -> Batches:
    for batch in batches:
        for number in batch.column(0).to_pylist():
            yield from pa.ipc.open_stream(parts[number])
