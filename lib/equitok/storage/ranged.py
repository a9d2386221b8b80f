"""Reads a remote file by ranges of bytes, fetching the next range while the caller works on the current one."""

import errno
import io
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any

Fetch = Callable[[int, int], Any]
"""Takes an offset and a count, and returns those bytes of the file as a buffer."""

_FIRST_BYTES = 1 << 20
"""What is fetched after a seek. The ranges then double for as long as the caller reads on.

A file of up to twice this size is fetched whole."""
_MOST_BYTES = 8 << 20


def open_ranged(fetch: Fetch, size: int, close: Callable[[], object]) -> IO[bytes]:
    """Returns a seekable file of `size` bytes. `fetch` is never called from two threads at once."""
    return io.BufferedReader(_RangedFile(fetch, size, close))


class _RangedFile(io.RawIOBase):
    def __init__(self, fetch: Fetch, size: int, close: Callable[[], object]) -> None:
        self._fetch, self._size, self._close = fetch, size, close
        self._position = self._start = 0
        self._block = memoryview(b"")
        """The bytes from `_start` on."""
        self._next: Future[memoryview] | None = None
        """The bytes that follow `_block`, on their way."""
        self._background = ThreadPoolExecutor(1)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._start < len(self._block):
            self._load(len(buffer))
        data = self._block[self._position - self._start :][: len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(min(_MOST_BYTES, max(1, self._size - self._position))), b""))

    def _load(self, wanted: int) -> None:
        """Makes `_block` hold the current position."""
        end, fetched = self._start + len(self._block), self._next.result() if self._next else memoryview(b"")
        reads_on = end > 0 and 0 <= self._position - end <= len(fetched)
        self._next = None
        if 0 <= self._position - end < len(fetched):
            self._start, self._block = end, fetched
        elif self._size <= 2 * _FIRST_BYTES:  # Parquet is read from its end, and then column by column
            self._start, self._block = 0, self._range(0, self._size)
        else:
            self._start, self._block = self._position, self._range(self._position, max(wanted, _FIRST_BYTES))
        if reads_on and (end := self._start + len(self._block)) < self._size:
            self._next = self._background.submit(self._range, end, min(2 * len(self._block), _MOST_BYTES))

    def _range(self, start: int, count: int) -> memoryview:
        count = min(count, self._size - start)
        data = memoryview(self._fetch(start, count)).cast("B")
        if len(data) != count:
            raise OSError(errno.EIO, f"The store sent {len(data):,} bytes where {count:,} were asked for")
        return data

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._background.shutdown()
            self._close()
