"""The route for what only Spark can reach: a DataFrame, or files that only Hadoop can open, come in as a DataFrame.

Files come whole where they are small, so that the usual code parses them. Large ones come as lines or as rows.
"""

from __future__ import annotations

import io
import pickle
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from equitok.core.errors import EquitokError
from equitok.reading import Source
from equitok.reading.delta import field_names, wanted_columns
from equitok.reading.detection import INSPECTED_LINES, detect, table_format
from equitok.reading.fields import column_names, find_fields, folder_language
from equitok.reading.layouts import Layout
from equitok.reading.listing import File
from equitok.reading.names import COMPRESSED, named_format
from equitok.reading.records import Origin, Request, Spans, with_note
from equitok.reading.splitting import SPLIT_BYTES, joined, read_listed, task_request
from equitok.reading.tables import batch_records
from equitok.spark.exchange import Feed
from equitok.spark.listing import binary_files, literal
from equitok.spark.scheduling import task_count
from equitok.storage.drivers import TRANSFERS
from equitok.storage.locations import as_location, spark_name
from equitok.storage.parquet import open_parquet
from equitok.storage.streams import HEAD_BYTES, Text, naming_failures, open_binary
from equitok.text.batches import Batches

WHOLE_FILE_BYTES = SPLIT_BYTES
"""Files of up to this size are fetched whole."""

_LARGEST_VALUE = 2**31 - 1024
_BATCH_BYTES = 128 << 20

_Columns = tuple[pa.Schema, tuple[str, ...]]
"""The columns to read from a Parquet file, and the names of all its fields."""
_Shapes = dict[str, Layout | _Columns | None]
"""By a file's path, how Spark can fetch it in pieces: by the lines of a layout, by columns, or not at all."""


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
    frame = frame.coalesce(whole_file_tasks(session, list(sizes.values())))
    return Feed(frame, partial(_read_whole, _by_path(list(sizes)), read), max(sizes.values()))


