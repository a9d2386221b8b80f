"""Starts a session on a JVM of Equitok's own, or on that of spark-submit."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import psutil
import pyspark
from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.find_spark_home import _find_spark_home
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from equitok.core.errors import EquitokError
from equitok.runtime.batches import usable_cores
from equitok.spark.failures import explained
from equitok.spark.launch import defaults
from equitok.spark.launch.delta import add_delta, delta_settings
from equitok.spark.launch.interrupts import interruptible
from equitok.spark.launch.java import java_version
from equitok.spark.launch.s3 import add_s3


def spark_home() -> Path:
    """Returns the folder of the Spark that PySpark starts: SPARK_HOME, or the installed package."""
    return Path(_find_spark_home())


@contextmanager
def jvm_session(master: str | None, buckets: Collection[str], *, only_needed: bool) -> Iterator[SparkSession]:
    """Gives a new session, as `open_session` describes, and stops it. Raises EquitokError if it does not start."""
    with _jvm(master), interruptible() as take_interrupts, _socket_folder() as sockets:
        given = dict(SparkConf().getAll())
        settings = _settings(master, given, sockets) | ({} if only_needed else delta_settings(given))
        with explained():
            context = SparkContext(conf=SparkConf().setAll(list(settings.items())))
        try:
            # Equitok has no accumulators, and their server prints a trace when the JVM hangs up on a cancelled job.
            cast(Any, context._accumulatorServer).handle_error = lambda *_: None
            take_interrupts(context)
            # JARs are fetched only now, because YARN fails a driver that has no context after 100 seconds.
            add_s3(context, given, buckets, only_needed=only_needed)
            if not only_needed:
                add_delta(context, given)
            with explained():
                session = SparkSession.builder.getOrCreate()
            yield session
        finally:
            _stop(context)


@contextmanager
def _jvm(master: str | None) -> Iterator[None]:
    """Connects to spark-submit's JVM, or starts one and ends it afterwards."""
    if SparkContext._gateway is not None or "PYSPARK_GATEWAY_PORT" in os.environ:
        SparkContext._ensure_initialized()
        yield
        return
    java_version(pyspark.__version__)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    with tempfile.TemporaryFile() as noise:
        # What the JVM has to say reaches the user as exceptions. Its log is for those who ask for traces.
        output = {} if os.environ.get("EQUITOK_TRACEBACK") else {"stdout": noise, "stderr": noise}
        try:
            gateway = launch_gateway(SparkConf(loadDefaults=False).setAll(_launch_settings(master)), output)  # type: ignore[no-untyped-call]
        except (PySparkException, OSError) as error:
            noise.seek(0)
            lines = re.findall(r"(?m)^(?!WARNING)\S.*", noise.read().decode(errors="replace")) or [str(error)]
            raise EquitokError(f"Spark did not start: {lines[-1]}\nCheck Java and Spark's settings.") from error
        SparkContext._ensure_initialized(gateway=gateway)
        try:
            yield
        finally:
            _end(gateway)


def _launch_settings(master: str | None) -> list[tuple[str, str]]:
    """Returns the settings that only work if they are given before the JVM starts."""
    gigabytes = max(1, min(psutil.virtual_memory().total >> 32, 16))
    settings = {"spark.driver.memory": f"{gigabytes}g", "spark.driver.defaultJavaOptions": "-XX:+UseParallelGC"}
    file = Path(os.environ.get("SPARK_CONF_DIR") or spark_home() / "conf") / "spark-defaults.conf"
    chosen = file.read_text(errors="replace") if file.is_file() else ""
    chosen = re.sub(r"(?m)^\s*#.*", "", chosen) + os.environ.get("PYSPARK_SUBMIT_ARGS", "")
    if "SPARK_DRIVER_MEMORY" in os.environ or "driver.memory" in chosen or "driver-memory" in chosen:
        del settings["spark.driver.memory"]
    if re.search("JavaOptions|java-options", chosen) or "GC" in os.environ.get("JAVA_TOOL_OPTIONS", ""):
        del settings["spark.driver.defaultJavaOptions"]
    return [*settings.items(), *([("spark.master", master)] if master else [])]


def _stop(context: SparkContext) -> None:
    with suppress(Py4JError, OSError):  # a JVM that has died must not hide the error that says why
        if context._jsc is not None:  # the caller may have stopped it
            context.cancelAllJobs()
            (SparkSession._instantiatedSession or context).stop()


def _end(gateway: Any) -> None:
    SparkContext._gateway = SparkContext._jvm = None
    gateway.shutdown()
    gateway.proc.stdin.close()  # the JVM exits at the end of its input, and removes its temporary files
    try:
        gateway.proc.wait(20)
    except subprocess.TimeoutExpired:
        gateway.proc.kill()


def _socket_folder() -> tempfile.TemporaryDirectory[str]:
    """Makes a private folder with a short path: a socket's path holds about 100 bytes, and Spark's names take 43."""
    return tempfile.TemporaryDirectory(prefix="equitok-", dir="/tmp" if len(tempfile.gettempdir()) > 40 else None)


def _settings(master: str | None, given: dict[str, str], sockets: str) -> dict[str, str]:
    """Returns Equitok's default settings for Spark, overridden by those that the user has `given`."""
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        master = given.get("spark.master", master)
    master = master or given.get("spark.master", "local[*]")
    settings = defaults.APPLICATION | defaults.QUERIES
    if not os.environ.get("EQUITOK_TRACEBACK"):
        settings["spark.log.level"] = "OFF"  # of the driver only
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        threads = re.match(r"local\[(\d+)", master)
        slots = int(threads[1]) if threads else usable_cores()
        settings |= defaults.LOCAL_MODE | {"spark.sql.shuffle.partitions": str(4 * slots)}
        settings["spark.python.unix.domain.socket.dir"] = sockets
        # Workers must find this very package, also when it was found through sys.path alone.
        paths = [os.environ.get("PYTHONPATH"), str(Path(__file__).parents[3])]
        settings["spark.executorEnv.PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    chosen = {key: value for key, value in given.items() if (key, value) != ("spark.app.name", "pyspark-shell")}
    return settings | chosen | {"spark.master": master}
