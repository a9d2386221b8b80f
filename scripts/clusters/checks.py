"""What is run on every cluster, and compared with the same work in this process."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import psutil

import equitok
from clusters.installs import ROOT
from clusters.processes import CheckError, end, run, variables
from clusters.stores import Store

_RECIPE = ["--recipe=sarf", "--vocab-size=700", "--set=codes=40"]
_LANGUAGES = ("ar", "en")
_LOSE_AFTER = "read: started"


@dataclass(frozen=True)
class Cluster:
    """A running cluster, and how to start a Python program on it."""

    store: Store
    launcher: Sequence[object]
    """What comes before the program's path."""
    environment: Mapping[str, str]
    master: str | None = None
    """Given to Equitok, where the launcher does not name it."""
    has_executors: bool = True
    """Whether tasks run in processes of their own, one of which can be lost."""
    engine: str = "sharded"
    driver_logs: Callable[[], list[Path]] = list
    """Where the driver writes, if not to the launcher's output."""


class _ExecutorLoss:
    """Kills one executor with its Python workers, while one of those is at work in the middle of training."""

    def __init__(self, logs: Callable[[], str]) -> None:
        self._logs, self._is_due = logs, False
        self.has_happened = False

    def __call__(self) -> None:
        self._is_due = self._is_due or _LOSE_AFTER in self._logs()
        if self.has_happened or not self._is_due:
            return
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if process.name() == "java" and "CoarseGrainedExecutorBackend" in " ".join(process.cmdline()):
                    workers = [child for child in process.children(recursive=True) if "python" in child.name()]
                    if any(worker.status() == psutil.STATUS_RUNNING for worker in workers):
                        end(process)
                        self.has_happened = True
                        return


def in_process(folder: Path, name: str, *arguments: object) -> None:
    """Runs an Equitok command in `folder` without Spark, which gives the results to compare with."""
    command = [sys.executable, "-m", "equitok", name, *arguments, "--in-process"]
    run(command, folder / f"{name}.log", variables(PYTHONPATH=ROOT / "lib"))


def check(cluster: Cluster, work: Path) -> Iterator[str]:
    """Yields a line for each check that passes. Raises CheckError at the first that does not."""
    store, driver, here = cluster.store, work / "driver", work / "in-process"
    files = import_module("prose").write(here / "text", _LANGUAGES)
    store.put("text", here / "text")
    local = [f"--lang={lang}={path}" for lang, path in files.items()]
    stored = [f"--lang={lang}={store.location(f'text/{lang}.txt')}" for lang in files]
    master = [f"--master={cluster.master}"] if cluster.master else []

    def logs() -> str:
        return "".join(log.read_text(errors="replace") for log in [*driver.glob("*.log"), *cluster.driver_logs()])

    loss = _ExecutorLoss(logs)
    train = [*stored, *_RECIPE, *master, f"--engine={cluster.engine}", f"--out={store.location('run')}"]
    run([*cluster.launcher, ROOT / "jobs" / "train.py", *train], driver / "train.log", cluster.environment, loss)
    if cluster.has_executors and not loss.has_happened:
        raise CheckError("Training ended before an executor could be killed.")
    in_process(here, "train", *local, *_RECIPE, "--out=run")
    store.get("run/tokenizer", work / "tokenizer")
    compare(work / "tokenizer", here / "run" / "tokenizer", "*")
    yield f"train gives the same tokenizer{', though an executor was killed' if loss.has_happened else ''}"

    shards = ["--format=megatron", "--no-eos"]
    texts: list[str | None] = [
        *(line for path in files.values() for line in path.read_text().splitlines()[:3]),
        "",
        None,
    ]
    plan = {
        "master": cluster.master,
        "run": store.location("run"),
        "texts": texts,
        "commands": [
            ["doctor", f"--out={store.location('trial')}"],
            ["tokenize", store.location("run"), *stored, *shards, f"--out={store.location('shards')}"],
            ["tokenize", store.location("run"), *stored, "--no-eos", f"--out={store.location('ids')}"],
        ],
    }
    job = [Path(__file__).with_name("job.py"), json.dumps(plan).encode().hex()]  # YARN's shell would mangle quotes
    run([*cluster.launcher, *job], driver / "job.log", cluster.environment)
    if "ok     executor" not in logs() or "ok     output" not in logs():
        raise CheckError("The doctor did not check the executors and the output.")
    yield "doctor finds nothing wrong"

    in_process(here, "tokenize", "run", *local, *shards, "--out=shards")
    store.get("shards", work / "shards")
    compare(work / "shards", here / "shards", *(f"{lang}-*.{kind}" for lang in files for kind in ("bin", "idx")))
    tokenizer = equitok.Tokenizer.load(here / "run")
    store.get("ids", work / "ids")
    expected = {lang: tokenizer.encode_batch(path.read_text().splitlines()) for lang, path in files.items()}
    if import_module("token_shards").read_delta(work / "ids") != expected:
        raise CheckError("The Delta table of ids differs.")
    yield "tokenize gives the same Megatron shards, and the same ids in Delta"

    rows = json.loads(logs().partition("ROWS ")[2].partition("\n")[0])
    for text, row in zip(texts, rows, strict=True):
        ids = None if text is None else tokenizer.encode(text)
        if row != [ids, None if ids is None else len(ids), text]:
            raise CheckError(f"The column functions gave {row} for {text!r}.")
    yield "encode, count_tokens and decode give the same values"


def compare(found: Path, expected: Path, *patterns: str) -> None:
    """Raises CheckError unless the files that match each pattern have the same contents, in order of their names."""
    for pattern in patterns:
        ours, theirs = ([path.read_bytes() for path in sorted(folder.glob(pattern))] for folder in (found, expected))
        if not theirs or ours != theirs:
            raise CheckError(f"{found}/{pattern} differs from {expected}/{pattern}.")
