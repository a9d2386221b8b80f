"""Writes a model's folder, here or at a URI, so that a run that fails or is killed can simply be repeated.

A marker file goes in first, and lists the files to come. config.json goes in last, so that transformers cannot load an
unfinished folder. If a folder has the marker and no config.json, the next run may delete the files on the list.
"""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from equitok.core.errors import EquitokError
from equitok.core.progress import Progress
from equitok.formats.filenames import MODEL_CONFIG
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
        unfinished = read_object(folder / _MARKER)["files"]
        found = list(sizes_below(folder))
        if all(name in unfinished or fnmatch(Path(name).name, _TEMPORARY) for name in found):
            return found
    raise EquitokError(f"{folder} exists and is not an empty folder, so it stays. Choose another --out.")


@contextmanager
def writing_model(
    folder: Location, files: Mapping[str, Iterable[bytes]], config: bytes, expected_bytes: int
) -> Iterator[None]:
    """Writes each file from its blocks, runs the block, and then writes `config` as config.json.

    If any of that fails, the files are removed again. `expected_bytes` is only for showing progress.
    """
    existed, marker = folder.exists(), json.dumps({"attempt": secrets.token_hex(8), "files": list(files)}).encode()

    def is_ours() -> bool:
        return (folder / _MARKER).exists() and (folder / _MARKER).read_bytes() == marker

    def check_is_ours() -> None:
        if not is_ours():
            raise EquitokError(f"Another Equitok has started writing to {folder}, so this one has stopped.")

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
                    check_is_ours()
        yield
        check_is_ours()
        write_file(folder / MODEL_CONFIG, config)
    except BaseException:
        if is_ours():
            _remove(folder, [MODEL_CONFIG, *files, _MARKER])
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
