"""Training in process beside gigabpe, the fastest peer: whole processes, 65,536 merges on Arabic and English.

It runs on the 186 MB of real text and on the 1.9 GB of synthetic text. Then it times the default recipe beside `plain`
on all languages.
"""

import json
import resource
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import synthetic
from benchmarks.harness import Bench, Measured
from equitok.runtime.batches import usable_cores
from equitok.text.splitter import SplitRule

MERGES = 65_536
_ALL_TOKENS = 128_000


@dataclass(frozen=True)
class _Row:
    recipe: str
    least_speed: float
    """The target, in times gigabpe's speed."""
    most_megabytes: int | None = None


@dataclass(frozen=True)
class _Training:
    measured: Measured
    cpu_seconds: float
    stages: dict[str, float]

    @property
    def seconds_on_one_core(self) -> float:
        """By Amdahl's law: the time that the run would spend on one core, if it used all cores for the rest."""
        cores, seconds = usable_cores(), self.measured.seconds
        return min(seconds, (cores * seconds - self.cpu_seconds) / (cores - 1)) if cores > 1 else seconds


def peer(bench: Bench, name: str, files: Sequence[Path]) -> Measured:
    """Runs one of `benchmarks.peers`, which leaves its tokenizer at `bench.work / name`."""
    return bench.process("-m", "benchmarks.peers", name, MERGES, bench.work / name, SplitRule().pattern, *files)


def _children_cpu_seconds() -> float:
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))


def _train(bench: Bench, recipe: str, inputs: Mapping[str, Path], size: str) -> _Training:
    """Trains from scratch. Every recipe but `plain` gets dev text."""
    shutil.rmtree(out := bench.work / "training", ignore_errors=True)
    flags = [f"--lang={lang}={path}" for lang, path in inputs.items()]
    flags += [f"--dev={lang}={bench.parallel('dev', lang)}" for lang in inputs if recipe != "plain"]
    before = _children_cpu_seconds()
    measured = bench.equitok("train", "--in-process", f"--out={out}", f"--recipe={recipe}", size, *flags)
    stages = json.loads((out / "manifest.json").read_bytes())["stages"]
    seconds = {name: facts["seconds"] for name, facts in stages.items()}
    return _Training(measured, _children_cpu_seconds() - before, seconds)


def _report(bench: Bench, label: str, runs: Sequence[_Training], most_megabytes: int | None = None) -> float:
    """Reports the fastest of the runs, and returns its time."""
    best = min(runs, key=lambda run: run.measured.seconds)
    bench.report(f"{label}: time", best.measured.seconds, "s")
    bench.report(f"{label}: time on one core", best.seconds_on_one_core, "s")
    for stage, seconds in best.stages.items():
        if seconds >= 0.1:
            bench.report(f"{label}: stage {stage}", seconds, "s")
    bench.report(f"{label}: memory", best.measured.megabytes, "MB", at_most=most_megabytes)
    return best.measured.seconds


def _beside_gigabpe(bench: Bench, label: str, inputs: Mapping[str, Path], rows: Sequence[_Row], repeats: int) -> None:
    """Each input is a file, or a folder of files."""
    files = [file for path in inputs.values() for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    theirs: list[Measured] = []
    ours: dict[_Row, list[_Training]] = {row: [] for row in rows}
    for _ in range(repeats):  # by turns, so that a change in the machine's speed falls on all
        theirs.append(peer(bench, "gigabpe", files))
        for row in rows:
            ours[row].append(_train(bench, row.recipe, inputs, f"--num-merges={MERGES}"))
    rival = min(theirs, key=lambda measured: measured.seconds)
    bench.report(f"{label}, gigabpe: time", rival.seconds, "s")
    bench.report(f"{label}, gigabpe: memory", rival.megabytes, "MB")
    for row, runs in ours.items():
        speed = rival.seconds / _report(bench, f"{label}, {row.recipe}", runs, row.most_megabytes)
        bench.report(f"{label}, {row.recipe}: speed over gigabpe's", speed, "times", at_least=row.least_speed)


def _on_all_languages(bench: Bench) -> None:
    langs = sorted(path.name.removesuffix(".txt.gz") for path in (bench.corpora / "train").glob("*.txt.gz"))
    inputs, label = {lang: bench.text(lang) for lang in langs}, f"{len(langs)} languages"
    plain, balanced = (
        _report(bench, f"{label}, {recipe}", [_train(bench, recipe, inputs, f"--vocab-size={_ALL_TOKENS}")])
        for recipe in ("plain", "balanced")
    )
    bench.report(f"{label}: balanced's time over plain's", balanced / plain, "times", at_most=3)


def run(bench: Bench) -> None:
    real = {lang: bench.text(lang) for lang in ("ar", "en")}
    _beside_gigabpe(bench, "186 MB", real, [_Row("plain", 3, 420), _Row("balanced", 1.5)], repeats=3)
    large = {lang: files[0].parent for lang, files in synthetic.large_text(bench).items()}
    rows = [_Row("plain", 6, 500), _Row("balanced", 4, 650), _Row("compact", 0.7)]
    _beside_gigabpe(bench, "1.9 GB", large, rows, repeats=1)
    _on_all_languages(bench)
