"""Parquet files that Python workers write and read themselves, so that no row crosses the JVM."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from equitok.core.arrow import cast_batch
from equitok.reading.tables import parquet_batches
from equitok.storage.files import naming_path
from equitok.text.batches import Batches, Task

RECEIPTS = pa.schema([("output", pa.int64()), ("name", pa.string())])
"""A file that was written, and the position of its schema."""

_GROUP_BYTES = 16 << 20
_COMPRESSION = {"compression": "zstd", "compression_level": 1}
"""On text this is as quick as Snappy, and a quarter smaller."""


@dataclass(frozen=True)
class Part:
    """A Parquet file that every machine can open."""

    path: Path
    size: int

    @classmethod
    def at(cls, path: Path) -> Part:
        return cls(path, path.stat().st_size)

    def read(self) -> Batches:
        return parquet_batches(self.path)


class _Writer:
    """Gathers batches into row groups."""

    def __init__(self, path: Path, schema: pa.Schema, stack: ExitStack) -> None:
        self.name, self._schema = path.name, schema
        self._held: list[pa.RecordBatch] = []
        self._bytes = 0
        stack.enter_context(naming_path(path))
        # Looking for repeats among documents or words, and for the least and greatest, costs more than it saves.
        labels = [field.name for field in schema if field.type == pa.string()]
        options = {"use_dictionary": labels, "write_statistics": labels, "store_schema": False, **_COMPRESSION}
        self._file = stack.enter_context(pq.ParquetWriter(stack.enter_context(path.open("wb")), schema, **options))

    def add(self, batch: pa.RecordBatch) -> None:
        self._held.append(cast_batch(batch, self._schema))
        self._bytes += batch.nbytes
        if self._bytes >= _GROUP_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._held:
            self._file.write_table(pa.Table.from_batches(self._held))
        self._held, self._bytes = [], 0


def write_parts(folder: Path, task: Task, schemas: Sequence[pa.Schema], batches: Batches) -> Batches:
    """Writes each of the task's batches to a file of the schema that has its column names, and gives RECEIPTS.

    Every attempt at a partition has files of its own, and Spark keeps the receipts of one attempt only.
    """
    outputs, writers = [schema.names for schema in schemas], dict[int, _Writer]()
    with ExitStack() as stack:
        for batch in filter(len, task(batches)):
            if (output := outputs.index(batch.schema.names)) not in writers:
                writers[output] = _Writer(folder / f"part-{uuid.uuid4()}.zstd.parquet", schemas[output], stack)
            writers[output].add(batch)
        for writer in writers.values():
            writer.flush()
    yield pa.record_batch([list(writers), [writer.name for writer in writers.values()]], schema=RECEIPTS)
