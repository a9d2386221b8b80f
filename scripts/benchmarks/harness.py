"""What benchmarks share: the corpora, timed processes, trained runs, and figures held against their targets."""

import gzip
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import psutil

import equitok

# A process inherits its parent's peak memory as its own, so a small one stands between it and the benchmark.
_LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[2:])
open(sys.argv[1], "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    """Peak resident memory. For a process with children, such as Spark, the peak of their sum."""
    output: str


@dataclass
class Bench:
    corpora: Path
    work: Path
    """A scratch folder, removed when the benchmarks end."""
    missed: list[str] = field(default_factory=list)

    def text(self, lang: str) -> Path:
        """A training file, unpacked."""
        path = self.work / f"{lang}.txt"
        if not path.exists():
            with gzip.open(self.corpora / "train" / f"{lang}.txt.gz") as packed, path.open("wb") as plain:
                shutil.copyfileobj(packed, plain)
        return path

    def parallel(self, part: str, lang: str) -> Path:
        return self.corpora / "parallel" / f"{part}.{lang}.txt.gz"

    def lines(self, part: str, lang: str) -> list[str]:
        return gzip.decompress(self.parallel(part, lang).read_bytes()).decode().rstrip("\n").split("\n")

    def process(self, *arguments: object) -> Measured:
        """Runs this Python with `arguments`, and measures the whole process."""
        log, high_water = self.work / "process.log", self.work / "process.peak"
        command = [sys.executable, "-c", _LAUNCHER, high_water, sys.executable, *arguments]
        with log.open("w") as output:
            started, peak = time.perf_counter(), 0.0
            child = subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT)
            while child.poll() is None:
                peak = max(peak, _resident(child.pid))
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.5)
            seconds = time.perf_counter() - started
        if child.returncode:
            raise RuntimeError(f"{arguments} failed:\n{log.read_text()[-4000:]}")
        own = int(high_water.read_text()) * (1 if sys.platform == "darwin" else 1024)
        return Measured(seconds, max(peak, own) / 1e6, log.read_text())

    def equitok(self, *arguments: object) -> Measured:
        return self.process("-m", "equitok", *arguments)

    def train(self, name: str, langs: Sequence[str], *flags: object, dev: bool = False) -> Path:
        """Trains in process on the real files, into a folder called `name`. The same name resumes the same run."""
        arguments = [f"--lang={lang}={self.text(lang)}" for lang in langs]
        arguments += [f"--dev={lang}={self.parallel('dev', lang)}" for lang in langs if dev]
        self.equitok("train", "--in-process", "--out", self.work / name, *arguments, *flags)
        return self.work / name

    def score(self, run: Path, langs: Sequence[str]) -> dict[str, dict[str, float]]:
        """Returns the figures of `equitok.evaluate` on parallel/test and gold/, for each language and for `all`."""
        gold = {lang: path for lang in langs if (path := self.corpora / "gold" / f"{lang}.tsv").exists()}
        report = equitok.evaluate(run, {lang: self.parallel("test", lang) for lang in langs}, gold=gold)
        return {**report["languages"], "all": report["all"]}

    def report(
        self, name: str, value: float, unit: str = "", *, at_least: float | None = None, at_most: float | None = None
    ) -> None:
        """Prints a figure. One that misses its target makes scripts/bench fail, after the rest have run."""
        targets = [
            f"{word} {limit:,g}" for word, limit in (("at least", at_least), ("at most", at_most)) if limit is not None
        ]
        met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
        verdict = f"{'ok' if met else 'MISSED'}: {', '.join(targets)}" if targets else ""
        figure = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        print(f"  {name:<66}{figure:>14} {unit:<10}{verdict}".rstrip(), flush=True)
        if not met:
            self.missed.append(name)


def fastest(work: Callable[[], object], repeats: int = 3) -> float:
    """The least time that `work` takes, in seconds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def cold(load: Callable[[], Callable[[Any], object]], data: object) -> float:
    """The least time that a newly loaded encoder takes, of three."""
    return min(fastest(partial(load(), data), 1) for _ in range(3))


def _resident(pid: int) -> float:
    total = 0
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total
