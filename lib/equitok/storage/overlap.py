"""Keeps a command from writing over, into or around anything that it reads."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from equitok.core.errors import EquitokError
from equitok.storage.copies import original
from equitok.storage.globs import Pattern, descend, split_glob
from equitok.storage.locations import Location, as_location


def real_name(location: str | os.PathLike[str]) -> str:
    """Returns the one name of a file that links, or schemes such as s3:// and s3a://, give several names."""
    found = as_location(location)
    if isinstance(found, Path):
        return os.path.realpath(found)
    return re.sub("^(s3)[an]:|^(g)c(s):|^(abfs)s:", r"\1\2\3\4:", str(found))


def refuse_overlap(out: str | os.PathLike[str], inputs: Iterable[object]) -> None:
    """Raises EquitokError if `out` is one of the inputs, lies in one or contains one.

    An input is a path, a URI or a glob. Anything else, such as None or a DataFrame, is passed over.
    """
    written = _names(as_location(out))
    for given in inputs:
        if isinstance(given, str | os.PathLike) and os.fspath(given):
            location = as_location(given)
            location = original(location) if isinstance(location, Path) else location
            if _overlaps(written, location):
                raise EquitokError(
                    f"The output {os.fspath(out)} overlaps the input {location}, which writing could change or "
                    "replace. Choose another --out."
                )


def _names(location: Location) -> list[list[str]]:
    """The folder names that lead to a location, as written and with links followed."""
    written = [os.path.abspath(location)] if isinstance(location, Path) else []  # noqa: PTH100 (it follows no links)
    return [name.rstrip("/").split("/") for name in {real_name(location), *written}]


def _overlaps(written: list[list[str]], location: Location) -> bool:
    places: list[tuple[Location, list[Pattern]]] = [(location, [()])]
    if not os.path.lexists(location):
        unversioned = as_location(re.sub(r"@v\d+(?=/|$)", "", str(location)))
        places += [(unversioned, [()]), split_glob(location)]
    for base, patterns in places:
        for read, out in ((read, out) for read in _names(base) for out in written):
            if read[: len(out)] != out[: len(read)]:
                continue
            left = patterns
            for name in out[len(read) :]:
                left = left if () in left else descend(left, name)
            if left:
                return True
    return False
