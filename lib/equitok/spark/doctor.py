"""Checks that a run could succeed here: Java, Spark, every executor, and writing a Delta table."""

from __future__ import annotations

import json
import os
import platform
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import gettempdir

import pyarrow as pa
import pyspark
from pyspark.sql import SparkSession

from equitok.core.errors import EquitokError
from equitok.core.version import __version__
from equitok.spark.capacity import await_slots, cores, has_jvm, is_dynamic, is_on_this_machine, setting
from equitok.spark.cluster import check_output
from equitok.spark.failures import explained
from equitok.spark.launch.connect import CONNECT_MODE
from equitok.spark.launch.java import java_version
from equitok.spark.launch.versions import release_of
from equitok.spark.session import open_session
from equitok.storage.locations import as_location
from equitok.text.batches import Batches
from equitok.text.splitter import SplitRule, kernels

_MOST_PROBES = 4096
_PROBE_SECONDS = 0.5
_EXECUTOR_SECONDS = 60


@dataclass(frozen=True)
class Finding:
    """The result of one check."""

    subject: str
    ok: bool
    detail: str


def examine(master: str | None, out: str | None) -> Iterator[Finding]:
    """Yields a finding for each check of `master` and `out`. Stops at a failure that later checks depend on."""
    yield _check("driver", lambda: _describe(_surroundings()))
    if CONNECT_MODE not in os.environ and not (master or os.environ.get("SPARK_REMOTE", "")).startswith("sc://"):
        if not (version := _check("Spark", lambda: str(release_of(pyspark.__version__)))).ok:
            yield version
            return
        yield (java := _check("Java", lambda: f"version {java_version(pyspark.__version__)}"))
        if not java.ok:
            return
    with ExitStack() as stack:
        try:
            session = stack.enter_context(open_session(master, [out] if out else [], only_needed=True))
        except EquitokError as error:
            yield Finding("Spark", False, str(error))
            return
        yield Finding("Spark", True, f"{session.version} at {setting(session, 'spark.master') or 'a managed cluster'}")
        executors = list(_executors(session))
        yield from executors
        if all(finding.ok for finding in executors):
            if out is not None:
                yield _check("output", partial(_output, session, out))
            elif is_on_this_machine(session):
                yield _check("Delta", partial(_output, session, gettempdir()))


def _check(subject: str, look: Callable[[], str]) -> Finding:
    try:
        with explained():
            return Finding(subject, True, look())
    except (EquitokError, OSError) as error:
        return Finding(subject, False, str(error))


def _surroundings() -> dict[str, str]:
    SplitRule().split("A trial of the C core.")
    python = ".".join(platform.python_version_tuple()[:2])
    return {"equitok": __version__, "python": python, "machine": platform.machine(), "kernels": kernels.active()}


def _describe(found: dict[str, str]) -> str:
    return "equitok {equitok}, Python {python}, {machine} with {kernels} kernels".format_map(found)


def _probe(batches: Batches) -> Batches:
    time.sleep(_PROBE_SECONDS)  # holds the slot, so that the other tasks must go elsewhere
    # Workers are forked from one daemon per executor.
    place = f"{socket.gethostname()} (process {os.getppid()})"
    for _ in batches:
        yield pa.RecordBatch.from_pydict({"place": [place], "found": [json.dumps(_surroundings())]})


def _executors(session: SparkSession) -> Iterator[Finding]:
    try:
        with explained():
            _await_executors(session)
            tasks = min(2 * cores(session), _MOST_PROBES if has_jvm(session) and not is_dynamic(session) else 32)
            rows = session.range(tasks, numPartitions=tasks).mapInArrow(_probe, "place string, found string").collect()
    except EquitokError as error:
        yield Finding("executors", False, str(error))
        return
    for place, report in sorted(set(rows)):
        found = json.loads(report)
        same = found["equitok"] == __version__
        advice = "" if same else f". The driver has {__version__}: run scripts/pack again."
        yield Finding("executor", same, f"{place}: {_describe(found)}{advice}")


def _await_executors(session: SparkSession) -> None:
    """A job on a cluster with no free worker would wait for ever."""
    if not is_dynamic(session) and await_slots(session, 1, _EXECUTOR_SECONDS) == 0:
        raise EquitokError("None has started. Check that workers are up, with the memory and cores asked for.")


def _output(session: SparkSession, out: str) -> str:
    """Tries to write a table where a run at `out` would, and leaves nothing behind."""
    place = as_location(out)
    if isinstance(place, Path):
        place = next(folder for folder in [place.absolute(), *place.absolute().parents] if folder.exists())
    return f"{out}: {check_output(session, place)}"
