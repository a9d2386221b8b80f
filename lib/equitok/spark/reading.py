"""Places reading on Spark. Executors open files themselves where they can. Spark fetches the rest."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

from equitok.reading import Source, Split, splits
from equitok.reading.records import Request
from equitok.reading.splitting import SPLIT_BYTES
from equitok.settings import Settings
from equitok.spark import fetching
from equitok.spark.capacity import cores, has_jvm, is_on_this_machine
from equitok.spark.exchange import Feed
from equitok.spark.listing import column, delta_rows, open_source
from equitok.storage.hadoop import hadoop_driver
from equitok.storage.locations import Uri, as_location
from equitok.text.batches import Batches

# A shuffle costs about as much as this many passes over the text.
_SHUFFLE_PASSES = 4
# Each task that counts words sends its whole table to the shuffle, so tasks should be few and long.
_TASK_BYTES = 2 << 30

_Item = TypeVar("_Item")


def feeds(session: SparkSession, sources: Sequence[Source], settings: Settings) -> list[Feed]:
    """Returns feeds that together give the sources' RECORDS."""
    direct = [source for source in sources if is_read_directly(session, source)]
    found = _direct_feeds(session, splits(direct, settings), settings.partitions)
    for source in sources:
        if source not in direct:
            request = Request(settings, source.lang)
            for feed in fetching.fetch(session, source, request):
                partitions = settings.partitions or _spread_over(session, feed.unsplittable_bytes, feed.bytes)
                found.append(feed.spread(partitions) if partitions else feed)
    return found


def is_read_directly(session: SparkSession, source: Source) -> bool:
    """Whether executors open the source's files themselves: local ones, or a store that Hadoop has no class for."""
    if isinstance(uri := as_location(source.path), Uri):
        return has_jvm(session) and hadoop_driver(uri.scheme, uri.authority) is None
    return bool(source.files) and (not source.spooled or is_on_this_machine(session))


def _direct_feeds(session: SparkSession, pieces: list[Split], partitions: int | None) -> list[Feed]:
    total = sum(split.size for split in pieces)
    if partitions and pieces:
        feed = _as_tasks(session, pieces, partitions)
        return [feed.spread(partitions) if len(pieces) < partitions else feed]
    long = [split for split in pieces if _spread_over(session, split.size, total)]
    found = [_as_tasks(session, long, len(long)).spread(cores(session))] if long else []
    if rest := [split for split in pieces if split not in long]:
        found.append(_as_tasks(session, rest, _task_count(session, total)))
    return found


def _task_count(session: SparkSession, size: int) -> int:
    return max(2, -(-size // (_TASK_BYTES * cores(session)))) * cores(session)


def parts_feed(session: SparkSession, parts: Sequence[Split]) -> Feed:
    """Returns the rows of one or more files, which the workers read themselves."""
    return _as_tasks(session, list(parts), _task_count(session, sum(part.size for part in parts)))


def deal(items: Sequence[_Item], tasks: int, size: Callable[[_Item], int]) -> list[list[_Item]]:
    """Divides the items into at most `tasks` groups of about equal total `size`."""
    longest_first = sorted(items, key=size, reverse=True)
    return [longest_first[first::tasks] for first in range(min(tasks, len(items)))]


def _as_tasks(session: SparkSession, pieces: list[Split], tasks: int) -> Feed:
    groups = deal(pieces, tasks, lambda split: split.size)
    return Feed(session.range(len(groups), numPartitions=len(groups)), partial(_read_splits, groups))


def _spread_over(session: SparkSession, unsplittable: int, total: int) -> int:
    """Over how many partitions to shuffle what one task must read, or 0 if that would not pay."""
    count = cores(session)
    return count if unsplittable > max(SPLIT_BYTES, _SHUFFLE_PASSES * total // count) else 0


def _read_splits(groups: list[list[Split]], batches: Batches) -> Batches:
    for batch in batches:
        for number in batch.column(0).to_pylist():
            for split in groups[number]:
                yield from split.read()


def fingerprint(session: SparkSession, source: Source) -> dict[str, Any]:
    """Returns JSON that changes when a source that is not local does. For a DataFrame that takes a pass."""
    if is_read_directly(session, source):
        return source.fingerprint()
    if source.frame is not None:
        hashable = [field.name for field in source.frame.schema if field.dataType.typeName() in fetching.PLAIN_TYPES]
        hashes = sql.xxhash64(*map(column, hashable)).cast("decimal(38, 0)")
        rows, digest = source.frame.agg(sql.count("*"), sql.sum(hashes)).first()
        return {"path": source.path, "rows": rows, "hash": str(digest)}
    open_source(session, source)
    if source.table is not None:
        table = delta_rows(session, source.table)
        files = hashlib.sha256(repr(sorted(table.inputFiles())).encode()).hexdigest()
        return {"path": source.path, "version": source.table.version, "sha256": files}
    digest, size = hashlib.sha256(repr(list(source.files)).encode()), sum(file.size for file in source.files)
    return {"path": source.path, "files": len(source.files), "bytes": size, "sha256": digest.hexdigest()}
