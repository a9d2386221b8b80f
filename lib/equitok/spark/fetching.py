"""The route for what only Spark can reach: a DataFrame, or files that only Hadoop can open, come in as a DataFrame.

Files come whole where they are small, so that the usual code parses them. Large ones come as lines or as rows.
"""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from equitok.core.errors import EquitokError
from equitok.reading import Source
from equitok.reading.delta import field_names, wanted_columns
from equitok.reading.detection import detect, table_format
from equitok.reading.fields import column_names, find_fields, folder_language
from equitok.reading.layouts import Layout
from equitok.reading.listing import File
from equitok.reading.names import COMPRESSED, named_format
from equitok.reading.records import Origin, Request, Spans, with_note
from equitok.reading.splitting import SPLIT_BYTES, joined, read_listed, task_request
from equitok.reading.tables import batch_records
from equitok.spark.exchange import Feed
from equitok.spark.failures import SPARK_ERRORS
from equitok.spark.listing import binary_files, literal
from equitok.spark.scheduling import task_count
from equitok.storage.files import TRANSFERS
from equitok.storage.locations import Uri, as_location, spark_name
from equitok.storage.parquet import open_parquet
from equitok.storage.streams import HEAD_BYTES, Text, open_binary
from equitok.text.batches import Batches

WHOLE_FILE_BYTES = SPLIT_BYTES
"""Files of up to this size are fetched whole."""

_LARGEST_VALUE = 2**31 - 1024
_BATCH_BYTES = 128 << 20
_HEAD_LINES = 50
_MAGIC = {".gz": b"\x1f\x8b", ".bz2": b"BZh", ".zst": b"\x28\xb5\x2f\xfd"}
"""The compressed files that Spark reads by line. It goes by their names, and knows .zst from version 4.1."""

_Columns = tuple[pa.Schema, tuple[str, ...]]
"""The columns to read from a Parquet file, and the names of all its fields."""


def _column(name: str) -> Column:
    """Returns the column of just this name, whatever dots or backticks it holds."""
    return sql.col(f"`{name.replace('`', '``')}`").alias(name)


def _wanted(source: Source) -> tuple[DataFrame, list[str]]:
    """Returns the columns of a DataFrame that its records need, and the names of all its fields."""
    names = field_names(source.frame.schema.jsonValue()["fields"])
    columns = find_fields(names, source.request, source.path).columns(source.frame.columns)
    return source.frame.select(*map(_column, columns)), names


def frame_feed(source: Source) -> Feed:
    """Returns the RECORDS of a DataFrame."""
    frame, names = _wanted(source)
    return Feed(frame, partial(batch_records, request=task_request(source), file=source.path, row=None, names=names))


def frame_fingerprint(source: Source) -> dict[str, Any]:
    """Returns JSON that changes when the records of a DataFrame do. That takes a pass over it."""
    frame, _ = _wanted(source)
    columns = [  # Spark hashes no map
        sql.to_json(_column(name)) if "map<" in kind else _column(name) for name, kind in frame.dtypes
    ]
    rows, digest = frame.agg(sql.count("*"), sql.sum(sql.xxhash64(*columns).cast("decimal(38, 0)"))).collect()[0]
    return {"path": source.path, "rows": rows, "hash": str(digest)}


def whole_files(session: SparkSession, sizes: Mapping[str, int], read: Callable[[str, IO[bytes]], Batches]) -> Feed:
    """Returns the batches that `read` makes of each file's name and content. `sizes` are by those names."""
    frame = binary_files(session, _globs(list(sizes))).select("content", "_metadata.file_path")
    # Spark makes a task of every 32 files, however small. Fewer are faster, but Spark 3.5 sends a task's files at once.
    least = len(sizes) * max(sizes.values()) // _BATCH_BYTES
    frame = frame.coalesce(max(least, task_count(session, sum(sizes.values()))))
    return Feed(frame, partial(_read_whole, _by_path(list(sizes)), read), max(sizes.values()))


