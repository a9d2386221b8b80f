"""The slower BPE trainers on the 186 MB of Arabic and English, and whether `plain` learns the merges of tokenizers."""

import json
from pathlib import Path

from benchmarks.harness import Bench
from benchmarks.peers import PEERS
from benchmarks.training import MERGES, peer

_LANGUAGES = ("ar", "en")


def _merges(path: Path) -> list[object]:
    return list(json.loads(path.read_bytes())["model"]["merges"])


def run(bench: Bench) -> None:
    for name in [name for name in PEERS if name != "gigabpe"]:  # the benchmark `training` times that one
        measured = peer(bench, name, [bench.text(lang) for lang in _LANGUAGES])
        bench.report(f"{name}: time", measured.seconds, "s")
        bench.report(f"{name}: memory", measured.megabytes, "MB")
    ours = bench.train("other-trainers", _LANGUAGES, "--recipe=plain", f"--num-merges={MERGES}")
    pairs = zip(_merges(ours / "tokenizer" / "tokenizer.json"), _merges(bench.work / "tokenizers"), strict=False)
    bench.report("merges equal to those of tokenizers, in order", sum(a == b for a, b in pairs), at_least=MERGES)