def whole_file_tasks(session: SparkSession, sizes: Sequence[int]) -> int:
    """Returns how many tasks should share files of these sizes.

    Spark makes a task of every 32 files, however small. Fewer are faster, but Spark 3.5 sends a task's files at once.
    """
    return max(len(sizes) * max(sizes) // _BATCH_BYTES, task_count(session, sum(sizes)))


def comes_whole(file: File) -> bool:
    """Whether Spark fetches the file as one value, whatever it holds."""
    return _is_visible(file) and file.size <= WHOLE_FILE_BYTES


def file_feeds(session: SparkSession, source: Source) -> tuple[list[Feed], list[File]]:
    """Returns the RECORDS of the files that Spark's readers can fetch, and the other files."""
    request, groups = task_request(source), defaultdict[Any, dict[str, File]](dict)
    large = [file for file in source.files if _is_visible(file) and file.size > WHOLE_FILE_BYTES]
    shapes = (_shapes if source.shows_all else _shapes_through_spark)(session, request, large)
    feeds, others = [], []
    for file in source.files:
        if _is_visible(file) and (shapes.get(file.path) or file.size <= _LARGEST_VALUE):
            groups[shapes.get(file.path) or "whole"][file.path] = file
        else:
            others.append(file)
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


def _is_visible(file: File) -> bool:
    """Whether Spark's readers can fetch the file. They hide some names, and cannot read a chosen part of a file."""
    return file.part is None and not as_location(file.path).name.startswith(("_", "."))


def _magics(session: SparkSession) -> dict[str, bytes]:
    """Returns how each kind of file starts that Spark reads by line. Spark goes by the extension."""
    zstd = {".zst": b"\x28\xb5\x2f\xfd"} if session.version >= "4.1" else {}
    return {".gz": b"\x1f\x8b", ".bz2": b"BZh", **zstd}


def _shapes(session: SparkSession, request: Request, files: Sequence[File]) -> _Shapes:
    """Opens the files, several at once, to see how Spark can divide them."""
    with ThreadPoolExecutor(TRANSFERS) as pool:
        shapes = pool.map(partial(_shape, _magics(session), request), files)
        return {file.path: shape for file, shape in zip(files, shapes, strict=True)}


def _shape(magics: Mapping[str, bytes], request: Request, file: File) -> Layout | _Columns | None:
    suffix = as_location(file.path).suffix
    with open_binary(file.path, file.size) as stream:
        is_known = suffix in magics and stream.read(4).startswith(magics[suffix])
        stream.seek(0)
        text = Text(stream, request.settings.encoding_of(request.lang))
        is_plain = not text.is_compressed and suffix not in COMPRESSED
        if table_format(text.raw_head, file.path, request) == "parquet":
            return _parquet_columns(stream, request, file) if is_plain else None
        return _line_layout(text, request, file) if is_plain or is_known else None


def _line_layout(text: Text, request: Request, file: File) -> Layout | None:
    if text.encoding != "utf-8" or table_format(text.raw_head, file.path, request):
        return None
    return layout if (layout := detect(text, file.path, request)).is_splittable else None


def _parquet_columns(stream: IO[bytes], request: Request, file: File) -> _Columns | None:
    """Spark is told of the needed fields only, since it refuses some types that others may have."""
    parquet = open_parquet(stream)
    schema, groups = parquet.schema_arrow, map(parquet.metadata.row_group, range(min(1, parquet.num_row_groups)))
    codecs = {group.column(number).compression for group in groups for number in range(group.num_columns)}
    if file.rows is None:
        names = column_names(schema)
        wanted = find_fields(names, request, file.path).columns(names)
    else:
        names, wanted = field_names(file.rows.columns), file.rows.stored_names(wanted_columns(file, request, file.path))
    kept = _only(list(schema), wanted)
    twins = Counter(name.lower() for name in schema.names)
    is_readable = kept and codecs.isdisjoint(("BROTLI", "LZO"))
    for field in kept:  # Spark ignores a name's case, takes a dot for nesting, and lacks some of Parquet's types
        lacks_type = re.search(r"(^|: )(null|uint\d+)\b", str(field.type))
        is_readable = is_readable and not (twins[field.name.lower()] > 1 or "." in field.name or lacks_type)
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


def _shapes_through_spark(session: SparkSession, request: Request, files: Sequence[File]) -> _Shapes:
    """As `_shapes`, for a Spark Connect client that cannot open the files. One job reads all their first lines."""
    settings, unknown = request.settings, COMPRESSED - _magics(session).keys()
    shapes: _Shapes = {}
    texts: dict[str, File] = {}
    for file in (file for file in files if file.rows is None):
        if named_format(file.path, request) != "parquet":
            if as_location(file.path).suffix not in unknown:
                texts[file.path] = file
        elif file.path.endswith(".parquet") and "." not in settings.text_field:
            has_language = request.lang or folder_language(file.path, request) is not None
            names = (settings.text_field,) if has_language else (settings.text_field, settings.lang_field)
            shapes[file.path] = pa.schema((name, pa.string()) for name in names), names
    if texts:
        # Spark 4.2 runs a union of single partitions as one task, so a blank frame of two partitions joins them.
        blank = session.range(2, numPartitions=2).select(sql.lit(b""), sql.lit(""))
        heads = _union([*(_head(session, path) for path in texts), blank])
        found = heads.mapInArrow(partial(_head_layouts, texts, request), "path string, layout binary").collect()
        shapes |= {path: pickle.loads(layout) for path, layout in found}
    return shapes


def _head(session: SparkSession, path: str) -> DataFrame:
    """Returns a file's first lines. A limit on one partition needs no shuffle, and so no job of its own."""
    lines = session.read.option("ignoreCorruptFiles", True).text(_globs([path])).coalesce(1).limit(INSPECTED_LINES)
    starts = sql.substring(sql.col("value").cast("binary"), 1, HEAD_BYTES)
    return lines.select(starts.alias("line"), sql.lit(path).alias("path"))


def _union(frames: Sequence[DataFrame]) -> DataFrame:
    """Joins the frames by halves, because Spark Connect refuses a plan that is nested deeply."""
    half = len(frames) // 2
    return _union(frames[:half]).union(_union(frames[half:])) if half else frames[0]


def _head_layouts(files: Mapping[str, File], request: Request, batches: Batches) -> Batches:
    """A task from the rows of `_head` to the path and the pickled layout of each file that can be read by line."""
    rows = (row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns), strict=True))
    for path, lines in groupby(rows, itemgetter(1)):
        head = b"\n".join(line for line, _ in lines)
        # A file that is compressed under another name breaks off here. It is fetched whole, as is any that fails.
        with suppress(EquitokError), naming_failures(path):
            text = Text(io.BytesIO(head), request.settings.encoding_of(request.lang))
            if head.strip() and not text.is_compressed:
                layout = pickle.dumps(_line_layout(text, request, files[path]))
                yield pa.record_batch([[path], [layout]], ["path", "layout"])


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
