"""Chooses between this process and Spark."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from equitok.core.errors import EquitokError

if TYPE_CHECKING:
    from equitok.spark.cluster import SparkCluster

OpenSpark = Callable[[], AbstractContextManager["SparkCluster"]]


def choose_cluster(
    master: str | None, *, in_process: bool | None, locations: Sequence[str | os.PathLike[str] | None] = ()
) -> OpenSpark | None:
    """Returns a function that opens Spark, or None to run in process.

    `locations` are the job's inputs and its output. Spark gets Hadoop's S3 connector if one of them needs it.
    """
    if in_process and master:
        raise EquitokError("Give --master or --in-process, not both.")
    if in_process or (in_process is None and master is None):
        return None
    return partial(_open_spark, master, [os.fspath(each) for each in locations if each])


@contextmanager
def _open_spark(master: str | None, locations: Sequence[str]) -> Iterator[SparkCluster]:
    from equitok.spark.cluster import on_session  # loads pyspark
    from equitok.spark.session import open_session

    with open_session(master, locations, only_needed=True) as session, on_session(session) as cluster:
        yield cluster
