"""A location is a `Path` on this machine or a `Uri` on a remote file system. They share the common methods."""

from __future__ import annotations

import errno
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Literal
from urllib.parse import unquote

from equitok.storage.drivers import DISK_FULL, Driver, Entry
from equitok.storage.hadoop import running_hadoop
from equitok.storage.routes import choose_driver
from equitok.storage.s3 import S3_SCHEMES

_URI = re.compile(r"([A-Za-z][\w+.-]+):(?://([^/]*)|(?=/))(.*)", re.DOTALL)


@dataclass(frozen=True, order=True)
class Uri:
    """A file or folder on a remote file system. It holds no connection, so it can be pickled.

    Methods raise OSError with the URI as `filename`, and EquitokError if the scheme has no driver.

    >>> str(as_location("s3a://bucket/run") / "tokenizer")
    's3a://bucket/run/tokenizer'
    """

    scheme: str
    authority: str
    path: str
    """With no slash at either end. As in Hadoop, a percent sign is an ordinary character."""
    access: Driver | None = field(default=None, compare=False, repr=False)
    """The driver that `portable` chose. Files below this one inherit it."""

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}/{self.path}".removesuffix("/" if self.authority else "")

    __fspath__ = __str__

    def __truediv__(self, name: str) -> Uri:
        return replace(self, path=os.path.normpath(f"/{self.path}/{name}".replace("//", "/")).strip("/"))

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def parent(self) -> Uri:
        return self / ".."

    def with_name(self, name: str) -> Uri:
        return self.parent / name

    def driver(self) -> Driver:
        """Returns the driver that serves this URI in this process."""
        return self.access or choose_driver(self.scheme, self.authority, self.path)

    def entry(self) -> Entry | None:
        """Returns the kind, size and time of what is here, or None if nothing is."""
        with self._naming_failures():
            return self.driver().stat(self.path)

    def exists(self) -> bool:
        return self.entry() is not None

    def is_dir(self) -> bool:
        return (entry := self.entry()) is not None and entry.is_dir

    def is_file(self) -> bool:
        return (entry := self.entry()) is not None and not entry.is_dir

    def entries(self, *, recursive: bool = False) -> list[Entry]:
        """Lists the children by name, or with `recursive` all files below. A missing folder is empty."""
        with self._naming_failures():
            return sorted(self.driver().entries(self.path, recursive=recursive))

    def iterdir(self) -> Iterator[Uri]:
        return (self / entry.name for entry in self.entries())

    def open(self, mode: Literal["rb"] = "rb", *, size: int | None = None) -> IO[bytes]:
        """Opens the file for reading and seeking. Knowing its `size` may save a request."""
        with self._naming_failures():
            return self.driver().open(self.path, size)

    def read_bytes(self) -> bytes:
        with self._naming_failures(), self.open() as file:
            return file.read()

    def read_files(self, names: Sequence[str]) -> list[bytes]:
        """Returns the bytes of small files below this folder."""
        with self._naming_failures():
            return self.driver().contents([(self / name).path for name in names])

    def read_text(self, encoding: str = "utf-8") -> str:
        return self.read_bytes().decode(encoding)

    def write_bytes(self, content: bytes) -> None:
        """Replaces the file in one step."""
        with TemporaryDirectory(prefix="equitok-") as folder:
            Path(folder, "content").write_bytes(content)
            self.upload(Path(folder, "content"))

    def download(self, target: Path) -> None:
        """Copies the file to `target` on this machine."""
        try:
            with self.open() as source, target.open("wb") as sink:
                shutil.copyfileobj(source, sink, 8 << 20)
        except OSError as error:
            raise _named(error, target if error.errno in DISK_FULL else self) from error

    def upload(self, source: Path) -> None:
        """Replaces the file, in one step, with the local file `source`."""
        with self._naming_failures():
            self.driver().upload(source, self.path)

    def replace(self, target: Uri) -> None:
        """Moves the file to another place on its file system."""
        with self._naming_failures():
            self.driver().move(self.path, target.path)

    def unlink(self, missing_ok: Literal[True] = True) -> None:
        with self._naming_failures():
            self.driver().delete(self.path, recursive=False)

    def remove_tree(self) -> None:
        """Removes the folder with all that is in it, if it exists."""
        with self._naming_failures():
            self.driver().delete(self.path, recursive=True)

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise _named(error, self) from error


def _named(error: OSError, location: Location) -> OSError:
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(location))
    reason = (error.strerror or str(error)).strip().partition("\n")[0].rstrip(".")
    return OSError(error.errno or errno.EIO, reason, str(location))


Location = Path | Uri


def local_path(location: str | os.PathLike[str]) -> Path | None:
    """Returns the path that a path or a file: URI names, or None for a URI of another file system."""
    name = os.fspath(location)
    if uri := re.fullmatch(r"file:(?://(?:localhost)?(?=/))?(.+)", name, re.DOTALL):
        return Path(unquote(uri[1]))
    is_remote = _URI.match(name) and ("://" in name or not os.path.lexists(name))
    return None if is_remote else Path(name)


def as_location(location: str | os.PathLike[str]) -> Location:
    """Returns a `Path`, with ~ expanded, for a path or a file: URI, and a `Uri` for any other URI."""
    if isinstance(location, Uri):
        return location
    if (path := local_path(location)) is not None:
        return path.expanduser()
    parts: tuple[str, str, str] = _URI.findall(os.fspath(location))[0]
    scheme, authority, rest = parts
    if not authority and scheme.lower() in (*S3_SCHEMES, "gs", "hf"):  # Path("s3://bucket/key") has dropped a slash
        authority, _, rest = rest.lstrip("/").partition("/")
    return Uri(scheme.lower(), authority, "") / rest.lstrip("/")


def portable(location: Location) -> Location:
    """Returns the location with this process's endpoint and keys attached, so that an executor can open it."""
    if isinstance(location, Uri) and (driver := location.driver()).is_portable:
        return replace(location, access=driver)
    return location


def spark_name(location: str | os.PathLike[str]) -> str:
    """Returns the URI to give Spark: file: before a local path, and for S3 the scheme that its Hadoop knows."""
    found = as_location(location)
    if isinstance(found, Path):
        return f"file:{found.absolute()}"
    hadoop = running_hadoop(found.scheme, found.authority)
    return f"{hadoop.driver.root}{found.path}" if hadoop and hadoop.driver else str(found)
