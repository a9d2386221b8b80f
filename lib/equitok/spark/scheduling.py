"""Decides how many tasks share some work, and whether their Python can open a location itself."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import SparkSession

from equitok.core.errors import EquitokError
from equitok.spark.capacity import ASSUMED_CORES, cores, is_on_this_machine
from equitok.spark.exchange import Feed, as_feed
from equitok.storage.hadoop import running_hadoop
from equitok.storage.locations import Location, portable
from equitok.text.batches import Batches

_TASK_BYTES = 2 << 30
"""Each task that counts words sends its whole table to the shuffle, so tasks should be few and long."""

_Item = TypeVar("_Item")
_dumps: Callable[[object], bytes] = cloudpickle.dumps


def task_count(session: SparkSession, size: int) -> int:
    """Returns into how many tasks to divide `size` stored bytes, if they have that many splits.

    A cluster's executors may register after the job is planned, so the plan does not rely on those that it sees.
    """
    slots = cores(session) if is_on_this_machine(session) else max(cores(session), ASSUMED_CORES // 2)
    return max(2, -(-size // (_TASK_BYTES * slots))) * slots


def deal(sizes: Sequence[int], tasks: int) -> list[list[int]]:
    """Divides the positions of `sizes` into at most `tasks` groups of about equal total size."""
    groups: list[list[int]] = [[] for _ in range(min(tasks, len(sizes)))]
    loads = [(0, group) for group in range(len(groups))]
    for position in sorted(range(len(sizes)), key=lambda position: -sizes[position]):
        load, group = loads[0]
        groups[group].append(position)
        heapq.heapreplace(loads, (load + sizes[position] + 1, group))
    return sorted(map(sorted, groups))


def as_tasks(session: SparkSession, groups: Sequence[Sequence[Any]]) -> Feed:
    """Returns a feed with one task for each group. `items_of` gives a task its group back."""
    pickles = pa.array([_dumps(list(group)) for group in groups], pa.large_binary())
    return as_feed(session, pa.table({"items": pickles}), len(groups))


def items_of(batches: Batches) -> Iterator[Any]:
    """Takes the batches of `as_tasks`, and returns the items."""
    return (item for batch in batches for items in batch["items"].to_pylist() for item in cloudpickle.loads(items))


def reading_tasks(
    session: SparkSession,
    items: Sequence[_Item],
    sizes: Sequence[int],
    read: Callable[[_Item], Batches],
    tasks: int = 0,
) -> Feed:
    """Returns the batches that `read` gives for all items, which are dealt to `tasks` tasks or to a fitting number."""
    groups = deal(sizes, tasks or task_count(session, sum(sizes)))
    feed = as_tasks(session, [[items[position] for position in group] for group in groups])
    return Feed(feed.frame, partial(_read_items, feed.task, read))


def _read_items(unpack: Callable[[Batches], Batches], read: Callable[[Any], Batches], batches: Batches) -> Batches:
    for item in items_of(unpack(batches)):
        yield from read(item)


class Reach:
    """Tells whether the executors' Python can open a location. It asks an executor at most once for each store."""

    def __init__(self, session: SparkSession) -> None:
        self._session = session
        self._answers: dict[tuple[str, str], bool] = {}

    def __call__(self, location: Location) -> bool:
        if isinstance(location, Path):
            return True
        if not location.driver().is_portable:
            return False
        hadoop = running_hadoop(location.scheme, location.authority)
        has_no_alternative = location.scheme == "hf" or (hadoop is not None and hadoop.driver is None)
        if has_no_alternative or is_on_this_machine(self._session):
            return True
        if (store := (location.scheme, location.authority)) not in self._answers:
            while location.path and not location.exists():
                location = location.parent
            task = partial(_sees, portable(location))
            self._answers[store] = (
                self._session.range(1, numPartitions=1).mapInArrow(task, "sees boolean").collect()[0][0]
            )
        return self._answers[store]


def _sees(location: Location, _: Batches) -> Batches:
    try:
        sees = location.exists()
    except (OSError, EquitokError):
        sees = False
    yield pa.record_batch([[sees]], ["sees"])
