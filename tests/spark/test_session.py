"""What is settled before Spark starts: its version, Java and the master."""

import importlib.metadata
import signal
import threading
import time
from types import SimpleNamespace

import psutil
import pyspark
import pytest

import equitok
import runs
from equitok import EquitokError
from equitok.spark.doctor import examine
from equitok.spark.launch.interrupts import interruptible
from equitok.spark.launch.java import java_version
from equitok.spark.launch.versions import delta_package
from equitok.spark.session import open_session


def test_missing_java_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    done = runs.equitok("doctor")
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.splitlines()[-1].startswith("FAILED Java      Spark needs Java")


@pytest.mark.parametrize(
    ("spark_version", "banner", "outcome"),
    [
        ("3.5.6", "1.8.0_402", 8),
        ("3.5.2-amzn-1", "11.0.2", 11),
        ("3.5.6", "21.0.1", "Java 21, too new for Spark 3.5.6, which runs on Java 8 to 17"),
        ("4.0.2", "11.0.2", "Java 11, too old for Spark 4.0.2, which runs on Java 17 to 21"),
        ("4.1.0", "25", "Java 25, too new"),
        ("4.2.0", "1.8.0_402", "Java 8, too old for Spark 4.2.0, which runs on Java 17 or later"),
        ("4.2.0", "25", 25),
    ],
)
def test_each_spark_takes_the_java_that_it_supports(tmp_path, monkeypatch, spark_version, banner, outcome):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "java").write_text(f"#!/bin/sh\necho 'openjdk version \"{banner}\"' >&2\n")
    (tmp_path / "bin" / "java").chmod(0o755)
    if isinstance(outcome, int):
        assert java_version(spark_version) == outcome
    else:
        with pytest.raises(EquitokError, match=outcome):
            java_version(spark_version)


@pytest.mark.parametrize(
    ("spark_version", "installed", "artifact"),
    [
        ("3.5.1", None, "delta-spark_2.12:3.2.0"),
        ("3.5.6", None, "delta-spark_2.12:3.3.2"),
        ("3.5.6", "3.1.0", "delta-spark_2.12:3.1.0"),
        ("3.5.6", "4.4.1", "delta-spark_2.12:3.3.2"),
        ("4.0.0", None, "delta-spark_2.13:4.0.1"),
        ("4.0.2", "4.0.0", "delta-spark_2.13:4.0.0"),
        ("4.0.2", None, "delta-spark_4.0_2.13:4.4.1"),
        ("4.1.2", "4.1.0", "delta-spark_4.1_2.13:4.1.0"),
        ("4.2.1", "4.1.0", "delta-spark_4.2_2.13:4.4.1"),
    ],
)
def test_delta_is_the_installed_one_where_that_suits_the_spark(monkeypatch, spark_version, installed, artifact):
    def version(name):
        if installed is None:
            raise importlib.metadata.PackageNotFoundError(name)
        return installed

    monkeypatch.setattr(importlib.metadata, "version", version)
    assert delta_package(spark_version) == f"io.delta:{artifact}"


@pytest.mark.parametrize("version", ["3.4.4", "4.3.0", "5.0.0.dev0"])
def test_a_spark_outside_the_range_is_refused_by_name(monkeypatch, version):
    message = f"Equitok runs on Spark 3.5, 4.0, 4.1 and 4.2, and this is Spark {version}"
    with pytest.raises(EquitokError, match=message):
        equitok.spark.train(SimpleNamespace(version=version), {"en": "text.txt"})
    monkeypatch.setattr(pyspark, "__version__", version)
    with pytest.raises(EquitokError, match=message), open_session():
        pass
    assert list(examine(None, None))[-1].detail.startswith(message)


@pytest.mark.parametrize("package", ["pyarrow", "pandas"])
def test_a_package_that_pyspark_rejects_is_named_before_spark_starts(monkeypatch, package):
    monkeypatch.setattr(f"{package}.__version__", "1.0.0")
    with pytest.raises(EquitokError, match=rf"(?i)cannot use .*{package} >= .*1\.0\.0.*Upgrade"), open_session():
        pass


def test_a_master_that_is_none_is_refused():
    with pytest.raises(EquitokError, match="not a Spark master"), open_session("localhost:7077"):
        pass


def test_local_mode_listens_on_loopback_only(spark):
    spark.range(1).mapInArrow(lambda batches: batches, "id long").collect()
    launcher = psutil.Process(spark.sparkContext._gateway.proc.pid)
    connections = [c for process in [launcher, *launcher.children(True)] for c in process.net_connections()]
    listening = {c.laddr.ip.removeprefix("::ffff:") for c in connections if c.status == psutil.CONN_LISTEN}
    assert "127.0.0.1" in listening
    assert listening <= {"127.0.0.1", "::1"}


def test_ctrl_c_cancels_a_running_job_and_stays_an_interrupt(spark, tmp_path):
    def endless(batches):
        (tmp_path / "started").touch()
        time.sleep(3600)
        yield from batches

    def press():
        while not (tmp_path / "started").exists():
            time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=press, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt), interruptible() as take_interrupts:
            take_interrupts(spark.sparkContext)
            spark.range(1, numPartitions=1).mapInArrow(endless, "id long").collect()
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert spark.range(3).count() == 3
