"""Reads and writes chunks for `encode` and `decode`, which stream their input."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from io import BufferedReader
from typing import cast

from equitok.storage.files import naming_path
from equitok.storage.locations import Uri, as_location

_CHUNK_BYTES = 1 << 18


def read_chunks(name: str) -> Iterator[bytes]:
    """Yields the bytes of a file, or for "-" of standard input, as they come."""
    location = as_location(name)
    if isinstance(location, Uri):
        with location.open() as remote:
            yield from iter(lambda: remote.read(16 * _CHUNK_BYTES), b"")
        return
    with nullcontext(cast(BufferedReader, sys.stdin.buffer)) if name == "-" else location.open("rb") as file:
        yield from iter(lambda: file.read1(_CHUNK_BYTES), b"")


def write_chunk(content: bytes) -> None:
    """Writes to standard output at once."""
    with naming_path("standard output"):
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
