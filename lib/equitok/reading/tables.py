"""Formats that are columns already: Parquet, Arrow, and what Python hands over."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.reading.blocks import BLOCK_BYTES
from equitok.reading.chats import read_chat, without_nulls
from equitok.reading.fields import Fields, column_names, find_fields, holder
from equitok.reading.records import RAW_BYTES, Origin, Request
from equitok.storage.files import naming_path
from equitok.storage.parquet import batches_in, open_parquet
from equitok.storage.streams import damaged

_TEXT_TYPES = ("string", "large_string", "string_view", "binary", "large_binary", "binary_view")
_SPOOL_ROWS = 1024


def _field(batch: pa.RecordBatch, name: str) -> pa.Array:
    """Returns a column, a field inside a struct or a key of a map. The field is null wherever what holds it is."""
    column = holder(name, batch.schema.names)
    array = batch.column(column)
    if not (rest := name[len(column) + 1 :]):
        return array
    if pa.types.is_map(array.type):
        import pyarrow.compute as pc

        return pc.map_lookup(array, pa.scalar(rest).cast(array.type.key_type), "last")
    return _field(pa.record_batch(array.flatten(), [field.name for field in array.type]), rest)


def _is_list_of_structs(kind: pa.DataType) -> bool:
    return type(kind) in (pa.ListType, pa.LargeListType) and isinstance(kind.value_type, pa.StructType)


def _table_records(
    batch: pa.RecordBatch, fields: Fields, request: Request, file: str, first_row: int | None
) -> pa.RecordBatch:
    def column(name: str) -> pa.Array:
        array = _field(batch, name)
        if name == fields.text and (fields.is_chat or _is_list_of_structs(array.type)):
            tools = _field(batch, fields.tools).to_pylist() if fields.tools else [None] * len(array)
            chats = enumerate(zip(without_nulls(array.to_pylist()), without_nulls(tools), strict=True))
            return pa.array([read_chat(*chat, row, origin, request) for row, chat in chats], pa.large_binary())
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        if str(array.type) not in _TEXT_TYPES:
            if not pa.types.is_null(array.type) and (name == fields.text or pa.types.is_nested(array.type)):
                raise EquitokError(f"{name!r} in {file} holds {array.type}, not text. Use --set text_field=NAME.")
            array = array.cast(pa.large_string())
        if array.null_count:
            origin.reject(array.is_null().to_numpy(zero_copy_only=False), f"{name!r} is null")
        return array.cast(pa.large_binary())

    def raw(row: int) -> bytes:
        value = _field(batch, fields.text).slice(row, 1)
        if pa.types.is_nested(value.type):
            return str(value[0].as_py()).encode()[:RAW_BYTES]
        return bytes(value.cast(pa.large_binary())[0].as_py() or b"")[:RAW_BYTES]

    origin = Origin(file, lambda row: file if first_row is None else f"{file}, row {first_row + row + 1}", raw)
    return fields.records(column, origin, request)


def batch_records(
    batches: Iterable[pa.RecordBatch], request: Request, file: str, row: int | None = 0, names: Sequence[str] = ()
) -> Iterator[pa.RecordBatch]:
    """Turns batches of any size into RECORDS of a few megabytes.

    `row` is the number of the first row, if that is known. If the batches hold only some columns of a table, `names`
    are the `column_names` of the whole table.
    """
    for batch in batches:
        fields = find_fields(names or column_names(batch.schema), request, file)
        batch = batch.select([name for name in fields.columns(batch.schema.names) if name in batch.schema.names])
        step = max(1, len(batch) * 2 * BLOCK_BYTES // max(batch.nbytes, 1))
        for start in range(0, len(batch), step):
            yield _table_records(batch.slice(start, step), fields, request, file, None if row is None else row + start)
        row = None if row is None else row + len(batch)


@contextmanager
def _naming_damage(file: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise damaged(file, error) from error


def row_groups(stream: IO[bytes], file: str) -> int:
    """Returns the number of row groups in a Parquet file."""
    with _naming_damage(file):
        return int(open_parquet(stream).num_row_groups)


def read_parquet(stream: IO[bytes], request: Request, file: str, part: range | None = None) -> Iterator[pa.RecordBatch]:
    """Returns the RECORDS of a Parquet file, or of a `part` of its bytes. No column is read that they do not need."""
    with _naming_damage(file):
        size, parquet = stream.seek(0, os.SEEK_END), open_parquet(stream)
        fields = find_fields(names := column_names(parquet.schema_arrow), request, file)
        for row, batch in batches_in(parquet, fields.columns(names), size, part):
            yield from batch_records([batch], request, file, row, names)


def read_arrow(stream: IO[bytes], request: Request, file: str) -> Iterator[pa.RecordBatch]:
    """Returns the RECORDS of an Arrow stream or file. A file is a stream between a magic word and an index."""
    stream.seek(8 if stream.read(6) == b"ARROW1" else 0)
    with _naming_damage(file):
        yield from batch_records(pa.ipc.open_stream(stream), request, file)


def count_batch(counts: Iterable[tuple[str, object]]) -> pa.RecordBatch:
    """Returns pairs of a word and its count as the columns `word` and `count`."""
    pairs = list(counts)
    words = pa.array([_encoded(word) for word, _ in pairs], pa.large_binary())
    return pa.RecordBatch.from_pydict(
        {"word": words, "count": pa.array([str(count) for _, count in pairs], pa.string())}
    )


def spool(documents: Iterable[Any], path: Path, text_field: str) -> None:
    """Writes documents, or a mapping from word to count, to an Arrow file. Training reads its input several times."""
    counted = isinstance(documents, Mapping)
    items: Iterator[Any] = iter(documents.items() if isinstance(documents, Mapping) else documents)

    def batch(rows: list[Any]) -> pa.RecordBatch:
        if counted:
            return count_batch(rows)
        return pa.RecordBatch.from_pydict({text_field: pa.array(map(_encoded, rows), pa.large_binary())})

    path.parent.mkdir(parents=True, exist_ok=True)
    with naming_path(path), path.open("wb") as file, pa.ipc.new_stream(file, batch([]).schema) as writer:
        while rows := list(islice(items, _SPOOL_ROWS)):
            writer.write(batch(rows))


def _encoded(text: object) -> bytes | None:
    if isinstance(text, str):
        return text.encode(errors="surrogatepass")
    if text is None or isinstance(text, bytes):
        return text
    raise EquitokError(f"A document must be a str, not {type(text).__name__}. Pass each document's text alone.")
