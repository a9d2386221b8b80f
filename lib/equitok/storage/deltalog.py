"""Lets the deltalake package commit to a table wherever the table is."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from equitok.core.errors import EquitokError
from equitok.storage.files import replacing, sizes_below
from equitok.storage.hadoop import hadoop_driver
from equitok.storage.locations import Location, Uri, delta_arguments
from equitok.storage.s3 import S3_SCHEMES

if TYPE_CHECKING:
    from deltalake import DeltaTable

LOG = "_delta_log"


@contextmanager
def reaching_log(table: Location) -> Iterator[dict[str, Any]]:
    """Gives the `table_uri` and `storage_options` with which deltalake reads the log and adds commits to it.

    Where deltalake cannot do that itself, it works on a copy of the log, without the data files. New commits are then
    copied back, never over a file. Raises EquitokError if deltalake fails, or another writer commits first.
    """
    from deltalake.exceptions import DeltaError

    try:
        if _is_within_reach(table):
            yield delta_arguments(table)
        else:
            with _copied_log(table) as copy:
                yield delta_arguments(copy)
    except DeltaError as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise EquitokError(f"Cannot read or commit to the Delta table {table}: {cause}.") from error


def open_table(arguments: dict[str, Any]) -> DeltaTable | None:
    """Takes what `reaching_log` gives, and returns the table unless it has no commit yet."""
    from deltalake import DeltaTable
    from deltalake.exceptions import TableNotFoundError

    try:
        return DeltaTable(**arguments)
    except TableNotFoundError:
        return None


def _is_within_reach(table: Location) -> bool:
    """deltalake decodes percent signs, knows nothing of Hadoop, and commits locally by making a hard link."""
    if "%" in str(table):
        return False
    if isinstance(table, Uri):
        return table.scheme in S3_SCHEMES and hadoop_driver(table.scheme, table.authority) is None
    with TemporaryDirectory(dir=table, prefix=".") as folder:
        Path(folder, "file").touch()
        try:
            os.link(Path(folder, "file"), Path(folder, "link"))
        except OSError:
            return False
    return True


@contextmanager
def _copied_log(table: Location) -> Iterator[Path]:
    with TemporaryDirectory(prefix="equitok-") as folder:
        log, known = Path(folder, LOG), sizes_below(table / LOG)
        for name in known:
            with replacing(log / name) as path:
                path.write_bytes((table / LOG / name).read_bytes())
        yield Path(folder)
        for name in sorted(sizes_below(log).keys() - known):
            if (table / LOG / name).exists():
                raise EquitokError(f"Another writer has just committed to {table}. Run the same command again.")
            with replacing(table / LOG / name) as path:
                path.write_bytes((log / name).read_bytes())
