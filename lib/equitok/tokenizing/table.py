"""Makes shards into a Delta table. Every change is a new commit by the deltalake package, and none is rewritten."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.storage import deltalog
from equitok.storage.deltalog import LOG, next_commit, open_table, reaching_log
from equitok.storage.layout import MANIFEST
from equitok.storage.locations import Location

if TYPE_CHECKING:
    from deltalake import DeltaTable

FIRST_COMMIT = f"{LOG}/{0:020}.json"
"""Stands for the whole log in a folder's list of what Equitok wrote."""

_PREFIX = "equitok."
_MAINTENANCE = {"OPTIMIZE", "VACUUM START", "VACUUM END", "SET TBLPROPERTIES", "UNSET TBLPROPERTIES"}
_YEAR_3000 = 32_503_680_000_000  # in milliseconds

Shards = Mapping[str, Mapping[str, Any]]
"""Each shard's `lang`, `bytes` and `documents`, by the name of its file."""


@dataclass(frozen=True)
class Layout:
    """The table's columns, and the facts about its ids that go into its properties."""

    columns: pa.Schema
    description: Mapping[str, Any]


def live_files(location: Location) -> dict[str, int] | None:
    """Returns the size of each file in the table's latest version, or None if there is no table.

    Raises EquitokError if others have changed its rows since our last commit. Maintenance is no change.
    """
    with reaching_log(location) as arguments:
        table = open_table(arguments)
        _refuse_changes(table, location)
        return deltalog.live_files(table) if table else None


def _refuse_changes(table: DeltaTable | None, location: Location) -> None:
    if table is None:
        return
    # Each commit of ours records its own version, which checkpoints keep. Equitok 1.0 made version 0 only.
    since = table.version() - (table.transaction_version(deltalog.APPLICATION) or 0)
    operations = [commit.get("operation") for commit in table.history(since)] if since else []
    if len(operations) < since or not _MAINTENANCE.issuperset(operations):
        raise EquitokError(f"{location} is a Delta table that others wrote to. Choose another --out.")


def commit(location: Location, shards: Shards, layout: Layout) -> None:
    """Makes `shards`, which are in place, the table's only files, in one commit. Files that leave it stay on disk.

    deltalake changes a table's properties or columns only in commits of their own, so a new layout takes more.
    """
    from deltalake import DeltaTable, Schema
    from deltalake.transaction import RemoveAction

    properties = {f"{_PREFIX}{name}": str(value) for name, value in layout.description.items()}
    with reaching_log(location) as arguments:
        _refuse_changes(table := open_table(arguments), location)
        held = table.metadata().configuration if table else {}
        others = {name: value for name, value in held.items() if not name.startswith(_PREFIX)}
        is_new = held != others | properties
        deltalog.commit(arguments, layout.columns, [*starmap(_addition, shards.items())], anew=is_new)
        if is_new:
            # VACUUM deletes every file that the log does not name, and keeps one whose removal is not yet old. So
            # the log says that the manifest is removed in the far future, which changes nothing for a reader.
            table, keeping = DeltaTable(**arguments), RemoveAction(MANIFEST, False, _YEAR_3000, 0, {})
            table.create_write_transaction([keeping], "append", Schema.from_arrow(layout.columns), **next_commit(table))
            table = DeltaTable(**arguments)
            table.alter.set_table_properties(others | properties, raise_if_not_exists=False, **next_commit(table))


def _addition(name: str, shard: Mapping[str, Any]) -> deltalog.Addition:
    lang = {"lang": shard["lang"]}
    statistics = {"numRecords": shard["documents"], "minValues": lang, "maxValues": lang, "nullCount": {"lang": 0}}
    return deltalog.Addition(name, shard["bytes"], statistics)
