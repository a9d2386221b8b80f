"""Reads one file of any format, or the part of it that belongs to a range of its bytes."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import IO

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.reading import tables
from equitok.reading.blocks import blocks
from equitok.reading.counts import without_total
from equitok.reading.detection import detect, table_format
from equitok.reading.jsonl import Json
from equitok.reading.layouts import Layout
from equitok.reading.names import COMPRESSED, named_format
from equitok.reading.records import BLANK, UNDECODABLE, Request, Spans, with_note
from equitok.reading.rows import Rows
from equitok.reading.source_code import has_source_name
from equitok.storage.streams import HEAD_BYTES, Text


def may_split(file: str, request: Request) -> bool:
    """Whether it is worth dividing a file into byte ranges, as far as its name and the settings tell."""
    named = named_format(file, request)
    if file.lower().endswith(tuple(COMPRESSED)):
        return False
    if named in (None, "text"):
        is_source = request.settings.is_code(request.lang) or (named is None and has_source_name(file))
        return request.settings.document == "line" and not is_source
    return named in ("parquet", "jsonl", "json")


def read_file(stream: IO[bytes], file: str, request: Request, part: range | None = None) -> Iterator[pa.RecordBatch]:
    """Returns the RECORDS of a file, or of one `part` of its bytes.

    Parts that together cover the file give each record once, in order. A part has the lines that start in it, or its
    share of the row groups. If the file cannot be divided, the part that starts at byte 0 has all of it.
    """
    if part is not None and part.start and file.lower().endswith(".parquet"):  # saves a request for the first bytes
        yield from noting_blanks(tables.read_parquet(stream, request, file, part), file, request)
        return
    text = Text(stream, request.settings.encoding_of(request.lang))
    is_first = part is None or (part.start == 0 and len(part) > 0)
    if table := table_format(text.raw_head, file, request):
        if table == "parquet" and not text.is_compressed:
            yield from noting_blanks(tables.read_parquet(stream, request, file, part), file, request)
        elif is_first:
            stream = io.BytesIO(text.bytes.read()) if text.is_compressed else stream
            stream.seek(0)
            read = tables.read_parquet if table == "parquet" else tables.read_arrow
            yield from noting_blanks(read(stream, request, file), file, request)
        return
    layout = detect(text, file, request)
    if part is not None and layout.is_splittable and text.is_plain_utf8:
        lines = _Lines(text.bytes, part)
        batches = (
            layout.parse(*block, request) for block in blocks(lines.readinto, "lines", file, request, lines.start)
        )
        yield from _with_notes(batches, layout, file, request)
    elif is_first:
        yield from _with_notes(layout.read(text, file, request), layout, file, request)


def probe(stream: IO[bytes], file: str, request: Request) -> tuple[tuple[str, ...], bool]:
    """Returns the notes on a file's start, and whether it holds word counts.

    Raises EquitokError if a wrong setting would reject all its records.
    """
    strict = request.settings.model_copy(update={"invalid_utf8": "reject"})
    batch = next(read_file(stream, file, replace(request, settings=strict)), None)
    if batch is None:
        return (), False
    if batch["text"].null_count:
        _refuse_mistakes(batch, file, request)
    return tuple(filter(None, batch["note"][:1].to_pylist())), any(batch["is_word"][:1].to_pylist())


def _refuse_mistakes(batch: pa.RecordBatch, file: str, request: Request) -> None:
    settings = request.settings
    good = [text for text in batch["text"].to_pylist() if text]
    reasons = batch["reason"].drop_null().to_pylist()
    if not good and all(reason.startswith("no field") for reason in reasons):
        setting = "lang_field" if reasons[0].startswith(f"no field {settings.lang_field!r}") else "text_field"
        raise EquitokError(f"{file} has {reasons[0]}. Use --set {setting}=NAME.")
    undecodable = reasons.count(UNDECODABLE)
    if undecodable > len(good) and all(map(str.isascii, good)) and settings.encoding_of(request.lang) == "utf-8":
        raise EquitokError(
            f"{file} is not UTF-8. Name its encoding, as in --set encoding=cp1256 (Arabic) or cp1252 (Western)."
        )


def unit_count(stream: IO[bytes], file: str, request: Request) -> int:
    """Returns how many pieces a file can be cut into: its row groups, 1 if it cannot be cut, or 0 for lines."""
    text = Text(stream, request.settings.encoding_of(request.lang))
    table = table_format(text.raw_head, file, request)
    if table == "parquet" and not text.is_compressed:
        return max(1, tables.row_groups(stream, file))
    return 0 if not table and text.is_plain_utf8 and detect(text, file, request).is_splittable else 1


def _with_notes(
    batches: Iterator[pa.RecordBatch], layout: Layout, file: str, request: Request
) -> Iterator[pa.RecordBatch]:
    """Adds the notes on how a text file was read, and leaves out the total of a list of word counts."""
    if isinstance(layout, Json | Rows):
        batches = noting_blanks(batches, file, request)
    if (first := next(batches, None)) is not None:
        batches = chain([with_note(first, layout.note) if layout.note else first], batches)
        may_have_total = first["is_word"][0].as_py() and not isinstance(layout, Json)
        yield from without_total(batches, file, named_format(file, request)) if may_have_total else batches


def noting_blanks(batches: Iterator[pa.RecordBatch], file: str, request: Request) -> Iterator[pa.RecordBatch]:
    """Returns the batches, with a warning in the last one if the text field is blank in every record."""
    last, has_rows = None, False
    for batch in batches:
        yield from [] if last is None else [last]
        bounds = Spans.of(batch["text"]).bounds
        if batch["text"].null_count or bounds[0, 0] < bounds[-1, 1]:
            yield from chain([batch], batches)
            return
        last, has_rows = batch, has_rows or batch["weight"].to_numpy().any()
    if last is not None:
        note = f"the field {request.settings.text_field!r} {BLANK}. If another has the text, use --set text_field=NAME."
        yield with_note(last, f"warning: {file}: {note}") if has_rows else last


class _Lines:
    """The lines of a file that start within a range of its bytes."""

    def __init__(self, stream: io.BufferedReader, part: range) -> None:
        self._stream = stream
        self.start = self._line_start(part.start, part.stop)
        self._left = self._line_start(part.stop) - self.start if self.start < part.stop else 0
        stream.seek(self.start)

    def readinto(self, buffer: memoryview) -> int:
        count = self._stream.readinto(buffer[: self._left])
        self._left -= count
        return count

    def _line_start(self, offset: int, limit: float = float("inf")) -> int:
        """Returns where the first line at or after `offset` starts. The search gives up past `limit`."""
        while 0 < offset < limit:
            self._stream.seek(offset - 1)
            data = self._stream.read(HEAD_BYTES)
            if found := re.search(rb"\n|\r(?=[^\n])", data):
                return offset - 1 + found.end()
            offset += len(data) - 1
            if len(data) < HEAD_BYTES:
                break
        return offset