def file_feeds(session: SparkSession, source: Source) -> tuple[list[Feed], list[File]]:
    """Returns the RECORDS of the files that Spark's readers can fetch, and the other files."""
    request, groups = task_request(source), defaultdict[Any, dict[str, File]](dict)
    others = []
    with ThreadPoolExecutor(TRANSFERS) as pool:
        for file, shape in zip(source.files, pool.map(partial(_shape, session, request), source.files), strict=True):
            if shape is None:
                others.append(file)
            else:
                groups[shape][file.path] = file
    feeds = []
    for shape, files in groups.items():
        paths, reader = _by_path(list(files)), session.read.option("recursiveFileLookup", True)
        if shape == "whole":
            sizes = {path: file.size for path, file in files.items()}
            feeds.append(whole_files(session, sizes, partial(_parse_file, files, request)))
        elif isinstance(shape, Layout):
            lines = reader.text(_globs(list(files))).select(sql.col("value").cast("binary"), "_metadata.file_path")
            packed = max((file.size for file in files.values() if file.path.endswith((".gz", ".zst"))), default=0)
            feeds.append(Feed(lines, partial(_parse_lines, paths, shape, request), packed))
        else:
            rows = reader.schema(from_arrow_schema(shape[0])).parquet(*_globs(list(files)))
            rows = rows.select("*", sql.col("_metadata.row_index").alias("_row"), "_metadata.file_path")
            feeds.append(Feed(rows, partial(_parse_rows, paths, files, shape[1], request)))
    return feeds, others


def _globs(paths: Sequence[str]) -> list[str]:
    return [literal(spark_name(path)) for path in paths]


def _shape(session: SparkSession, request: Request, file: File) -> str | Layout | _Columns | None:
    """Returns how Spark is to fetch a file: "whole", by lines of a layout, by columns, or None if it cannot."""
    location = as_location(file.path)
    if file.part is not None or location.name.startswith(("_", ".")):
        return None
    shape: str | Layout | _Columns | None = None
    if file.size > WHOLE_FILE_BYTES and isinstance(location, Uri) and not location.driver().shows_all:
        shape = _shape_through_spark(session, request, file)
    elif file.size > WHOLE_FILE_BYTES:
        with open_binary(location, file.size) as stream:
            magic = _MAGIC.get(location.suffix) if location.suffix != ".zst" or session.version >= "4.1" else None
            is_known = magic is not None and stream.read(len(magic)) == magic
            stream.seek(0)
            text = Text(stream, request.settings.encoding_of(request.lang))
            is_plain = not text.is_compressed and location.suffix not in COMPRESSED
            if table_format(text.raw_head, file.path, request) == "parquet":
                shape = _parquet_columns(stream, request, file) if is_plain else None
            elif is_plain or is_known:
                shape = _line_layout(text, request, file)
    return shape or ("whole" if file.size <= _LARGEST_VALUE else None)


def _line_layout(text: Text, request: Request, file: File) -> Layout | None:
    if text.encoding != "utf-8" or table_format(text.raw_head, file.path, request):
        return None
    return layout if (layout := detect(text, file.path, request)).is_splittable else None


def _parquet_columns(stream: IO[bytes], request: Request, file: File) -> _Columns | None:
    """Spark is told of the needed fields only, since it refuses some types that others may have."""
    schema = open_parquet(stream).schema_arrow
    if file.rows is None:
        names = column_names(schema)
        fields = find_fields(names, request, file.path)
        wanted = [*fields.names, *filter(None, [fields.tools])]
    else:
        names, wanted = field_names(file.rows.columns), file.rows.stored_names(wanted_columns(file, request, file.path))
    kept = _only(list(schema), wanted)
    is_readable = kept and not any(pa.types.is_null(field.type) for field in kept)
    return (pa.schema(kept), tuple(names)) if is_readable else None


