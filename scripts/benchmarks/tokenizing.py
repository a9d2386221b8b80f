"""`equitok tokenize` on Spark, on 2 GB of synthetic text, against one bare pass."""

import json
import shutil

from benchmarks import bare, synthetic
from benchmarks.harness import Bench

# Half Arabic and half English, which comes to 1.4 bytes a character.
_CHARS = 1_450_000_000


def run(bench: Bench) -> None:
    tokenizer = bench.train("tokenizing", ["ar", "en"], "--recipe=plain")
    folders, out = synthetic.generate(bench, _CHARS), bench.work / "tokens"
    size = sum(file.stat().st_size for folder in folders.values() for file in folder.iterdir())
    bench.report("synthetic text", size / 1e9, "GB", at_least=2)
    yardstick = bare.measure(bench, folders.values())
    bench.report("bare pass", yardstick.seconds, "s")
    langs = [f"--lang={lang}={folder}" for lang, folder in folders.items()]
    for form in ("delta", "megatron"):
        ours = bench.equitok("tokenize", tokenizer, *langs, "--out", out, "--format", form)
        tokens = json.loads((out / "manifest.json").read_bytes())["tokens"]
        bench.report(f"tokenize to {form}: {tokens:,} tokens", ours.seconds, "s")
        bench.report(f"tokenize to {form}: over the bare pass", ours.seconds / yardstick.seconds, "times", at_most=1.5)
        shutil.rmtree(out)
    shutil.rmtree(bench.work / "synthetic")
