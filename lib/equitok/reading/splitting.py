"""Divides input into splits: pieces that threads or executors read on their own."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import IO, TYPE_CHECKING, Protocol

import pyarrow as pa

from equitok.core.arrow import concat_batches
from equitok.core.errors import EquitokError
from equitok.reading import delta, tables
from equitok.reading.blocks import BLOCK_BYTES, blocks
from equitok.reading.counts import without_total
from equitok.reading.detection import detect, table_format
from equitok.reading.jsonl import Json
from equitok.reading.listing import File
from equitok.reading.records import BLANK, Request, Spans, with_note
from equitok.reading.rows import Rows
from equitok.settings.reading import ReadingSettings
from equitok.storage.streams import HEAD_BYTES, Text, open_binary

if TYPE_CHECKING:
    from equitok.reading.sources import Source
    from equitok.settings import Settings

SPLIT_BYTES = 64 << 20
_OPENING_BYTES = 1 << 16
"""Opening a file costs about as much as reading this."""


class Split(Protocol):
    """A part of the input. It pickles, and gives its RECORDS wherever its files can be opened."""

    @property
    def size(self) -> int:
        """In bytes as stored."""

    def read(self) -> Iterator[pa.RecordBatch]: ...


@dataclass(frozen=True)
class FileSplit:
    request: Request
    path: str
    size: int
    part: range | None = None
    """The row groups to read, or the bytes in which the lines to read start. None for the whole file."""

    def read(self) -> Iterator[pa.RecordBatch]:
        with open_binary(self.path) as stream:
            yield from read_file(stream, self.path, self.request, self.part)


@dataclass(frozen=True)
class DeltaSplit:
    request: Request
    table: delta.Table
    size: int = SPLIT_BYTES

    def read(self) -> Iterator[pa.RecordBatch]:
        return _noting_blanks(self.table.read(self.request), self.table.path, self.request)


@dataclass(frozen=True)
class Bundle:
    """Small files, read one after another into batches of the usual size."""

    members: tuple[Split, ...]

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)

    def read(self) -> Iterator[pa.RecordBatch]:
        return joined(batch for member in self.members for batch in member.read())


def joined(batches: Iterator[pa.RecordBatch], least_bytes: int = BLOCK_BYTES) -> Iterator[pa.RecordBatch]:
    """Returns the batches, with small ones in a row made one."""
    held, size = [], 0
    for batch in chain(batches, [None]):
        if batch is not None:
            held.append(batch)
            size += batch.nbytes
        if held and (batch is None or size >= least_bytes):
            yield concat_batches(held)
            held, size = [], 0


def read_file(stream: IO[bytes], file: str, request: Request, part: range | None = None) -> Iterator[pa.RecordBatch]:
    """Returns the RECORDS of a file in any format, or of a `FileSplit.part` of it."""
    text = Text(stream, request.settings.encoding_of(request.lang))
    if table := table_format(text.raw_head, file, request):
        stream = io.BytesIO(text.bytes.read()) if text.is_compressed else stream
        stream.seek(0)
        if table == "parquet":
            yield from _noting_blanks(tables.read_parquet(stream, request, file, part), file, request)
        else:
            yield from _noting_blanks(tables.read_arrow(stream, request, file), file, request)
        return
    layout = detect(text, file, request)
    if part is None:
        batches = layout.read(text, file, request)
    else:
        lines = _Lines(text.bytes, part)
        batches = (
            layout.parse(*block, request) for block in blocks(lines.readinto, "lines", file, request, lines.start)
        )
    if isinstance(layout, Json | Rows):
        batches = _noting_blanks(batches, file, request)
    if (first := next(batches, None)) is not None:
        batches = chain([with_note(first, layout.note) if layout.note else first], batches)
        has_total = first["is_word"][0].as_py() and not isinstance(layout, Json)
        yield from without_total(batches, file) if has_total else batches


def _noting_blanks(batches: Iterator[pa.RecordBatch], file: str, request: Request) -> Iterator[pa.RecordBatch]:
    """Adds a note if the records have a text field, and it is blank in all of them."""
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
        """Returns the first at or after `offset`. The search gives up past `limit`."""
        while 0 < offset < limit:
            self._stream.seek(offset - 1)
            data = self._stream.read(HEAD_BYTES)
            if found := re.search(rb"\n|\r(?=[^\n])", data):
                return offset - 1 + found.end()
            offset += len(data) - 1
            if len(data) < HEAD_BYTES:
                break
        return offset


def splits(sources: Sequence[Source], settings: Settings, *, training: bool = True) -> list[Split]:
    """Returns splits in the order of the input, smaller than usual if it takes that to make `settings.partitions`."""
    if any(source.frame is not None for source in sources):
        raise EquitokError("A DataFrame can only be read through Spark. Use equitok.spark.train.")
    for source in sources:
        source.open()
    total = sum(file.size for source in sources for file in source.files)
    target = min(SPLIT_BYTES, total // settings.partitions + 1) if settings.partitions else SPLIT_BYTES
    # Splits are pickled, and need only this part of the settings.
    reading = ReadingSettings(**settings.part(ReadingSettings))
    found: list[Split] = []
    for source in sources:
        request = Request(reading, source.lang, training)
        if source.table is not None:
            found.append(DeltaSplit(request, source.table))
        found += _bundled([split for file in source.files for split in _divide(file, request, target)], target)
    return found


def _divide(file: File, request: Request, target: int) -> list[Split]:
    pieces = -(-file.size // target)
    whole: list[Split] = [FileSplit(request, file.path, file.size)]
    if pieces < 2:
        return whole
    with open_binary(file.path) as stream:
        text = Text(stream, request.settings.encoding_of(request.lang))
        table = table_format(text.raw_head, file.path, request)
        if table == "parquet" and not text.is_compressed:
            groups = tables.row_groups(stream, file.path)
            length, pieces = len(groups), min(len(groups), max(pieces, sum(groups) // target))
        elif table or not text.is_plain_utf8 or not detect(text, file.path, request).is_splittable:
            return whole
        else:
            length = file.size
    parts = [range(length * i // pieces, length * (i + 1) // pieces) for i in range(pieces)]
    return [FileSplit(request, file.path, file.size // pieces, part) for part in parts]


def _bundled(pieces: list[Split], target: int) -> list[Split]:
    """Bundles stay well under the target, since compressed files hold several times their size."""
    bundles: list[list[Split]] = []
    room = 0
    for piece in pieces:
        cost = piece.size + _OPENING_BYTES
        if cost > room:
            bundles.append([])
            room = target // 2
        bundles[-1].append(piece)
        room -= cost
    return [Bundle(tuple(bundle)) if len(bundle) > 1 else bundle[0] for bundle in bundles]
