"""The logs of a run's local Delta tables, through the deltalake package.

Spark would take seconds to load Delta, and several jobs for each commit and each reading of a log.
"""

from __future__ import annotations

import json
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from equitok.spark.parts import Part
from equitok.storage.deltalog import LOG, open_table, reaching_log

if TYPE_CHECKING:
    from deltalake.transaction import AddAction

_PLAIN_WRITER_VERSION = 2


@dataclass(frozen=True)
class Snapshot:
    """A table's latest version."""

    columns: list[str]
    parts: list[Part]


def snapshot(path: Path) -> Snapshot | None:
    """Returns a table's live files, or None if it uses a feature, such as deletion vectors, that takes Delta to read.

    A table that is not there yet has no columns.
    """
    if not (path / LOG).is_dir():
        return Snapshot([], [])
    with reaching_log(path) as arguments:
        if (table := open_table(arguments)) is None:
            return Snapshot([], [])
        protocol = table.protocol()
        is_plain = protocol.min_reader_version == 1 and protocol.min_writer_version <= _PLAIN_WRITER_VERSION
        if not is_plain or table.metadata().partition_columns:
            return None
        names = pa.table(table.get_add_actions(flatten=True))["path"].to_pylist()
        return Snapshot([field.name for field in table.schema().fields], [Part.at(path / unquote(n)) for n in names])


def overwrite(path: Path, schema: pa.Schema, parts: Sequence[Part]) -> None:
    """Moves the files into a table that has a `snapshot`, and makes them its only rows, in one commit."""
    from deltalake import Schema
    from deltalake.transaction import PostCommitHookProperties, create_table_with_add_actions

    path.mkdir(parents=True, exist_ok=True)
    additions, columns = list(map(_addition, parts)), Schema.from_arrow(schema)
    for part in parts:
        shutil.move(part.path, path / part.path.name)
    hooks = PostCommitHookProperties(create_checkpoint=False, cleanup_expired_logs=False)
    with reaching_log(path) as arguments:
        if table := open_table(arguments):
            table.create_write_transaction([*additions], "overwrite", columns, post_commithook_properties=hooks)
        else:
            create_table_with_add_actions(
                schema=columns, add_actions=additions, **arguments, post_commithook_properties=hooks
            )


def _addition(part: Part) -> AddAction:
    from deltalake.transaction import AddAction

    with part.path.open("rb") as file:
        statistics = json.dumps({"numRecords": pq.read_metadata(file).num_rows})
    return AddAction(part.path.name, part.size, {}, time.time_ns() // 10**6, True, statistics)
