"""What a session has to offer: its settings, its JVM, its task slots and the driver's memory.

A managed session may refuse any of these questions, so each has an answer for that case.
"""

import re
import time
from contextlib import suppress
from typing import Any

from pyspark.sql import SparkSession

from equitok.backend.memory import free_memory
from equitok.spark.failures import SPARK_ERRORS

ASSUMED_CORES = 200
"""Spark's own default for the partitions of a shuffle."""


def setting(session: SparkSession, key: str, default: str | None = None) -> str | None:
    """Returns one of Spark's settings: `default` if it is not set, and None if the session refuses to tell."""
    with suppress(Exception):  # each platform refuses with an error of its own
        return session.conf.get(key, None) or default
    return None


def is_enabled(session: SparkSession, key: str) -> bool:
    """Whether a boolean setting is known to be true."""
    return (setting(session, key) or "").strip().lower() == "true"


def _count(session: SparkSession, key: str) -> int | None:
    """Returns a setting that is a number, or None if it is unset or a word such as "auto"."""
    value = (setting(session, key) or "").strip()
    return int(value) if value.isdecimal() else None


def has_jvm(session: SparkSession) -> bool:
    """Whether the session has a SparkContext. Spark Connect has only the DataFrame API."""
    with suppress(AttributeError, NotImplementedError, *SPARK_ERRORS):
        return hasattr(session, "_jvm") and session.sparkContext is not None
    return False


def is_on_this_machine(session: SparkSession) -> bool:
    """Whether executors are sure to see the driver's own files."""
    return has_jvm(session) and str(session.sparkContext.master).startswith("local")


def is_dynamic(session: SparkSession) -> bool:
    """Whether executors come and go with the load."""
    key = "spark.dynamicAllocation.enabled"
    if has_jvm(session):  # the scheduler goes by the context's settings, which stay readable
        with suppress(*SPARK_ERRORS):
            return str(session.sparkContext.getConf().get(key, "false")).strip().lower() == "true"
    return is_enabled(session, key)


def cores(session: SparkSession) -> int:
    """Returns how many tasks to plan for at once: the session's slots, or an estimate until they are known."""
    assumed = _count(session, "spark.sql.shuffle.partitions") or ASSUMED_CORES
    if not has_jvm(session):
        return assumed
    present = session.sparkContext.defaultParallelism
    if is_on_this_machine(session):
        return present
    if not is_dynamic(session):  # until an executor has registered, Spark reports 2 cores
        return assumed if running_slots(session) == 0 else present
    # Spark adds executors only for tasks that wait, so planning for those present would keep the cluster small.
    most = _count(session, "spark.dynamicAllocation.maxExecutors") or assumed
    return max(present, min(assumed, most * (_count(session, "spark.executor.cores") or 1)))


def running_slots(session: SparkSession) -> int | None:
    """Returns how many tasks the executors that have started can run at once, or None if the session does not tell."""
    if has_jvm(session):
        context: Any = session.sparkContext
        with suppress(*SPARK_ERRORS):
            scala = context._jsc.sc()
            return int(scala.maxNumConcurrentTasks(scala.resourceProfileManager().defaultResourceProfile()))
    return None


def await_slots(session: SparkSession, wanted: int, seconds: float) -> int | None:
    """Returns `running_slots` as soon as they reach `wanted`, or after `seconds`. Local mode never waits."""
    deadline = time.monotonic() + seconds
    while (slots := running_slots(session)) is not None and slots < wanted and time.monotonic() < deadline:
        if re.match(r"local(\[|$)", str(session.sparkContext.master)):
            break
        time.sleep(0.2)
    return slots


def result_limit(session: SparkSession) -> int:
    """Returns the most bytes that a job may bring to the driver. They pass through the heap of its JVM."""
    context: Any = session.sparkContext
    heap = int(context._jvm.java.lang.Runtime.getRuntime().maxMemory())
    return min(heap // 2, int(context._jsc.sc().conf().getSizeAsBytes("spark.driver.maxResultSize", "1g")) or heap)


def driver_memory(session: SparkSession) -> int:
    """Returns how many more bytes the driver's Python may take, beside a JVM whose heap may still grow."""
    import psutil  # slow to load

    if not has_jvm(session):
        return free_memory()
    context: Any = session.sparkContext
    conf, runtime = context._jsc.sc().conf(), context._jvm.java.lang.Runtime.getRuntime()
    free = free_memory() - (0 if is_on_this_machine(session) else runtime.maxMemory() - runtime.totalMemory())
    if context.master == "yarn" and conf.get("spark.submit.deployMode", "") == "cluster":
        # YARN kills a container that outgrows the heap plus this overhead, and needs no cgroup for that.
        heap_mb = conf.getSizeAsMb("spark.driver.memory", "1g")
        least_mb = conf.getSizeAsMb("spark.driver.minMemoryOverhead", "384m")
        usual_mb = max(least_mb, int(heap_mb * float(conf.get("spark.driver.memoryOverheadFactor", "0.1"))))
        overhead = re.sub(r"^(\d+)$", r"\1m", conf.get("spark.driver.memoryOverhead", str(usual_mb)).strip())
        free = min(free, (conf.getSizeAsMb("equitok.unset", overhead) << 20) - psutil.Process().memory_info().rss)
    return max(0, int(free))
