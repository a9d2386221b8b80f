"""Training on Spark, on synthetic text of up to 16 billion characters, against one bare pass over that text.

EQUITOK_SCALE lists the sizes in characters, and EQUITOK_SCALE_RECIPES the recipes.
"""

import json
import os
import shutil
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from benchmarks import bare, jobs, synthetic
from benchmarks.harness import Bench

_FULL = 16_000_000_000
_RECIPES = os.environ.get("EQUITOK_SCALE_RECIPES", "balanced,sarf,compact").split(",")
_MOST_BARE_PASSES = {("balanced", _FULL): 1.2, ("sarf", _FULL): 2.2, ("sarf", _FULL // 100): 2.5}
_MOST_MEGABYTES = {"balanced": 8_000, "sarf": 16_000, "compact": 6_000}


def run(bench: Bench) -> None:
    sizes = [int(float(size)) for size in os.environ.get("EQUITOK_SCALE", f"16e7,16e8,{_FULL}").split(",")]
    seconds = {chars: _measure(bench, chars) for chars in sizes}
    for small, large in pairwise(sizes):
        for recipe in seconds[large].keys() & seconds[small].keys():
            growth, label = (
                seconds[large][recipe] / seconds[small][recipe],
                f"time for {large:,} over time for {small:,}",
            )
            bench.report(f"{recipe}: {label}", growth, "times", at_most=large / small)


def _measure(bench: Bench, chars: int) -> dict[str, float]:
    folders = synthetic.generate(bench, chars)
    yardstick = bare.measure(bench, folders.values()).seconds
    bench.report(f"synthetic {chars / 1e9:g}B: bare pass", yardstick, "s")
    recipes = [recipe for recipe in _RECIPES if recipe != "compact" or chars < _FULL]
    seconds = {recipe: _train(bench, recipe, chars, folders, yardstick) for recipe in recipes}
    shutil.rmtree(bench.work / "synthetic")
    return seconds


def _train(bench: Bench, recipe: str, chars: int, folders: Mapping[str, Path], yardstick: float) -> float:
    out, label = bench.work / "scale", f"{recipe}, synthetic {chars / 1e9:g}B"
    languages = [f"--lang={lang}={folder}" for lang, folder in folders.items()]
    ours, job_count = jobs.measure(bench, "train", f"--recipe={recipe}", "--out", out, *languages)
    stages = json.loads((out / "manifest.json").read_text())["stages"]
    for name, facts in stages.items():
        bench.report(f"{label}:   {name}", facts["seconds"], "s")
    words = sum(measures["distinct"] for measures in stages["count"]["words"].values())
    bench.report(f"{label}: distinct words", words, at_least=10_000_000 if chars >= _FULL else None)
    bench.report(f"{label}: Spark jobs", job_count)
    bench.report(f"{label}: Delta commits", len(list(out.glob("tables/*/_delta_log/*.json"))))
    bench.report(f"{label}: whole run", ours.seconds, "s")
    bench.report(f"{label}: memory, all processes", ours.megabytes, "MB", at_most=_MOST_MEGABYTES.get(recipe))
    target = _MOST_BARE_PASSES.get((recipe, chars))
    bench.report(f"{label}: over the bare pass", ours.seconds / yardstick, "times", at_most=target)
    shutil.rmtree(out)
    return ours.seconds
