"""`equitok.clean`: frees a run's intermediate tables."""

import os

from equitok.core.errors import MissingFileError
from equitok.pipeline import tables
from equitok.storage.layout import STATE
from equitok.storage.locations import as_location


def clean(run: str | os.PathLike[str]) -> int:
    """Deletes the tables and excerpts of the run at a path or a URI, and returns the bytes freed.

    No document of the corpus is left, except the rejected records.
    Files that Equitok did not write stay. Raises EquitokError if `run` is no run, or another Equitok is writing to it.

        print(equitok.clean("s3://bucket/run") / 1e6, "MB")
    """
    if not (as_location(run) / STATE).exists():
        raise MissingFileError(f"{os.fspath(run)} is not a run's folder: it has no {STATE}.")
    return tables.free(run)
