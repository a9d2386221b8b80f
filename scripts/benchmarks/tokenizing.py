"""`equitok tokenize` on 1.9 GB: in process against gigatoken, and on Spark against one bare pass."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks import bare, synthetic
from benchmarks.harness import Bench

# One call for each file, so that the peer holds no more than one file's ids. It writes no index and adds no EOS.
_PEER = """
import sys, awkward, gigatoken, numpy
tokenizer, tokens = gigatoken.Tokenizer(sys.argv[1]), 0
with open(sys.argv[2], "wb") as out:
    for file in sys.argv[3:]:
        ids = awkward.to_numpy(awkward.flatten(tokenizer.encode_files(gigatoken.JsonlFileSource([file]))))
        ids.astype(numpy.uint16).tofile(out)
        tokens += len(ids)
print(tokens)
"""
_LANGS = ("ar", "en")


def run(bench: Bench) -> None:
    tokenizer = bench.train("tokenizing", _LANGS, "--recipe=balanced")
    _beside_gigatoken(bench, tokenizer)
    _on_spark(bench, tokenizer)


def _beside_gigatoken(bench: Bench, tokenizer: Path) -> None:
    files, out = synthetic.large_jsonl(bench), bench.work / "peer.bin"
    every_file = [file for lang in _LANGS for file in files[lang]]
    for file in every_file:
        file.read_bytes()  # so that neither side waits for the disk
    peer = bench.process("-c", _PEER, tokenizer / "tokenizer" / "tokenizer.json", out, *every_file)
    out.unlink()
    bench.report("gigatoken, 1.9 GB of JSONL to a file", peer.seconds, "s")

    seconds, tokens = _tokenize(bench, tokenizer, files, "--in-process", "--format=megatron")
    if tokens != int(peer.output.split()[-1]):
        raise RuntimeError(f"gigatoken made {peer.output.split()[-1]} tokens, and Equitok {tokens}.")
    bench.report("tokenize to Megatron shards, in process", seconds, "s")
    bench.report("tokenize: speed over gigatoken", peer.seconds / seconds, "times", at_least=1.7)

    compact = bench.train("tokenizing-compact", _LANGS, "--recipe=compact")
    seconds, _ = _tokenize(bench, compact, files, "--in-process", "--format=megatron")
    bench.report("the same with a compact tokenizer", seconds, "s")
    bench.report("tokenize with compact: speed over gigatoken", peer.seconds / seconds, "times", at_least=0.8)


def _on_spark(bench: Bench, tokenizer: Path) -> None:
    files = synthetic.large_text(bench)
    yardstick = bare.measure(bench, [each[0].parent for each in files.values()])
    bench.report("bare pass over 1.9 GB of text", yardstick.seconds, "s")
    for form in ("delta", "megatron"):
        seconds, _ = _tokenize(bench, tokenizer, files, "--master=local[*]", f"--format={form}")
        bench.report(f"tokenize to {form} on Spark", seconds, "s")
        bench.report(f"tokenize to {form}: over the bare pass", seconds / yardstick.seconds, "times", at_most=1.5)


def _tokenize(bench: Bench, tokenizer: Path, files: Mapping[str, Sequence[Path]], *flags: str) -> tuple[float, int]:
    """Returns the seconds of the whole process, and the tokens without each document's EOS."""
    out = bench.work / "tokens"
    langs = [f"--lang={lang}={each[0].parent}" for lang, each in files.items()]
    measured = bench.equitok("tokenize", tokenizer, *langs, "--out", out, *flags)
    manifest = json.loads((out / "manifest.json").read_bytes())
    shutil.rmtree(out)
    return measured.seconds, manifest["tokens"] - manifest["documents"]
