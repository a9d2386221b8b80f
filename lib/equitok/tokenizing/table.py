"""Makes shards into a Delta table. Every change is a new commit by the deltalake package, and none is rewritten."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.storage.deltalog import LOG, open_table, reaching_log
from equitok.storage.locations import Location
from equitok.tokenizing.shards import table_schema

if TYPE_CHECKING:
    from deltalake import DeltaTable
    from deltalake.transaction import AddAction

FIRST_COMMIT = f"{LOG}/{0:020}.json"
"""Stands for the whole log in a folder's list of what Equitok wrote."""

_APPLICATION = "equitok"
_PREFIX = "equitok."
_MAINTENANCE = {"OPTIMIZE", "VACUUM START", "VACUUM END", "SET TBLPROPERTIES", "UNSET TBLPROPERTIES"}

Shards = Mapping[str, Mapping[str, Any]]
"""By file name: `lang`, `bytes` and `documents`."""


def check_unchanged(location: Location) -> None:
    """Raises EquitokError if others have changed the table's rows since our last commit. Maintenance is no change."""
    with reaching_log(location) as arguments:
        if table := open_table(arguments):
            _check_unchanged(table, location)


def _check_unchanged(table: DeltaTable, location: Location) -> None:
    # Each commit of ours records its own version, which checkpoints keep. Equitok 1.0 made version 0 only.
    since = table.version() - (table.transaction_version(_APPLICATION) or 0)
    operations = [commit.get("operation") for commit in table.history(since)] if since else []
    if len(operations) < since or not _MAINTENANCE.issuperset(operations):
        raise EquitokError(f"{location} is a Delta table that others wrote to. Choose another --out.")


def commit(location: Location, shards: Shards, id_type: str, description: Mapping[str, Any], *, is_new: bool) -> int:
    """Makes `shards`, which are in place, the table's only files, and returns its version.

    `description` goes into the table's properties. Unless `is_new`, the shards are those of the last commit, and a
    table that was compacted since stays so. Files that leave the table stay on disk for VACUUM.
    """
    from deltalake import DeltaTable, Schema
    from deltalake.transaction import RemoveAction, create_table_with_add_actions

    schema = Schema.from_arrow(table_schema(id_type))
    properties = {f"{_PREFIX}{name}": str(value) for name, value in description.items()}
    with reaching_log(location) as arguments:
        table, live, held = open_table(arguments), {}, {}
        if table:
            _check_unchanged(table, location)
            files = pa.table(table.get_add_actions(flatten=True)).to_pylist()
            live, held = {file["path"]: file["size_bytes"] for file in files}, table.metadata().configuration
        ours = {name: value for name, value in held.items() if name.startswith(_PREFIX)}
        added = [_addition(name, shard) for name, shard in shards.items() if live.get(name) != shard["bytes"]]
        if table is None or (ours != properties and live.keys().isdisjoint(shards)):
            mode: Literal["overwrite", "error"] = "overwrite" if table else "error"
            create_table_with_add_actions(schema=schema, add_actions=added, mode=mode, **arguments, **_after(table))
            ours = {}
        elif is_new and (added or live.keys() - shards.keys()):
            removed = [RemoveAction(name, True, _now(), size, {}) for name, size in live.items() if name not in shards]
            table.create_write_transaction([*added, *removed], "append", schema, **_after(table))
        table = DeltaTable(**arguments)
        if ours != properties:  # deltalake takes properties of our own only in a commit by themselves
            others = {name: value for name, value in held.items() if not name.startswith(_PREFIX)}
            table.alter.set_table_properties(others | properties, raise_if_not_exists=False, **_after(table))
        return table.version()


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
