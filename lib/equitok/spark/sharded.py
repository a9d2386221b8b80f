"""Places the sharded engine on Spark: one barrier stage, whose tasks each keep a shard until all merges are learned."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from functools import partial
from threading import Thread
from typing import Any

from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession

from equitok.core.errors import EquitokError
from equitok.merges import InitialVocabulary
from equitok.merges.channel import Listener, ShardAccess
from equitok.merges.sharded import ShardedEngine, serve
from equitok.settings import Settings
from equitok.spark.capacity import await_slots, has_jvm, is_dynamic, running_slots
from equitok.text.batches import Batches

_SECONDS_FOR_EXECUTORS = 30
_SECONDS_TO_END = 10


def obstacle(session: SparkSession, settings: Settings) -> str | None:
    """Returns why the session cannot run the sharded engine with these settings, or None if it can.

    Waits a while for executors that are still starting.
    """
    if not has_jvm(session):
        return "The sharded engine does not run over Spark Connect. Use --engine driver, or spark-submit."
    if is_dynamic(session):
        return (
            "The sharded engine needs a fixed set of executors. "
            "Set spark.dynamicAllocation.enabled=false, or use --engine driver."
        )
    wanted = settings.shards or 1
    slots = await_slots(session, wanted, min(_SECONDS_FOR_EXECUTORS, settings.shard_timeout))
    if slots is None:
        return "The sharded engine needs Spark's scheduler, which this session keeps closed. Use --engine driver."
    if slots < wanted:
        return (
            f"The sharded engine needs {wanted} task slots at once, and Spark has {slots}. "
            "Add executors or cores, lower the setting shards, or use --engine driver."
        )
    return None


def _listen(session: SparkSession, settings: Settings) -> Listener:
    context = session.sparkContext
    host = bind = "127.0.0.1"
    if not str(context.master).startswith("local"):
        host = context.getConf().get("spark.driver.host", host).strip("[]")
        bind = context.getConf().get("spark.driver.bindAddress", host).strip("[]")
    return Listener(bind, host, settings.shard_port, settings.shard_timeout)


def _hold_shard(access: ShardAccess, initial: InitialVocabulary, batches: Batches) -> Batches:
    task = TaskContext.get()
    assert task is not None
    serve(access, task.partitionId(), initial, batches)
    yield from ()


class _Job:
    """A Spark job that runs while the driver chooses merges."""

    def __init__(self, frame: DataFrame) -> None:
        self._context = frame.sparkSession.sparkContext
        self._group = f"equitok-shards-{secrets.token_hex(8)}"
        self._outcome: Future[object] = Future()
        self._thread = Thread(target=self._run, args=(frame,), daemon=True)
        self._thread.start()

    def _run(self, frame: DataFrame) -> None:
        try:
            self._context.setJobGroup(self._group, "Equitok: shards", interruptOnCancel=True)
            self._outcome.set_result(frame.collect())
        except BaseException as error:
            self._outcome.set_exception(error)

    def is_working(self) -> bool:
        """Whether any task of the job is running. Raises the job's error if it has ended."""
        if self._outcome.done():
            self._outcome.result()
            raise EquitokError("The shards' job ended before the merges did. Run the same command again.")
        tracker = self._context.statusTracker()
        jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(self._group)))
        stages = filter(None, (tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds))
        return any(stage.numActiveTasks for stage in stages)

    def end(self, grace_seconds: float) -> None:
        self._thread.join(grace_seconds)
        if self._thread.is_alive():
            with suppress(Exception):  # if the JVM is gone, the error that ended the merges is the one to show
                self._context.cancelJobGroup(self._group)
            self._thread.join(_SECONDS_TO_END)


@contextmanager
def spark_engine(initial: InitialVocabulary, words: DataFrame, settings: Settings) -> Iterator[ShardedEngine]:
    """Gives an engine whose shards hold `words` on the executors. Raises EquitokError if there is an `obstacle`."""
    session = words.sparkSession
    if reason := obstacle(session, settings):
        raise EquitokError(reason)
    count = settings.shards or running_slots(session) or 1
    with closing(_listen(session, settings)) as listener:
        # Words are partitioned by hash, so that a retried task holds the same rows. Spark retries a failed barrier
        # stage only if it feeds a shuffle, so an empty shuffle follows it.
        task: Any = partial(_hold_shard, listener.access, initial)
        job = _Job(words.repartition(count, "word").mapInArrow(task, "none int", barrier=True).repartition(1))
        grace_seconds = 0
        try:
            with closing(ShardedEngine(listener, count, job.is_working)) as engine:
                yield engine
            grace_seconds = _SECONDS_TO_END
        finally:
            job.end(grace_seconds)
