"""One version of a Delta table as a list of Parquet files, each of which any process can then read on its own."""

from __future__ import annotations

import io
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.arrow import cast_batch
from equitok.core.errors import EquitokError
from equitok.storage.deltalog import reading_log
from equitok.storage.files import remove_files, sizes_below
from equitok.storage.locations import Location, as_location
from equitok.storage.parquet import batches_in, open_parquet
from equitok.storage.streams import open_binary

DATA_FILE = re.compile(r"(\w\w/)?\.*(part-.*\.parquet|deletion_vector_.*\.bin)(\.\w+\.partial)?(\.crc)?")
"""What Equitok or Spark writes into a table's folder. Under column mapping, Spark uses folders of two characters."""


@dataclass(frozen=True)
class LiveRows:
    """What a table's log says about the rows of one Parquet file. The default describes a file as it is stored."""

    columns: Sequence[dict[str, Any]] = ()
    """The fields of the table's schema, in Delta's JSON. With column mapping, they are stored under other names."""
    partition: tuple[tuple[str, str | None], ...] = ()
    """The values of the partition columns, which the file does not store."""
    deleted: bytes = b""
    """The file's deletion vector as a compressed bitmap, if it has one."""

    def stored_names(self, names: Sequence[str]) -> list[str]:
        """Returns the names under which the file may store these columns of the table."""
        stored = {field["name"]: _stored_name(field) for field in self.columns}
        return [stored.get(name, name) for name in names if name not in dict(self.partition)]

    def view(self, batch: pa.RecordBatch, names: Sequence[str], rows: NDArray[np.int64]) -> pa.RecordBatch:
        """Takes stored rows and their numbers in the file, and returns the columns `names` of those that are live."""
        if not self.columns:
            return batch
        stored, values = dict(zip(batch.schema.names, batch.columns, strict=True)), dict(self.partition)
        columns = {
            field["name"]: pa.repeat(pa.scalar(values[field["name"]], pa.string()), len(rows))
            if field["name"] in values
            else _renamed(stored.get(_stored_name(field), pa.nulls(len(rows))), field["type"])
            for field in self.columns
            if field["name"] in names
        }
        table = pa.RecordBatch.from_pydict(columns)
        return table.filter(~np.isin(rows, self._deleted_rows)) if self.deleted else table

    @cached_property
    def _deleted_rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.unpackbits(np.frombuffer(zlib.decompress(self.deleted), np.uint8)))

    def read(
        self, stream: IO[bytes], names: Sequence[str], part: range | None = None
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Yields batches of the live rows in a `part` of the file's bytes, each with its first row's number."""
        size, parquet = stream.seek(0, io.SEEK_END), open_parquet(stream)
        stored = [name for name in self.stored_names(names) if name in parquet.schema_arrow.names]
        for row, batch in batches_in(parquet, stored, size, part):
            yield row, self.view(batch, names, np.arange(row, row + len(batch)))


def _stored_name(field: dict[str, Any]) -> str:
    return str(field.get("metadata", {}).get("delta.columnMapping.physicalName", field["name"]))


def _renamed(array: pa.Array, kind: Any) -> pa.Array:
    """Gives the fields inside structs and lists the names of the Delta type `kind`. One that is not stored is null."""
    if pa.types.is_struct(array.type):
        stored = {field.name: values for field, values in zip(array.type, array.flatten(), strict=True)}
        fields = [_renamed(stored.get(_stored_name(f), pa.nulls(len(array))), f["type"]) for f in kind["fields"]]
        return pa.StructArray.from_arrays(fields, [field["name"] for field in kind["fields"]], mask=array.is_null())
    if pa.types.is_list(array.type):
        whole = pa.concat_arrays([array])  # Arrow takes no mask together with the offsets of a slice
        return pa.ListArray.from_arrays(
            whole.offsets, _renamed(whole.values, kind["elementType"]), mask=whole.is_null()
        )
    return array


@dataclass(frozen=True)
class DataFile:
    """A Parquet file of a table."""

    location: Location
    size: int
    rows: LiveRows = LiveRows()

    def read(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """Returns the live rows, with the columns and types of `schema`."""
        with open_binary(self.location, self.size) as stream:
            yield from (cast_batch(batch, schema) for _, batch in self.rows.read(stream, schema.names))


@dataclass(frozen=True)
class Snapshot:
    """One version of a table."""

    id: object
    version: int
    schema: pa.Schema
    partitioned_by: list[str]
    files: dict[str, DataFile]
    """The live files by their names in the table's folder, sorted."""


def snapshot(table: Location, version: int | None = None) -> Snapshot:
    """Returns a version of a table, by default the newest. Raises EquitokError if there is none."""
    with reading_log(table, version) as log:
        columns, metadata, deleted = json.loads(log.schema().to_json())["fields"], log.metadata(), _deleted(log)
        additions = pa.table(log.get_add_actions(flatten=False))
        partitions = _partitions(additions, [f for f in columns if f["name"] in metadata.partition_columns])
        names, sizes = map(_decoded, additions["path"].to_pylist()), additions["size_bytes"].to_pylist()
        files = {
            name: DataFile(
                as_location(name) if ":/" in name else table / name,  # a shallow clone names files of another table
                size,
                LiveRows(columns, partition, deleted.pop(str(as_location(name)), b"")),
            )
            for name, size, partition in sorted(zip(names, sizes, partitions, strict=True), key=lambda file: file[0])
        }
        if deleted:
            raise EquitokError(f"Cannot tell which file of {table} has the deleted rows of {min(deleted)}.")
        return Snapshot(
            metadata.id, log.version(), pa.schema(log.schema().to_arrow()), metadata.partition_columns, files
        )


def _decoded(uri: str) -> str:
    """Undoes the escapes in a path from the log. `as_location` does that for a file: URI."""
    return uri if uri.startswith("file:") else unquote(uri)


def _partitions(additions: pa.Table, columns: list[dict[str, Any]]) -> list[tuple[tuple[str, str | None], ...]]:
    """Returns each file's values of the partition columns."""
    if not columns or not len(additions):
        return [()] * len(additions)
    stored = additions.select(["partition"]).flatten()
    stored = stored.rename_columns([name.removeprefix("partition.") for name in stored.column_names])
    names = [field["name"] if field["name"] in stored.column_names else _stored_name(field) for field in columns]
    rows = zip(*(stored[name].cast(pa.string()).to_pylist() for name in names), strict=True)
    return [tuple(zip((field["name"] for field in columns), values, strict=True)) for values in rows]


def _deleted(log: Any) -> dict[str, bytes]:
    """Returns the deletion vectors by the names of their files."""
    found = {}
    if "deletionVectors" in (log.protocol().reader_features or ()):
        root = f"{as_location(log.table_uri)}/"
        for batch in map(pa.record_batch, log.deletion_vectors()):
            for uri, kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
                name = str(as_location(_decoded(uri))).removeprefix(root)
                found[name] = zlib.compress(np.packbits(~kept.values.to_numpy(zero_copy_only=False)).tobytes())
    return found


def read_table(table: Location) -> pa.Table:
    """Returns the live rows of a table's newest version."""
    found = snapshot(table)
    return pa.Table.from_batches([b for file in found.files.values() for b in file.read(found.schema)], found.schema)


def vacuum(table: Location) -> int:
    """Deletes the data files that the table's newest version lacks, and returns their bytes."""
    live = snapshot(table).files
    needs_vectors = any(file.rows.deleted for file in live.values())
    dead = {
        name: size
        for name, size in sizes_below(table).items()
        if DATA_FILE.fullmatch(name) and name not in live and not (needs_vectors and "deletion_vector_" in name)
    }
    remove_files(table, dead)
    return sum(dead.values())
