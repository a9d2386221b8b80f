"""The operations that Equitok needs from a remote file system. Each library that reaches one has a `Driver`."""

import errno
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, NamedTuple

TRANSFERS = 8
"""How many requests one process sends to a remote file system at once."""

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

OBJECT_STORES = ("s3", "s3a", "s3n", "gs", "gcs")
"""The schemes on which an upload replaces a file in one step, and a rename does not."""

PARTIAL = ".partial"
"""On other file systems a file is written under a name with this ending, and then renamed."""


class Entry(NamedTuple):
    """A file or folder. In a listing, `name` is relative to the folder that was listed."""

    name: str
    is_dir: bool
    size: int
    modified_ns: int


class Driver(ABC):
    """One bucket or cluster, read-only unless a subclass can write. Paths start at its root. Failures are OSError."""

    is_portable = False
    """Whether the driver can be pickled and used by an executor's Python."""
    shows_all = True
    """False if the driver cannot see names that start with `.` or `_`, nor read a part of a file."""

    @abstractmethod
    def stat(self, path: str) -> Entry | None:
        """Describes a file or folder, or returns None if there is none."""

    @abstractmethod
    def entries(self, path: str, *, recursive: bool) -> Iterator[Entry]:
        """Lists a folder's children, or with `recursive` all files below it. A missing folder is empty."""

    @abstractmethod
    def open(self, path: str, size: int | None) -> IO[bytes]:
        """Opens a file for reading and seeking. Knowing its `size` may save a request."""

    def contents(self, paths: Sequence[str]) -> list[bytes]:
        """Returns the bytes of small files, fetching several at once."""

        def read(path: str) -> bytes:
            with self.open(path, None) as file:
                return file.read()

        with ThreadPoolExecutor(TRANSFERS) as pool:
            return list(pool.map(read, paths))

    def upload(self, source: Path, path: str) -> None:
        """Copies a file from this machine. Readers see the old content or the new, never a part."""
        raise OSError(errno.EROFS, "This process can only read there")

    def move(self, path: str, target: str) -> None:
        """Moves a file within the file system, replacing any file at `target`."""
        raise OSError(errno.EROFS, "This process can only read there")

    def delete(self, path: str, *, recursive: bool) -> None:
        """Removes a file, or with `recursive` a folder. A missing one is no error."""
        raise OSError(errno.EROFS, "This process can only read there")
