"""The merge stage on Spark, sharded beside the driver engine: time, memory per shard, and traffic."""

import shutil
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench
from equitok.backend.workplace import Inputs
from equitok.pipeline import training
from equitok.settings import recipes
from equitok.spark.cluster import on_session
from equitok.spark.session import open_session

_CASES: list[tuple[str, dict[str, Any], float]] = [("words", {}, 5), ("phrases", {"phrases": 16_000}, 1.2)]
_REPEATS = 2


def run(bench: Bench) -> None:
    inputs: Inputs = {lang: [bench.text(lang)] for lang in ("ar", "en")}
    counted, copy = bench.work / "sharding-counted", bench.work / "sharding"
    # Four slots, so that memory can be seen at four shards. Times are taken at two.
    with open_session("local[4]", only_needed=True) as session:

        def train(out: Path, until: str, overrides: dict[str, Any]) -> Any:
            settings = recipes.load("plain", {"vocab_size": 72_195} | overrides)
            return training.run(inputs, settings, out, lambda: on_session(session), until)["stages"][until]

        def merge(overrides: dict[str, Any]) -> Any:
            """The stage's facts, from a run that has done everything before it."""
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(counted, copy)
            facts = train(copy, "merge", overrides)
            return facts | {"merges.txt": (copy / "training" / "merges.txt").read_bytes()}

        for name, overrides, limit in _CASES:
            train(counted, "count", overrides)
            engines: list[dict[str, Any]] = [{"engine": "driver"}, {"engine": "sharded", "shards": 2}]
            rounds = [[merge(overrides | engine) for engine in engines] for _ in range(_REPEATS)]
            driver, two = (min(runs, key=lambda facts: facts["seconds"]) for runs in zip(*rounds, strict=True))
            bench.report(f"{name}: driver engine", driver["seconds"], "s")
            bench.report(f"{name}: two shards", two["seconds"], "s")
            bench.report(f"{name}: sharded over driver", two["seconds"] / driver["seconds"], "times", at_most=limit)

            one, four = (merge(overrides | {"engine": "sharded", "shards": shards}) for shards in (1, 4))
            equal = sum(facts["merges.txt"] == driver["merges.txt"] for facts in (one, two, four))
            bench.report(f"{name}: of 1, 2 and 4 shards, those with the driver's merges", equal, at_least=3)
            _report_shards(bench, name, [facts.get("sequences") or facts["words"] for facts in (one, two, four)])


def _report_shards(bench: Bench, name: str, passes: list[Any]) -> None:
    whole = passes[0]["shards"][0]["bytes"]
    for found in passes:
        count, largest = len(found["shards"]), max(shard["bytes"] for shard in found["shards"])
        limit = round(1.25 * whole / count / 1e6) if count > 1 else None
        bench.report(f"{name}, {count} shards: the largest holds", largest / 1e6, "MB", at_most=limit)
        bench.report(f"{name}, {count} shards: traffic per merge", found["traffic_bytes_per_merge"], "bytes")
    bench.report(f"{name}: merges per round trip", passes[0]["merges"] / passes[0]["rounds"])
    # No shard reports more than one that holds all this text, so this bounds the traffic from above.
    bound = 100 * passes[0]["traffic_bytes_per_merge"] / 1e6
    bench.report(f"{name}: traffic per merge, 100 shards of this much text each", bound, "MB")
