"""Writing files and folders so that they appear whole or not at all."""

import ctypes
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from equitok.storage.drivers import DISK_FULL, PARTIAL, TRANSFERS
from equitok.storage.locations import Location, Uri, as_location

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextmanager
def naming_path(path: str | os.PathLike[str]) -> Iterator[None]:
    """Adds `path` to an OSError for a full disk inside the block, since a failed write does not name its file."""
    try:
        yield
    except OSError as error:
        if error.filename is None and error.errno in DISK_FULL:
            error.filename, error.strerror = os.fspath(path), os.strerror(error.errno or 0)
        raise


@contextmanager
def replacing(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a local path to write to. It becomes `target`, a path or a URI, in one step if the block succeeds."""
    location = target if isinstance(target, Path) else as_location(target)
    if isinstance(location, Uri):
        with TemporaryDirectory(prefix="equitok-") as folder, naming_path(folder):
            yield Path(folder, location.name)
            location.upload(Path(folder, location.name))
        return
    location.parent.mkdir(parents=True, exist_ok=True)
    partial = location.with_name(f".{location.name}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        with naming_path(location):
            yield partial
        partial.replace(location)
    except OSError as error:
        if str(partial) in (str(error.filename), str(error.filename2)):
            raise OSError(error.errno, error.strerror, str(location)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_file(target: str | os.PathLike[str], content: bytes) -> None:
    """Replaces the file at a path or a URI in one step, making its folders. Raises OSError, naming the file."""
    with replacing(target) as path:
        path.write_bytes(content)


def write_files(folder: str | os.PathLike[str], files: Mapping[str, bytes]) -> None:
    """Calls `write_file` for each name below `folder`, in order."""
    for name, content in files.items():
        write_file(as_location(folder) / name, content)


def files_below(folder: Path) -> list[str]:
    """Returns the relative names of all files below a local folder, sorted."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def sizes_below(folder: Location) -> dict[str, int]:
    """Returns the size of every file below a folder by its relative name. A missing folder has none."""
    if isinstance(folder, Uri):
        return {entry.name: entry.size for entry in folder.entries(recursive=True)}
    sizes = {}
    for name in files_below(folder):
        with suppress(FileNotFoundError):  # an attempt that Spark gave up on may still be renaming its files
            sizes[name] = (folder / name).stat().st_size
    return sizes


def move(source: Location, target: Location) -> None:
    """Moves a file within its file system, over any that is there."""
    if isinstance(source, Uri):
        source.replace(cast(Uri, target))
    else:
        cast(Path, target).parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)


def remove(location: Location) -> None:
    """Removes a file, or a folder with all that is in it. A missing one is no error."""
    if not location.is_dir() or (isinstance(location, Path) and location.is_symlink()):
        location.unlink(missing_ok=True)
    elif isinstance(location, Uri):
        location.remove_tree()
    else:
        shutil.rmtree(location)


def remove_files(folder: Location, names: Iterable[str]) -> None:
    """Removes files below a folder, several at once."""
    with ThreadPoolExecutor(TRANSFERS) as pool:
        list(pool.map(lambda name: (folder / name).unlink(missing_ok=True), names))


def exchange(first: Path, second: Path) -> bool:
    """Swaps two folders in one step. Returns False if the operating system or the file system cannot."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0)
    return hasattr(libc, "renamex_np") and libc.renamex_np(bytes(first), bytes(second), _RENAME_EXCHANGE) == 0
