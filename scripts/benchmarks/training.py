"""`plain` and `balanced` in process, beside other trainers: whole processes, 65,536 merges on Arabic and English.

Then `balanced` beside `plain` on all languages.
"""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import Bench, Measured
from benchmarks.peers import PEERS
from equitok.text.splitter import SplitRule

_MERGES = 65_536
_ALL_TOKENS = 128_000
_REPEATS = 3
_RELEASE_MEGABYTES = 420  # what `plain` took in release 1.0


def _merges(path: Path) -> list[object]:
    return list(json.loads(path.read_bytes())["model"]["merges"])


def _best(*runs: Measured) -> Measured:
    return min(runs, key=lambda measured: measured.seconds)


def _train(bench: Bench, langs: Sequence[str], *flags: object) -> Measured:
    shutil.rmtree(bench.work / "training", ignore_errors=True)
    texts = [f"--lang={lang}={bench.text(lang)}" for lang in langs]
    return bench.equitok("train", "--in-process", "--out", bench.work / "training", *texts, *flags)


def _devs(bench: Bench, langs: Sequence[str]) -> list[str]:
    return [f"--dev={lang}={bench.parallel('dev', lang)}" for lang in langs]


def _beside_peers(bench: Bench) -> None:
    files, out = {lang: bench.text(lang) for lang in ("ar", "en")}, bench.work / "training"

    def equitok(*flags: str) -> Measured:
        return _train(bench, list(files), "--num-merges", _MERGES, *flags)

    def peer(name: str) -> Measured:
        return bench.process(
            "-m", "benchmarks.peers", name, _MERGES, bench.work / name, SplitRule().pattern, *files.values()
        )

    results = {name: peer(name) for name in PEERS}
    rival = min(results, key=lambda name: results[name].seconds)
    # By turns, so that a change in the machine's speed falls on all. `plain` is last, for its merges to be compared.
    turns = [(peer(rival), equitok(*_devs(bench, list(files))), equitok("--recipe=plain")) for _ in range(_REPEATS)]
    results[rival], default, ours = (_best(*runs) for runs in zip(*turns, strict=True))
    results["equitok"] = ours
    for name, measured in results.items():
        bench.report(f"{name}: time", measured.seconds, "s")
        bench.report(f"{name}: memory", measured.megabytes, "MB")
    bench.report(f"speed over {rival}'s", results[rival].seconds / ours.seconds, "times", at_least=3)
    bench.report(f"memory over {rival}'s", ours.megabytes / results[rival].megabytes, "times")
    bench.report("memory, against the release's", ours.megabytes, "MB", at_most=_RELEASE_MEGABYTES)
    pairs = zip(_merges(out / "tokenizer" / "tokenizer.json"), _merges(bench.work / "tokenizers"), strict=False)
    bench.report("merges equal to those of tokenizers, in order", sum(a == b for a, b in pairs), at_least=_MERGES)

    bench.report("balanced with --dev: time", default.seconds, "s")
    bench.report("balanced with --dev: memory", default.megabytes, "MB")
    bench.report(f"balanced: speed over {rival}'s", results[rival].seconds / default.seconds, "times", at_least=1.5)


def _on_all_languages(bench: Bench) -> None:
    langs = sorted(path.name.removesuffix(".txt.gz") for path in (bench.corpora / "train").glob("*.txt.gz"))
    recipes = {"plain": ["--recipe=plain"], "balanced with --dev": _devs(bench, langs)}
    turns = [
        [_train(bench, langs, "--vocab-size", _ALL_TOKENS, *flags) for flags in recipes.values()]
        for _ in range(_REPEATS)
    ]
    seconds = []
    for name, *runs in zip(recipes, *turns, strict=True):
        measured = _best(*runs)
        bench.report(f"{len(langs)} languages, {name}: time", measured.seconds, "s")
        bench.report(f"{len(langs)} languages, {name}: memory", measured.megabytes, "MB")
        seconds.append(measured.seconds)
    bench.report(f"{len(langs)} languages: balanced's time over plain's", seconds[1] / seconds[0], "times", at_most=3)


def run(bench: Bench) -> None:
    _beside_peers(bench)
    _on_all_languages(bench)
