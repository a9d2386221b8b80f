"""`sarf` on Spark, on synthetic text of 160 million to 16 billion characters, against one bare pass."""

import json
import os
import shutil
from itertools import pairwise

from benchmarks import bare, synthetic
from benchmarks.harness import Bench

_FULL = 16_000_000_000


def run(bench: Bench) -> None:
    sizes = [int(float(size)) for size in os.environ.get("EQUITOK_SCALE", f"16e7,16e8,{_FULL}").split(",")]
    seconds = {chars: _train(bench, chars) for chars in sizes}
    for small, large in pairwise(sizes):
        growth = seconds[large] / seconds[small]
        bench.report(f"time for {large:,} over time for {small:,}", growth, "times", at_most=large / small)


def _train(bench: Bench, chars: int) -> float:
    folders, out, full = synthetic.generate(bench, chars), bench.work / "scale", chars >= _FULL
    label = f"synthetic {chars / 1e9:g}B"
    yardstick = bare.measure(bench, folders.values())
    bench.report(f"{label}: bare pass", yardstick.seconds, "s")
    ours = bench.equitok("train", "--recipe=sarf", "--out", out, *(f"--lang={k}={v}" for k, v in folders.items()))
    stages = json.loads((out / "manifest.json").read_text())["stages"]
    for name, facts in stages.items():
        bench.report(f"{label}:   {name}", facts["seconds"], "s")
    words = sum(measures["distinct"] for measures in stages["count"]["words"].values())
    bench.report(f"{label}: distinct words", words, at_least=10_000_000 if full else None)
    bench.report(f"{label}: whole run", ours.seconds, "s")
    bench.report(f"{label}: memory, all processes", ours.megabytes, "MB", at_most=16_000)
    bench.report(f"{label}: over the bare pass", ours.seconds / yardstick.seconds, "times", at_most=4 if full else None)
    shutil.rmtree(out)
    shutil.rmtree(bench.work / "synthetic")
    return ours.seconds
