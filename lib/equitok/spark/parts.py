"""The Parquet files of a run's tables. Python workers write them, so no row passes through the JVM."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from equitok.core.arrow import cast_batch
from equitok.storage.files import replacing
from equitok.storage.locations import Location
from equitok.text.batches import Batches

_GROUP_BYTES = 16 << 20
_FILE_BYTES = 48 << 20
"""A file is closed once it has this size, which keeps it small enough for Spark to fetch as one value."""


class Output(NamedTuple):
    """Where the batches that have the column names of `schema` go."""

    schema: pa.Schema
    prefix: str
    """How the names of its files start, relative to the folder that is written to."""


class _Writer:
    """Gathers batches into row groups, and row groups into files."""

    def __init__(self, folder: Location, output: Output, stack: ExitStack) -> None:
        self.written: list[tuple[str, int, int]] = []
        self._folder, self._output, self._open = folder, output, stack.enter_context(ExitStack())
        self._prefix = output.prefix + secrets.token_hex(8)
        self._file: pq.ParquetWriter | None = None
        self._held: list[pa.RecordBatch] = []
        self._held_bytes = 0

    def add(self, batch: pa.RecordBatch) -> None:
        self._held.append(cast_batch(batch, self._output.schema))
        self._held_bytes += batch.nbytes
        if self._held_bytes >= _GROUP_BYTES:
            self._write_group()
            if self._sink.tell() >= _FILE_BYTES:
                self.finish_file()

    def _write_group(self) -> None:
        if self._file is None:
            schema = self._output.schema
            self._name, self._rows = f"{self._prefix}-{len(self.written):05}.snappy.parquet", 0
            self._sink = self._open.enter_context(
                self._open.enter_context(replacing(self._folder / self._name)).open("wb")
            )
            # Looking for repeats among documents or words, and for the least and greatest, costs more than it saves.
            labels = [field.name for field in schema if field.type == pa.string()]
            options = {"use_dictionary": labels, "write_statistics": labels, "store_schema": False}
            self._file = self._open.enter_context(pq.ParquetWriter(self._sink, schema, compression="snappy", **options))
        self._file.write_table(pa.Table.from_batches(self._held))
        self._rows += sum(map(len, self._held))
        self._held, self._held_bytes = [], 0

    def finish_file(self) -> None:
        if self._held:
            self._write_group()
        if self._file is not None:
            self._file.close()
            self.written.append((self._name, self._sink.tell(), self._rows))
            self._open.close()
            self._file = None


def write_parts(outputs: Sequence[Output], batches: Batches, folder: Location) -> list[list[tuple[str, int, int]]]:
    """Writes the batches below `folder`, and returns the name, bytes and rows of each output's files.

    Names are random, so two attempts at one task never write the same file.
    """
    with ExitStack() as stack:
        writers = {tuple(output.schema.names): _Writer(folder, output, stack) for output in outputs}
        for batch in filter(len, batches):
            writers[tuple(batch.schema.names)].add(batch)
        for writer in writers.values():
            writer.finish_file()
    return [writer.written for writer in writers.values()]