def _only(fields: list[pa.Field], names: list[str]) -> list[pa.Field]:
    """Returns the fields that have these dotted names, and the structs that lead to them."""
    kept = []
    for field in fields:
        inner = [name.removeprefix(f"{field.name}.") for name in names if name.startswith(f"{field.name}.")]
        if field.name in names:
            kept.append(pa.field(field.name, field.type))
        elif inner and pa.types.is_struct(field.type):
            kept.append(pa.field(field.name, pa.struct(_only(list(field.type), inner))))
    return kept


def _shape_through_spark(session: SparkSession, request: Request, file: File) -> Layout | _Columns | None:
    """As `_shape`, for a Spark Connect client that cannot open the file."""
    settings = request.settings
    if file.rows is not None or "." in settings.text_field:
        return None
    if named_format(file.path, request) == "parquet":
        has_language = request.lang or folder_language(file.path, request) is not None
        names = (settings.text_field,) if has_language else (settings.text_field, settings.lang_field)
        return (pa.schema((name, pa.string()) for name in names), names) if file.path.endswith(".parquet") else None
    with suppress(EquitokError, *SPARK_ERRORS):
        starts = session.read.text(_globs([file.path])).select(
            sql.substring(sql.col("value").cast("binary"), 1, HEAD_BYTES)
        )
        head = b"\n".join(bytes(row[0]) for row in starts.limit(_HEAD_LINES).collect())
        text = Text(io.BytesIO(head), settings.encoding_of(request.lang))
        # Hadoop's LZ4 is another format than the usual one, in which it finds no lines and no error.
        return _line_layout(text, request, file) if head.strip() and not text.is_compressed else None
    return None


def _path_of(uri: str) -> str:
    """Spark may spell the scheme and the authority otherwise than the user did, so files are matched without them."""
    return str(getattr(as_location(uri), "path", uri))


def _by_path(names: Sequence[str]) -> dict[str, str]:
    return {_path_of(name): name for name in names}


def _by_file(paths: Mapping[str, str], batches: Batches) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Cuts batches where their last column, Spark's URI of the file, changes. Yields the file's name and the rest."""
    import pyarrow.compute as pc

    for batch in batches:
        runs, start = pc.run_end_encode(batch.columns[-1]), 0
        for uri, end in zip(runs.values.to_pylist(), runs.run_ends.to_pylist(), strict=True):
            name = paths.get(unquote(_path_of(uri))) or paths[_path_of(uri)]
            yield name, batch.slice(start, end - start).select(list(range(batch.num_columns - 1)))
            start = end


def _read_whole(paths: Mapping[str, str], read: Callable[[str, IO[bytes]], Batches], batches: Batches) -> Batches:
    contents = ((name, batch.column(0)[0].as_buffer()) for name, batch in _by_file(paths, batches))
    return joined(batch for name, content in contents for batch in read(name, io.BytesIO(content)))


def _parse_file(files: Mapping[str, File], request: Request, name: str, stream: IO[bytes]) -> Batches:
    return read_listed(stream, files[name], request)


def _parse_lines(paths: Mapping[str, str], layout: Layout, request: Request, batches: Batches) -> Batches:
    for name, batch in _by_file(paths, batches):
        lines = Spans.of(batch.column(0))
        # Spark does not tell a line's number, so a reject names only its file.
        records = layout.parse(lines, Origin(name, lambda _, name=name: name, lines.raw), request)  # type: ignore[misc]
        yield with_note(records, layout.note) if layout.note else records


def _parse_rows(
    paths: Mapping[str, str], files: Mapping[str, File], names: Sequence[str], request: Request, batches: Batches
) -> Batches:
    for name, batch in _by_file(paths, batches):
        file, numbers = files[name], batch["_row"].to_numpy()
        if file.rows is None:
            yield from batch_records([batch], request, name, int(numbers[0]), names)
        else:
            live = file.rows.view(batch, wanted_columns(file, request, name), numbers)
            yield from batch_records([live], request, name, None, names)
