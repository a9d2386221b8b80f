"""The planner. It divides the listed files into splits, which threads or executors then open and read on their own."""

from __future__ import annotations

import hashlib
import io
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO, Protocol, cast

import pyarrow as pa

from equitok.core.arrow import concat_batches
from equitok.core.errors import EquitokError
from equitok.reading.blocks import BLOCK_BYTES
from equitok.reading.delta import read_table_file
from equitok.reading.files import read_file
from equitok.reading.listing import File
from equitok.reading.records import Request
from equitok.reading.sources import Source
from equitok.settings import Settings
from equitok.settings.reading import ReadingSettings
from equitok.storage.drivers import TRANSFERS, Driver
from equitok.storage.locations import Location, Uri, as_location, portable
from equitok.storage.streams import naming_failures, open_binary

SPLIT_BYTES = 64 << 20
_OPENING_BYTES = 1 << 16
"""Opening a file costs about as much as reading this many bytes."""
_PREFETCHED_BYTES = 4 << 20
"""Remote files of up to this size are fetched whole, several at once, ahead of their turn."""


class Split(Protocol):
    """A part of the input. It can be pickled, and gives its RECORDS wherever its files can be opened."""

    @property
    def size(self) -> int:
        """The bytes that it reads, as they are stored."""

    @property
    def key(self) -> str:
        """A hash of its files' relative names, their sizes and the ranges that it reads."""

    def read(self) -> Iterator[pa.RecordBatch]: ...


@dataclass(frozen=True)
class FileSplit:
    """A file, or the `part` of it that `file` names."""

    request: Request
    file: File
    location: Location
    """The file's path, with the endpoint and keys that reach it."""

    @property
    def size(self) -> int:
        return self.file.size_read

    @property
    def key(self) -> str:
        return _digest((self.file.name, self.file.size, self.file.part))

    def read(self) -> Iterator[pa.RecordBatch]:
        with open_binary(self.location, self.file.size) as stream:
            yield from read_listed(stream, self.file, self.request)

    @property
    def is_prefetched(self) -> bool:
        return isinstance(self.location, Uri) and self.file.size <= _PREFETCHED_BYTES

    def fetch(self) -> bytes:
        """Returns the whole file."""
        with open_binary(self.location, self.file.size) as stream:
            return stream.read()


@dataclass(frozen=True)
class Bundle:
    """Several splits, read one after another into batches of the usual size."""

    members: tuple[Split, ...]

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)

    @property
    def key(self) -> str:
        return _digest([member.key for member in self.members])

    def read(self) -> Iterator[pa.RecordBatch]:
        return joined(self._batches())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        ahead = iter(self.members)
        fetches: deque[Future[bytes] | None] = deque()
        with ThreadPoolExecutor(TRANSFERS) as pool:
            for member in self.members:
                while len(fetches) < 2 * TRANSFERS and (later := next(ahead, None)) is not None:
                    is_small = isinstance(later, FileSplit) and later.is_prefetched
                    fetches.append(pool.submit(cast(FileSplit, later).fetch) if is_small else None)
                if (content := fetches.popleft()) and isinstance(member, FileSplit):
                    yield from read_listed(io.BytesIO(content.result()), member.file, member.request)
                else:
                    yield from member.read()


def _digest(content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()


def read_listed(stream: IO[bytes], file: File, request: Request) -> Iterator[pa.RecordBatch]:
    """Returns the RECORDS of a listed file, whose content is in `stream`."""
    with naming_failures(file.path):
        if file.rows is None:
            yield from read_file(stream, file.path, request, file.part)
        else:
            yield from read_table_file(stream, file, request)


def joined(batches: Iterator[pa.RecordBatch], least_bytes: int = BLOCK_BYTES) -> Iterator[pa.RecordBatch]:
    """Returns the same rows, with small batches that follow each other joined into one."""
    held, size = [], 0
    for batch in chain(batches, [None]):
        if batch is not None:
            held.append(batch)
            size += batch.nbytes
        if held and (batch is None or size >= least_bytes):
            yield concat_batches(held)
            held, size = [], 0


def splits(sources: Sequence[Source], settings: Settings) -> list[Split]:
    """Returns splits in the order of the input, smaller than usual if it takes that to make `settings.partitions`.

    They depend only on the files and the settings, and so are the same on every backend.
    """
    if any(source.frame is not None for source in sources):
        raise EquitokError("A DataFrame can only be read through Spark. Use equitok.spark.train.")
    for source in sources:
        source.open()
    total = sum(source.size for source in sources)
    target = min(SPLIT_BYTES, total // settings.partitions + 1) if settings.partitions else SPLIT_BYTES
    found: list[Split] = []
    drivers: dict[tuple[str, str], Driver | None] = {}
    for source in sources:
        request = task_request(source)
        parts = (part for file in source.files for part in source.divide(file, target))
        found += _bundled([FileSplit(request, part, _locate(part.path, drivers)) for part in parts], target)
    return found


def _locate(path: str, drivers: dict[tuple[str, str], Driver | None]) -> Location:
    """Returns a `portable` location. The files of one store share the driver that `drivers` keeps for it."""
    if isinstance(location := as_location(path), Path):
        return location
    if (store := (location.scheme, location.authority)) not in drivers:
        drivers[store] = cast(Uri, portable(location)).access
    return replace(location, access=drivers[store])


def task_request(source: Source) -> Request:
    """Returns the source's request with only the settings for reading, since every task carries a copy."""
    return replace(source.request, settings=ReadingSettings(**source.request.settings.part(ReadingSettings)))


def _bundled(pieces: Sequence[Split], target: int) -> list[Split]:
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
