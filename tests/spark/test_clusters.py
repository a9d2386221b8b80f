"""Spark Connect, and executors in processes of their own, on loopback. scripts/check-clusters has the rest."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

import equitok
import prose
import runs
from equitok.spark.launch.jvm import spark_home
from token_shards import read_delta

pytestmark = pytest.mark.spark

HOST = "127.0.0.1"
SURROUNDINGS = {"SPARK_HOME": str(spark_home()), "SPARK_LOCAL_IP": HOST}
SMALL = {"spark.driver.host": HOST, "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2"}


def conf_flags(settings):
    return [flag for key, value in settings.items() for flag in ("--conf", f"{key}={value}")]


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def serve(tmp_path):
    """Starts one of Spark's servers, waits for its port, and ends it and its children after the test."""

    def end(process):
        with suppress(psutil.NoSuchProcess):
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()

    def serve(program, *arguments, port, environment):
        log = tmp_path / f"{port}.log"
        with log.open("w") as output:
            command = [spark_home() / "bin" / program, *map(str, arguments)]
            scratch = {"SPARK_LOCAL_DIRS": str(tmp_path)}
            process = psutil.Popen(command, cwd=tmp_path, env=environment | scratch, stdout=output, stderr=output)
        stack.callback(end, process)
        deadline = time.monotonic() + 300
        while True:
            with suppress(OSError), socket.create_connection((HOST, port)):
                return
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
            time.sleep(0.2)

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def files(tmp_path):
    return prose.write(tmp_path / "text")


def test_training_and_tokenizing_work_over_spark_connect(tmp_path, serve, files):
    port = free_port()
    settings = SMALL | {
        "spark.connect.grpc.binding.address": HOST,
        "spark.connect.grpc.binding.port": port,
    }
    server = ["--master", "local[2]", "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    environment = os.environ | SURROUNDINGS | {"PYSPARK_PYTHON": sys.executable}
    serve("spark-submit", *server, *conf_flags(settings), port=port, environment=environment)
    flags = [*runs.lang_flags(files), f"--master=sc://{HOST}:{port}"]

    done = runs.equitok("train", *flags, *runs.SMALL_SARF_FLAGS, "--out", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    tokenizer = equitok.train(files, out=tmp_path / "here", **runs.SMALL_SARF)
    assert runs.tokenizer_files(tmp_path / "run") == runs.tokenizer_files(tmp_path / "here")

    done = runs.equitok("tokenize", tmp_path / "run", *flags, "--out", tmp_path / "ids", "--no-eos")
    assert done.returncode == 0, done.stderr
    assert read_delta(tmp_path / "ids")["ar"] == tokenizer.encode_batch(files["ar"].read_text().splitlines())

    done = runs.equitok("doctor", flags[-1])
    assert (done.returncode, "ok     executor" in done.stdout) == (0, True), done.stdout + done.stderr

    program = [sys.executable, "-c", _COUNTS_TOKENS, f"sc://{HOST}:{port}", tmp_path / "run"]
    done = subprocess.run(program, capture_output=True, text=True)
    assert done.stdout == f"[{len(tokenizer.encode('Teachers reload'))}, None]\n", done.stderr


_COUNTS_TOKENS = """
import sys
from equitok.spark.functions import count_tokens
from equitok.spark.session import open_session

with open_session(sys.argv[1], only_needed=True) as spark:
    frame = spark.sql("VALUES ('Teachers reload'), (NULL)")
    print([count for (count,) in frame.select(count_tokens(sys.argv[2], "col1")).collect()])
"""

_KILLS_AN_EXECUTOR = """
import sys, psutil
from contextlib import suppress
from equitok.cli import main
from equitok.merges.sharded import ShardedEngine

advance = ShardedEngine.advance
def fatal(engine, picker):
    advance(engine, picker)
    ShardedEngine.advance = advance
    worker = psutil.Process(engine.facts()["shards"][1]["pid"])
    executor = next(p for p in worker.parents() if "CoarseGrainedExecutorBackend" in " ".join(p.cmdline()))
    for process in [executor, *executor.children(recursive=True)]:  # as when its machine is lost
        with suppress(psutil.NoSuchProcess):
            process.kill()
ShardedEngine.advance = fatal
main(sys.argv[1:])
"""


def test_an_executor_killed_in_mid_merge_changes_no_file_and_no_jar_is_fetched(tmp_path, files):
    flags = [
        "--recipe=plain",
        "--vocab-size=900",
        "--engine=sharded",
        "--set=shards=2",
        "--set=keep_preprocessed=false",
    ]
    flags += [*runs.lang_flags(files), "--master=local-cluster[2,1,1024]", f"--out={tmp_path / 'run'}"]
    environment = os.environ | SURROUNDINGS | {"SPARK_SCALA_VERSION": "2.13", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    program = [sys.executable, "-c", _KILLS_AN_EXECUTOR, "train", *flags]
    done = subprocess.run(program, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not list(tmp_path.glob("cache/**/*.jar"))
    assert runs.manifest(tmp_path / "run")["stages"]["merge"]["words"]["lost_shards"] >= 1
    equitok.train(files, "plain", tmp_path / "here", vocab_size=900)
    assert runs.tokenizer_files(tmp_path / "run") == runs.tokenizer_files(tmp_path / "here")
