"""Runs work on planned splits whose files only Spark can reach.

Spark fetches the files whole, and brings each split's files together in their order. A task therefore gets the records
that it would have read itself, so `tokenize` writes the same shards by either route, and resumes by split.
"""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import groupby
from operator import itemgetter
from typing import IO, TYPE_CHECKING, Any

import pyarrow as pa

from equitok.reading import Split
from equitok.reading.splitting import Bundle, FileSplit, joined, read_listed
from equitok.spark import fetching
from equitok.spark.datasets import SparkDataset
from equitok.spark.writing import Step, numbered
from equitok.storage.locations import Location
from equitok.text.batches import Batches

if TYPE_CHECKING:
    from equitok.spark.backend import SparkBackend

Work = Callable[[Batches, Location], Any]
"""Takes a split's RECORDS and a folder to write into, and returns JSON."""

_CONTENTS = pa.schema([("split", pa.int64()), ("member", pa.int64()), ("content", pa.large_binary())])


def members(split: Split) -> list[FileSplit]:
    """Returns the files, or parts of files, that a split reads, in order."""
    if isinstance(split, Bundle):
        return [file for member in split.members for file in members(member)]
    assert isinstance(split, FileSplit)
    return [split]


def run(backend: SparkBackend, jobs: Mapping[int, tuple[Work, Split]], folder: Location) -> list[tuple[int, Any]]:
    """Calls each numbered job's work on its split. Returns each number with its result."""
    # Spark gives no row for an empty file.
    files = {number: [each for each in members(split) if each.file.size] for number, (_, split) in jobs.items()}
    datasets = []
    if empty := [{"split": number, "member": 0, "content": b""} for number, own in files.items() if not own]:
        datasets.append(backend.scatter(pa.Table.from_pylist(empty, _CONTENTS)))
    if single := {number: own for number, own in files.items() if len(own) == 1}:
        datasets.append(_contents(backend, single))
    if bundles := {number: own for number, own in files.items() if len(own) > 1}:
        tasks = fetching.whole_file_tasks(backend.session, [each.file.size for own in bundles.values() for each in own])
        together = _contents(backend, bundles).frame.repartition(min(tasks, len(bundles)), "split")
        datasets.append(SparkDataset(backend, together.sortWithinPartitions("split", "member"), _CONTENTS, (iter,)))
    return reduce(SparkDataset.union, datasets).write(partial(_steps, jobs), folder)


def _contents(backend: SparkBackend, files: Mapping[int, Sequence[FileSplit]]) -> SparkDataset:
    """Returns a row of _CONTENTS for each file of each numbered split. Several splits may read parts of one file."""
    places, sizes = defaultdict(list), {}
    for number, own in files.items():
        for position, each in enumerate(own):
            places[each.file.path].append((number, position))
            sizes[each.file.path] = each.file.size
    feed = fetching.whole_files(backend.session, sizes, partial(_placed, dict(places)))
    return SparkDataset(backend, feed.frame, _CONTENTS, (feed.task,))


def _placed(places: Mapping[str, Sequence[tuple[int, int]]], name: str, stream: IO[bytes]) -> Batches:
    content = pa.array([stream.read()], pa.large_binary())
    return (pa.record_batch([[number], [position], content], schema=_CONTENTS) for number, position in places[name])


def _steps(jobs: Mapping[int, tuple[Work, Split]], batches: Batches) -> Iterator[Step]:
    rows = (row for batch in batches for row in zip(batch["split"].to_pylist(), batch["content"], strict=True))
    for number, own in groupby(rows, itemgetter(0)):
        work, split = jobs[number]
        yield partial(numbered, number, partial(work, _records(split, (content.as_py() for _, content in own))))


def _records(split: Split, contents: Iterator[bytes]) -> Batches:
    """Returns the batches of `split.read()`, given the content of each of its files that is not empty."""
    if isinstance(split, Bundle):
        yield from joined(batch for member in split.members for batch in _records(member, contents))
    elif isinstance(split, FileSplit):
        yield from read_listed(io.BytesIO(next(contents) if split.file.size else b""), split.file, split.request)
