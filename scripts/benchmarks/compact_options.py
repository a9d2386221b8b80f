"""What the options of `compact` trade: `boundary_weight`, a split rule, and `phrases = 0` beside SentencePiece."""

import os
import sys
import time

import equitok
from benchmarks.compact import SIZE, TWO, train
from benchmarks.harness import Bench

_BOUNDARY_WEIGHTS = (0, 2.7)
_STOCK_CHARACTERS = 2_000_000
_SPLIT_RULES = {"no split rule": None, "lines and digits": r"\p{N}|[^\p{N}\r\n]+[\r\n]*|[\r\n]+", "words": r" ?[^ ]+| "}


def _boundary_weights(bench: Bench) -> None:
    train(bench, "plain", "--recipe=plain")
    plain = bench.score(bench.work / "plain", TWO)
    for weight in _BOUNDARY_WEIGHTS:
        train(bench, "compact", "--recipe=compact", f"--set=boundary_weight={weight}", dev=True)
        found = bench.score(bench.work / "compact", TWO)
        bench.report(f"boundary_weight {weight}: tokens over plain's", found["all"]["tokens"] / plain["all"]["tokens"])
        for lang in TWO:
            bench.report(f"boundary_weight {weight}: boundary F1, {lang}", found[lang]["boundary_f1"])


def _split_rules(bench: Bench) -> None:
    """What a split rule in the file would do for the speed of `tokenizers`."""
    from tokenizers import Regex, Tokenizer, pre_tokenizers

    text = bench.text("en").read_text(encoding="utf-8")[:_STOCK_CHARACTERS]
    for name, pattern in _SPLIT_RULES.items():
        stock = Tokenizer.from_file(str(bench.work / "compact" / "tokenizer" / "tokenizer.json"))
        if pattern:
            stock.pre_tokenizer = pre_tokenizers.Split(Regex(pattern), "isolated")
        started = time.perf_counter()
        for line in text.splitlines(keepends=True):
            stock.encode(line)
        bench.report(f"tokenizers, {name}", len(text.encode()) / (time.perf_counter() - started) / 1e6, "MB/s")


def _beside_sentencepiece(bench: Bench) -> None:
    from sentencepiece import SentencePieceProcessor

    ours = train(bench, "words", "--recipe=compact", "--phrases=0", "--parity=off")
    peer = bench.process("-m", "benchmarks.compact_options", bench.work / "unigram", *map(bench.text, TWO))
    lines = [line for lang in TWO for line in bench.lines("test", lang)]
    encodings = {
        "phrases = 0": (ours, equitok.Tokenizer.load(bench.work / "words").encode_batch(lines)),
        "SentencePiece": (peer, SentencePieceProcessor(str(bench.work / "unigram.model")).encode(lines)),
    }
    for name, (measured, ids) in encodings.items():
        bench.report(f"{name}: time", measured.seconds, "s")
        bench.report(f"{name}: memory", measured.megabytes, "MB")
        bench.report(f"{name}: tokens", sum(map(len, ids)))


def _train_peer(prefix: str, files: list[str]) -> None:
    """Lossless and with single digits, as ours is. The rest is SentencePiece's default."""
    from sentencepiece import SentencePieceTrainer

    SentencePieceTrainer.train(
        input=files,
        model_prefix=prefix,
        model_type="unigram",
        vocab_size=SIZE,
        byte_fallback=True,
        split_digits=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        max_sentence_length=1 << 20,
        num_threads=os.cpu_count(),
        minloglevel=2,
    )


def run(bench: Bench) -> None:
    _boundary_weights(bench)
    _split_rules(bench)
    _beside_sentencepiece(bench)


if __name__ == "__main__":
    _train_peer(sys.argv[1], sys.argv[2:])
