"""Writes a model's folder, here or at a URI, so that a run that fails or is killed can simply be repeated.

A marker file goes in first, and lists the files to come. It is removed after the last one. A folder that still has the
marker is an unfinished attempt, and the next run may delete the files on the list.
"""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from equitok.core.errors import EquitokError
from equitok.core.progress import Progress
from equitok.storage.files import replacing, sizes_below, write_file
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import Location

_MARKER = ".unfinished.partial"
_TEMPORARY = ".*.partial"


def leftovers(folder: Location) -> list[str]:
    """Returns the files of an unfinished attempt in `folder`. Raises EquitokError if it holds anything else.

    A finished model is never replaced, because it may have been trained since.
    """
    if not folder.exists():
        return []
    if folder.is_dir() and all(fnmatch(child.name, _TEMPORARY) for child in folder.iterdir()):
        return list(sizes_below(folder))
    if folder.is_dir() and (folder / _MARKER).exists():
        *unfinished, _last = read_object(folder / _MARKER)["files"]
        found = list(sizes_below(folder))
        if all(name in unfinished or fnmatch(Path(name).name, _TEMPORARY) for name in found):
            return found
    raise EquitokError(f"{folder} exists and is not an empty folder, so it stays. Choose another --out.")


def write_whole(folder: Location, files: Mapping[str, Iterable[bytes]], expected_bytes: int) -> None:
    """Writes the files in order, each from its blocks. If that fails, they are removed again.

    The folder is complete once it has the last file. `expected_bytes` is only for showing progress.
    """
    existed, marker = folder.exists(), json.dumps({"attempt": secrets.token_hex(8), "files": list(files)}).encode()

    def is_ours() -> bool:
        return (folder / _MARKER).exists() and (folder / _MARKER).read_bytes() == marker

    _remove(folder, sorted(leftovers(folder), key=_MARKER.__eq__))
    try:
        write_file(folder / _MARKER, marker)
        with Progress("writing", expected_bytes >> 20, "MiB") as progress:
            written = 0
            for name, blocks in files.items():
                with replacing(folder / name) as path, path.open("wb") as stream:
                    for block in blocks:
                        written += stream.write(block)
                        progress.reach(written >> 20)
                    if not is_ours():
                        raise EquitokError(f"Another Equitok has started writing to {folder}, so this one has stopped.")
    except BaseException:
        if is_ours():
            _remove(folder, [*reversed(list(files)), _MARKER])
            if isinstance(folder, Path) and not existed:
                with suppress(OSError):
                    folder.rmdir()
        raise
    (folder / _MARKER).unlink(missing_ok=True)


def _remove(folder: Location, names: Iterable[str]) -> None:
    """Removes files, and the subfolders that this leaves empty."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
        for parent in Path(name).parents[:-1] if isinstance(folder, Path) else ():
            with suppress(OSError):
                Path(folder, parent).rmdir()
