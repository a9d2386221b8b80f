"""Joins small shards, so that the number of shards follows the tokens and the languages, and not the input files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from equitok.storage.drivers import TRANSFERS
from equitok.storage.locations import Location
from equitok.tokenizing.receipts import Piece, Shard
from equitok.tokenizing.shards import WRITERS, ShardFormat
from equitok.tokenizing.task import new_attempt

_LEAST_TOKENS = 4 << 20
"""A shard is full at this many tokens, or at more in a corpus that would otherwise have too many shards."""
_MOST_FULL_SHARDS = 12_000
"""Megatron takes fewer than 32,767 shards. A small shard can be left between any two full ones."""

Group = tuple[str, list[Piece]]
"""Pieces that belong in one shard, with the name of the task that wrote the first."""


def plan(pieces_by_task: Mapping[str, Sequence[Piece]]) -> list[Group]:
    """Returns the shards that are still to be written. The tasks are in the order of the input, and that is kept.

    A language's small pieces in a row are joined until they fill a shard. A piece that fills one alone is not copied.
    """
    total = sum(piece["tokens"] for pieces in pieces_by_task.values() for piece in pieces)
    full = max(_LEAST_TOKENS, total // _MOST_FULL_SHARDS)
    groups: list[Group] = []
    filling: dict[tuple[str, bool], list[Piece]] = {}
    room: dict[tuple[str, bool], int] = defaultdict(int)
    for task, pieces in pieces_by_task.items():
        for piece in pieces:
            kind = piece["shard"]["lang"], piece["shard"]["validation"]
            if room[kind] <= 0 or piece["tokens"] >= full:
                filling[kind], room[kind] = [], full
                groups.append((task, filling[kind]))
            filling[kind].append(piece)
            room[kind] -= piece["tokens"]
    return [(task, pieces) for task, pieces in groups if not _is_one_shard(pieces)]


def _is_one_shard(pieces: Sequence[Piece]) -> bool:
    shard = pieces[0]["shard"]
    is_same = all(piece["shard"]["name"] == shard["name"] for piece in pieces)
    return is_same and sum(piece["documents"] for piece in pieces) == shard["documents"]


def join(shard_format: ShardFormat, mark: str, group: Group, folder: Location) -> Shard:
    """Copies a group's pieces into one new shard in `folder`."""
    (task, pieces), form = group, WRITERS[shard_format.form]
    first = pieces[0]["shard"]
    names = list(dict.fromkeys(piece["shard"]["name"] + end for piece in pieces for end in form.suffixes))
    with ThreadPoolExecutor(TRANSFERS) as pool:
        contents = dict(zip(names, pool.map(lambda name: (folder / name).read_bytes(), names), strict=True))
    with form(shard_format, folder, task, first["lang"], first["validation"], new_attempt(mark)) as writer:
        for piece in pieces:
            writer.copy(piece, [contents[piece["shard"]["name"] + end] for end in form.suffixes])
        return writer.finish()


def point_at(shard: Shard, pieces: Sequence[Piece]) -> None:
    """Changes the pieces to say where they are in the shard that joins them."""
    start = 0
    for piece in pieces:
        piece["shard"], piece["start"] = shard, start
        start += piece["documents"]
