"""Makes shards into a Delta table. Every change is a new commit by the deltalake package, and none is rewritten."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.storage.deltalog import LOG, open_table, reaching_log
from equitok.storage.layout import MANIFEST
from equitok.storage.locations import Location

if TYPE_CHECKING:
    from deltalake import DeltaTable
    from deltalake.transaction import AddAction

FIRST_COMMIT = f"{LOG}/{0:020}.json"
"""Stands for the whole log in a folder's list of what Equitok wrote."""

_APPLICATION = "equitok"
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
        return _live_files(table, location) if table else None


def _live_files(table: DeltaTable, location: Location) -> dict[str, int]:
    # Each commit of ours records its own version, which checkpoints keep. Equitok 1.0 made version 0 only.
    since = table.version() - (table.transaction_version(_APPLICATION) or 0)
    operations = [commit.get("operation") for commit in table.history(since)] if since else []
    if len(operations) < since or not _MAINTENANCE.issuperset(operations):
        raise EquitokError(f"{location} is a Delta table that others wrote to. Choose another --out.")
    return {file["path"]: file["size_bytes"] for file in pa.table(table.get_add_actions(flatten=True)).to_pylist()}


def commit(location: Location, shards: Shards, layout: Layout) -> None:
    """Makes `shards`, which are in place, the table's only files, in one commit. Files that leave it stay on disk.

    deltalake changes a table's properties or columns only in commits of their own, so a new layout takes more.
    """
    from deltalake import DeltaTable, Schema
    from deltalake.transaction import RemoveAction, create_table_with_add_actions

    schema = Schema.from_arrow(layout.columns)
    properties = {f"{_PREFIX}{name}": str(value) for name, value in layout.description.items()}
    with reaching_log(location) as arguments:
        table = open_table(arguments)
        live, held = (_live_files(table, location), table.metadata().configuration) if table else ({}, {})
        ours = {name: value for name, value in held.items() if name.startswith(_PREFIX)}
        added = [_addition(name, shard) for name, shard in shards.items() if name not in live]
        if table is None or (ours != properties and live.keys().isdisjoint(shards)):
            mode: Literal["overwrite", "error"] = "overwrite" if table else "error"
            create_table_with_add_actions(schema=schema, add_actions=added, mode=mode, **arguments, **_after(table))
            ours = {}
        else:
            if missing := schema.fields[len(table.schema().fields) :]:  # a table of format version 1 has no mask
                table.alter.add_columns(missing, **_after(table))
            removed = [RemoveAction(name, True, _now(), size, {}) for name, size in live.items() if name not in shards]
            if added or removed:
                table.create_write_transaction([*added, *removed], "append", schema, **_after(table))
        if ours != properties:
            # VACUUM deletes every file that the log does not name, and keeps one whose removal is not yet old. So
            # the log says that the manifest is removed in the far future, which changes nothing for a reader.
            table = DeltaTable(**arguments)
            keeping = RemoveAction(MANIFEST, False, _YEAR_3000, 0, {})
            table.create_write_transaction([keeping], "append", schema, **_after(table))
            table = DeltaTable(**arguments)
            others = {name: value for name, value in held.items() if not name.startswith(_PREFIX)}
            table.alter.set_table_properties(others | properties, raise_if_not_exists=False, **_after(table))


def _after(table: DeltaTable | None) -> dict[str, Any]:
    """The options of the next commit, which fails if another writer gets there first."""
    from deltalake.transaction import CommitProperties, PostCommitHookProperties, Transaction

    mark = Transaction(_APPLICATION, table.version() + 1 if table else 0)
    return {
        "commit_properties": CommitProperties(max_commit_retries=0, app_transactions=[mark]),
        "post_commithook_properties": PostCommitHookProperties(create_checkpoint=False, cleanup_expired_logs=False),
    }


def _addition(name: str, shard: Mapping[str, Any]) -> AddAction:
    from deltalake.transaction import AddAction

    lang = {"lang": shard["lang"]}
    statistics = {"numRecords": shard["documents"], "minValues": lang, "maxValues": lang, "nullCount": {"lang": 0}}
    return AddAction(name, shard["bytes"], {}, _now(), True, json.dumps(statistics))


def _now() -> int:
    return time.time_ns() // 10**6
