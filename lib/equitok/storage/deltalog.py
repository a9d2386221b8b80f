"""Lets the deltalake package read and extend a table's log, wherever the table is.

deltalake works on a local copy of a remote log. So it needs no credentials of its own, and serves every file system
that Equitok can reach.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from equitok.core.errors import EquitokError
from equitok.storage.files import sizes_below, write_file, write_files
from equitok.storage.locations import Location, Uri

if TYPE_CHECKING:
    import pyarrow as pa
    from deltalake import DeltaTable

LOG = "_delta_log"
APPLICATION = "equitok"
"""The name under which each of our commits records its own version."""
_LAST_CHECKPOINT = "_last_checkpoint"


@contextmanager
def reaching_log(table: Location) -> Iterator[dict[str, Any]]:
    """Gives the arguments with which deltalake reads the table's whole log and commits to it.

    Commits to a copy are uploaded when the block ends. Raises EquitokError if deltalake fails, or if another writer
    has committed first.
    """
    if isinstance(table, Path):
        table.mkdir(parents=True, exist_ok=True)
    with _naming_failures(f"Cannot read or commit to the Delta table {table}"):
        if _is_plain_path(table) and _has_hard_links(Path(table)):
            yield {"table_uri": str(Path(table).absolute())}
            return
        with TemporaryDirectory(prefix="equitok-") as folder:
            known = sizes_below(table / LOG)
            _copy_files(table / LOG, known, Path(folder, LOG))
            yield {"table_uri": folder}
            for name in sorted(sizes_below(Path(folder, LOG)).keys() - known):
                if (table / LOG / name).exists():
                    raise EquitokError(f"Another writer has just committed to {table}. Run the same command again.")
                write_file(table / LOG / name, Path(folder, LOG, name).read_bytes())


def open_table(arguments: dict[str, Any]) -> DeltaTable | None:
    """Takes what `reaching_log` gives, and returns the table, or None if it has no commit yet."""
    from deltalake import DeltaTable
    from deltalake.exceptions import TableNotFoundError

    try:
        return DeltaTable(**arguments)
    except TableNotFoundError:
        return None


@contextmanager
def reading_log(table: Location, version: int | None) -> Iterator[DeltaTable]:
    """Gives one version of the table, or its newest, without its data files. Raises EquitokError if there is none."""
    from deltalake import DeltaTable

    wanted = table if version is None else f"version {version} of {table}"
    with _naming_failures(f"Cannot read {wanted} as a Delta table"), TemporaryDirectory(prefix="equitok-") as folder:
        if _is_plain_path(table):
            yield DeltaTable(Path(table).absolute(), version=version)
            return
        _copy_files(table / LOG, _since_checkpoint(table / LOG, version), Path(folder, LOG))
        found = DeltaTable(folder, version=version)
        if "deletionVectors" in (found.protocol().reader_features or ()):
            vectors = (name for name in sizes_below(table) if re.search(r"deletion_vector_.*\.bin$", name))
            _copy_files(table, vectors, Path(folder))
        yield found


def _since_checkpoint(log: Location, version: int | None) -> list[str]:
    """Returns the names of the files of a log that are needed to describe a version."""
    first = 0
    with suppress(OSError, ValueError, KeyError):
        first = json.loads((log / _LAST_CHECKPOINT).read_bytes())["version"]
    if version is not None and version < first:
        first = 0
    names = sizes_below(log).keys() - {_LAST_CHECKPOINT}  # it may come to name a checkpoint that is not listed here
    return [name for name in names if not re.match(r"\d{20}\.", name) or int(name[:20]) >= first]


def _copy_files(source: Location, names: Iterable[str], target: Path) -> None:
    """Copies small files from one folder to another."""
    names = list(names)
    contents = source.read_files(names) if isinstance(source, Uri) else [(source / name).read_bytes() for name in names]
    write_files(target, dict(zip(names, contents, strict=True)))


class Addition(NamedTuple):
    """A Parquet file in a table's folder: its name, its bytes, and Delta's statistics, such as `numRecords`."""

    name: str
    size: int
    statistics: Mapping[str, Any]


def live_files(table: DeltaTable) -> dict[str, int]:
    """Returns the size of each file in the table's version, by name."""
    import pyarrow as pa

    files = pa.table(table.get_add_actions(flatten=True))
    return dict(zip(files["path"].to_pylist(), files["size_bytes"].to_pylist(), strict=True))


def commit(arguments: dict[str, Any], schema: pa.Schema, files: Sequence[Addition], *, anew: bool = False) -> None:
    """Makes the files the table's only ones, in one commit. `arguments` are what `reaching_log` gives.

    Files that leave the table stay on disk. A table that keeps some files gains new columns in a commit before that.
    With `anew`, one that keeps none also loses its properties.
    """
    from deltalake import Schema
    from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

    table, columns, now = open_table(arguments), Schema.from_arrow(schema), time.time_ns() // 10**6
    live, names = live_files(table) if table else {}, {file.name for file in files}
    added = [AddAction(name, size, {}, now, True, json.dumps(facts)) for name, size, facts in files if name not in live]
    if table is None or (anew and names.isdisjoint(live)):
        mode: Literal["overwrite", "error"] = "overwrite" if table else "error"
        create_table_with_add_actions(schema=columns, add_actions=added, mode=mode, **arguments, **next_commit(table))
    elif names.isdisjoint(live):
        table.create_write_transaction([*added], "overwrite", columns, **next_commit(table))
    else:
        if missing := columns.fields[len(table.schema().fields) :]:  # token shards of format version 1 have no mask
            table.alter.add_columns(missing, **next_commit(table))
        removed = [RemoveAction(name, True, now, size, {}) for name, size in live.items() if name not in names]
        if added or removed:
            table.create_write_transaction([*added, *removed], "append", columns, **next_commit(table))


def next_commit(table: DeltaTable | None) -> dict[str, Any]:
    """Returns the options of a commit that records its own version, and fails if another writer gets there first."""
    from deltalake.transaction import CommitProperties, PostCommitHookProperties, Transaction

    mark = Transaction(APPLICATION, table.version() + 1 if table else 0)
    return {
        "commit_properties": CommitProperties(max_commit_retries=0, app_transactions=[mark]),
        "post_commithook_properties": PostCommitHookProperties(create_checkpoint=False, cleanup_expired_logs=False),
    }


def _is_plain_path(table: Location) -> bool:
    """deltalake takes a percent sign in a path for an escape."""
    return isinstance(table, Path) and "%" not in str(table.absolute())


def _has_hard_links(table: Path) -> bool:
    """deltalake commits to a local table by making a hard link, which some mounted file systems cannot."""
    with suppress(OSError), TemporaryDirectory(dir=table, prefix=".") as folder:
        Path(folder, "file").touch()
        os.link(Path(folder, "file"), Path(folder, "link"))
        return True
    return False


@contextmanager
def _naming_failures(message: str) -> Iterator[None]:
    from deltalake.exceptions import DeltaError

    try:
        yield
    except DeltaError as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise EquitokError(f"{message}: {cause}.") from error
