"""`train` and `tokenize` on Spark, from and to an S3 server, over the same run on disk.

EQUITOK_STORE_BYTES sets the size of the text (default 1e9), and EQUITOK_STORE_FILES the number of small files (3000).
EQUITOK_STORE_ROWS chooses among the rows: parquet, jsonl, small, latency and hadoop.
"""

import json
import os
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from clusters.proxy import Request, proxy

from benchmarks import synthetic
from benchmarks.harness import Bench

_BYTES = int(float(os.environ.get("EQUITOK_STORE_BYTES", 1e9)))
_FILES = int(os.environ.get("EQUITOK_STORE_FILES", 3000))
_ROWS = os.environ.get("EQUITOK_STORE_ROWS", "parquet,jsonl,small,latency,hadoop").split(",")
_LANGUAGES = ("ar", "en")
_BYTES_PER_CHARACTER, _LINES_PER_DOCUMENT, _DOCUMENTS_PER_ROW_GROUP, _DOCUMENTS_PER_SMALL_FILE = 1.4, 8, 2000, 4
_LATENCY_SECONDS = 0.03
_KEYS_PER_PAGE = 1000


def run(bench: Bench) -> None:
    disk, s3 = bench.work / "store", import_module("s3_server")
    _write_corpora(bench, disk)
    with s3.serve(bench.work / "s3") as server, _environment(server.environment):
        bucket = s3.Prefix(server, f"{s3.BUCKET}/bench")
        for form, limit in (("parquet", 1.3), ("jsonl", 1.3), ("small", 1.5)):
            if form in _ROWS:
                _upload(bucket, disk, form)
                _compare(bench, form, {"disk": str(disk), "S3": bucket.uri()}, limit)
        if "latency" in _ROWS:
            _with_latency(bench, bucket, disk)
    if "hadoop" in _ROWS:
        # Hadoop's viewfs, mounted on the same folder, is a location that Python cannot open.
        (conf := bench.work / "conf").mkdir(exist_ok=True)
        (conf / "spark-defaults.conf").write_text(f"spark.hadoop.fs.viewfs.mounttable.t.link./store {disk.as_uri()}\n")
        with _environment({"SPARK_CONF_DIR": str(conf)}):
            _compare(bench, "parquet", {"disk": str(disk), "Hadoop": "viewfs://t/store"}, 2)
    for folder in (disk, bench.work / "s3"):
        shutil.rmtree(folder)


def _write_corpora(bench: Bench, root: Path) -> None:
    """Writes the same documents as Parquet and as JSONL, and the first of them as small files and as fewer."""
    for lang, folder in synthetic.generate(bench, int(_BYTES / _BYTES_PER_CHARACTER)).items():
        for form in ("parquet", "jsonl", "small", "few"):
            (root / form / lang).mkdir(parents=True)
        for number, source in enumerate(sorted(folder.iterdir())):
            lines = source.read_bytes().decode().split("\n")
            starts = range(0, len(lines), _LINES_PER_DOCUMENT)
            texts = ["\n".join(lines[start : start + _LINES_PER_DOCUMENT]) for start in starts]
            table = pa.table({"id": range(len(texts)), "text": texts})
            pq.write_table(table, root / "parquet" / lang / f"{number}.parquet", _DOCUMENTS_PER_ROW_GROUP)
            records = [json.dumps({"text": text}, ensure_ascii=False).encode() + b"\n" for text in texts]
            (root / "jsonl" / lang / f"{number}.jsonl").write_bytes(b"".join(records))
            for file in range(0 if number else _FILES // len(_LANGUAGES)):
                content = b"".join(records[file * _DOCUMENTS_PER_SMALL_FILE : (file + 1) * _DOCUMENTS_PER_SMALL_FILE])
                (root / "small" / lang / f"{file}.jsonl").write_bytes(content)
                with (root / "few" / lang / f"{file // 10}.jsonl").open("ab") as joined:
                    joined.write(content)
    shutil.rmtree(bench.work / "synthetic")


def _upload(bucket: Any, disk: Path, form: str) -> None:
    if not bucket.names(form):
        bucket.put(form, disk / form)


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Sets variables for the commands, and hides the user's own AWS settings from them."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    with patch.dict(os.environ, kept | dict(variables), clear=True):
        yield


def _seconds(bench: Bench, command: str, root: str, form: str, label: str) -> float:
    """Runs `train`, or `tokenize` with what that trained. The input and all output are below `root`."""
    languages, run = [f"--lang={lang}={root}/{form}/{lang}" for lang in _LANGUAGES], f"{root}/{label}/{form}-run"
    if command == "train":
        return bench.equitok("train", *languages, f"--out={run}").seconds
    return bench.equitok("tokenize", run, *languages, "--format=megatron", f"--out={root}/{label}/{form}-ids").seconds


def _compare(bench: Bench, form: str, roots: Mapping[str, str], limit: float) -> None:
    """Reports each command's time at the second of two roots, over its time at the first."""
    _, remote = roots
    for command in ("train", "tokenize"):
        what = f"{command}, {_FILES:,} small files" if form == "small" else f"{command}, {_BYTES / 1e9:g} GB of {form}"
        seconds = {name: _seconds(bench, command, root, form, f"{remote}-{name}") for name, root in roots.items()}
        for name, value in seconds.items():
            bench.report(f"{what}: {name}", value, "s")
        target = None if (form, command) == ("small", "tokenize") else limit
        bench.report(f"{what}: {remote} over disk", seconds[remote] / seconds["disk"], "times", at_most=target)


@dataclass
class _DistantStore:
    """Delays every request, and counts those of the driver's Python process."""

    requests: int = 0
    _connection: threading.local = field(default_factory=threading.local)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, request: Request) -> None:
        due = time.monotonic() + _LATENCY_SECONDS
        if not hasattr(self._connection, "is_driver"):
            self._connection.is_driver = request.client[1] in _driver_ports()
        with self._lock:
            self.requests += self._connection.is_driver
        time.sleep(max(0, due - time.monotonic()))


def _driver_ports() -> set[int]:
    ports = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.cmdline()[1:3] == ["-m", "equitok"]:
                ports |= {connection.laddr.port for connection in process.net_connections()}
    return ports


def _with_latency(bench: Bench, bucket: Any, disk: Path) -> None:
    """The driver's requests must not grow with the number of files, except for the pages of the listing."""
    store, requests = _DistantStore(), {}
    names = {"few": f"{_FILES // 10:,} small files", "small": f"{_FILES:,} small files"}
    names |= {form: f"{_BYTES / 1e9:g} GB of {form}" for form in ("parquet", "jsonl") if form in _ROWS}
    with proxy(bucket.server.endpoint, store) as url:
        for form, name in names.items():
            _upload(bucket, disk, form)
            for command in ("train", "tokenize"):
                store.requests = 0
                with _environment(bucket.server.environment | {"AWS_ENDPOINT_URL": url}):
                    seconds = _seconds(bench, command, bucket.uri(), form, "distant")
                requests[command, form] = store.requests
                bench.report(f"{command}, {name}: S3 with 30 ms a request", seconds, "s")
                bench.report(f"{command}, {name}: the driver's requests", store.requests, at_least=1)
    for command in ("train", "tokenize"):
        # A run also renews its lease every so often, so a longer one may make a few more requests.
        growth, allowed = requests[command, "small"] - requests[command, "few"], _FILES // _KEYS_PER_PAGE + 5
        bench.report(f"{command}: the driver's added requests for ten times the files", growth, at_most=allowed)
