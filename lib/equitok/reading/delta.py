"""Delta tables as input. A table lists as the live files of one version, in the order of their names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.reading.fields import ANY_KEY, find_fields
from equitok.reading.files import noting_blanks
from equitok.reading.listing import File, is_table
from equitok.reading.records import Request
from equitok.reading.tables import batch_records
from equitok.storage.deltatable import LiveRows, snapshot
from equitok.storage.locations import as_location


@dataclass(frozen=True)
class Table:
    """A table, or the partition of it in which each column has the given value."""

    path: str
    partition: tuple[tuple[str, str | None], ...] = ()

    def list_files(self, version: int | None, request: Request) -> tuple[list[File], dict[str, Any]]:
        """Returns the live files of a version, and JSON that identifies the version.

        Raises EquitokError if the table lacks that version or a field, or if the partition has no rows.
        """
        found = snapshot(as_location(self.path), version)
        if unknown := dict(self.partition).keys() - found.partitioned_by:
            raise EquitokError(f"The Delta table {self.path} is not partitioned by {min(unknown)}. Name the table.")
        files = [
            File(str(file.location), file.size, 0, name, rows=file.rows)
            for name, file in found.files.items()
            if self._holds(name, file.rows)
        ]
        if self.partition and not files:
            folders = "/".join(f"{column}={value}" for column, value in self.partition)
            raise EquitokError(f"The Delta table {self.path} has no live rows in {folders}. Check the partition.")
        for file in files[:1]:
            wanted_columns(file, request, self.path)
        return files, {"table": found.id, "version": found.version}

    def _holds(self, name: str, rows: LiveRows) -> bool:
        """A folder may spell a value, such as a time, otherwise than Arrow does, so either spelling counts."""
        folders = set(map(unquote, name.split("/")))
        return all(pair in rows.partition or f"{pair[0]}={pair[1]}" in folders for pair in self.partition)


def find_table(path: str) -> Table | None:
    """Returns the table that `path` names, or the partition of a table if it ends in folders such as lang=en."""
    table = Table(path.rstrip("/"))
    while not is_table(table.path):
        if not (found := re.fullmatch(r"(.+)/([^/=*?\[]+)=([^/*?\[]*)", table.path)):
            return None
        value = None if found[3] == "__HIVE_DEFAULT_PARTITION__" else unquote(found[3])
        table = Table(found[1], ((unquote(found[2]), value), *table.partition))
    return table


def field_names(fields: Sequence[dict[str, Any]]) -> list[str]:
    """Takes the fields of a schema in Spark's JSON, and returns what `fields.column_names` does for Arrow's."""
    kinds = {field["name"]: field["type"] for field in fields if isinstance(field["type"], dict)}
    nested = [f"{outer}.{name}" for outer, kind in kinds.items() for name in field_names(kind.get("fields", ()))]
    maps = [f"{outer}.{ANY_KEY}" for outer, kind in kinds.items() if kind.get("keyType") == "string"]
    return [*(field["name"] for field in fields), *nested, *maps]


def wanted_columns(file: File, request: Request, name: str) -> list[str]:
    """Returns the columns to read from a table's file. Raises EquitokError, naming `name`, if a field is missing."""
    assert file.rows is not None
    fields = find_fields(field_names(file.rows.columns), request, name)
    return fields.columns([column["name"] for column in file.rows.columns])


def read_table_file(stream: IO[bytes], file: File, request: Request) -> Iterator[pa.RecordBatch]:
    """Returns the RECORDS of the live rows of a table's file, or of its `part`."""
    assert file.rows is not None
    rows, names = file.rows, field_names(file.rows.columns)
    records = (
        records
        for start, batch in rows.read(stream, wanted_columns(file, request, file.path), file.part)
        for records in batch_records([batch], request, file.path, None if rows.deleted else start, names)
    )
    return noting_blanks(records, file.path, request)
