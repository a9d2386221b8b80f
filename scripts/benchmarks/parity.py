"""Fairness and morphology on parallel/test and gold/, and the speed of parity beside `ParityBpeTrainer`."""

import gzip
import json
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import equitok
from benchmarks.harness import Bench
from equitok.reading import read_lines
from equitok.text.splitter import SplitRule

_TWO, _FIVE = ("ar", "en"), ("am", "ar", "en", "hy", "lg")
_SIZE, _FIVE_SIZE = 72_195, 64_000
_MIX = ("am", "ar", "en", "hi", "sw", "tr")
_OTHER_MIXES = (("en", "fi", "ko", "ta"), ("de", "en", "id", "lg"), ("en", "he", "hu", "ru"))
_TOKENS_PER_LANGUAGE = 8_000
_MANY_SIZE = 128_000
_TOO_LITTLE_TEXT = "km"


def _two_languages(bench: Bench) -> None:
    def scores(*flags: object, dev: bool = True) -> dict[str, dict[str, float]]:
        return bench.score(bench.train("parity-two", _TWO, f"--vocab-size={_SIZE}", *flags, dev=dev), _TWO)

    plain = scores("--recipe=plain", dev=False)
    bench.report("plain: tokens", plain["all"]["tokens"])
    for lang in _TWO:
        bench.report(f"plain: boundary F1, {lang}", plain[lang]["boundary_f1"])

    for name, flags, most, least_f1 in (
        ("balanced", (), 1.015, {"ar": 0.27, "en": 0.39}),
        ("balanced with phrases", ("--phrases=16000",), 0.92, {"ar": 0.30, "en": 0.39}),
    ):
        found = scores("--recipe=balanced", *flags)
        bench.report(f"{name}: tokens over plain's", found["all"]["tokens"] / plain["all"]["tokens"], at_most=most)
        bench.report(
            f"{name}: most over least expensive", found["all"]["max_over_min"], at_most=1.02 if flags else None
        )
        for lang in _TWO:
            bench.report(f"{name}: boundary F1, {lang}", found[lang]["boundary_f1"], at_least=least_f1[lang])

    sarf = scores("--recipe=sarf")
    ratio = sarf["ar"]["chars_per_token"] / sarf["en"]["chars_per_token"]
    bench.report("sarf: characters per token, ar over en", ratio, at_least=0.98, at_most=1.02)
    for lang in _TWO:
        bench.report(f"sarf: tokens per word, {lang}", sarf[lang]["tokens_per_word"], at_most=1.50)
    sarf = scores("--recipe=sarf", "--parity=off", dev=False)
    for lang, limit in (("ar", 1.45), ("en", 1.33)):
        bench.report(f"sarf without parity: tokens per word, {lang}", sarf[lang]["tokens_per_word"], at_most=limit)


def _chance_spreads(bench: Bench, run: Path) -> NDArray[np.float64]:
    """Most over least expensive on a resample of the dev sentences, given exactly equal costs on another."""
    tokenizer = equitok.Tokenizer.load(run)
    costs = np.array([list(map(len, tokenizer.encode_batch(bench.lines("dev", lang)))) for lang in _FIVE])
    draws = np.random.default_rng(0).integers(costs.shape[1], size=(2, 1000, costs.shape[1]))
    first, second = (costs[:, draw].sum(axis=-1) for draw in draws)
    return np.asarray((first / second).max(axis=0) / (first / second).min(axis=0))


def _five_languages(bench: Bench) -> None:
    out, theirs = bench.work / "parity-five", bench.work / "parity-peer"
    texts, devs = [bench.text(lang) for lang in _FIVE], [bench.parallel("dev", lang) for lang in _FIVE]
    flags = [f"--lang={lang}={text}" for lang, text in zip(_FIVE, texts, strict=True)]
    flags += [f"--dev={lang}={dev}" for lang, dev in zip(_FIVE, devs, strict=True)]
    flags += ["--in-process", f"--out={out}", f"--vocab-size={_FIVE_SIZE}"]

    ours = bench.equitok("train", *flags, "--morphemes=off")
    found = bench.score(out, _FIVE)["all"]
    bench.report("five languages: most over least expensive", found["max_over_min"], at_most=1.02)
    bench.report("five languages: tokens", found["tokens"], at_most=169_000)
    bench.equitok("train", *flags)
    found = bench.score(out, _FIVE)["all"]
    bench.report("five languages, guided: most over least expensive", found["max_over_min"], at_most=1.02)
    bench.report("five languages, guided: tokens", found["tokens"])
    for percentile, spread in zip((50, 90), np.percentile(_chance_spreads(bench, out), (50, 90)), strict=True):
        bench.report(f"five languages, guided: by chance alone, percentile {percentile}", spread)

    peer = bench.process("-m", "benchmarks.parity", theirs, *texts, *devs)
    found = bench.score(theirs, _FIVE)["all"]
    bench.report("ParityBpeTrainer: most over least expensive", found["max_over_min"])
    bench.report("ParityBpeTrainer: tokens", found["tokens"])
    for name, measured in (("ParityBpeTrainer", peer), ("five languages", ours)):
        bench.report(f"{name}: time", measured.seconds, "s")
        bench.report(f"{name}: memory", measured.megabytes, "MB")
    bench.report("speed over ParityBpeTrainer's", peer.seconds / ours.seconds, "times", at_least=10)


def _most_split(bench: Bench, run: Path, langs: Sequence[str]) -> int:
    """Returns how many of a language's 500 commonest words are split, for the language with the most.

    The words are counted here, apart from the trainer, in the first 20 million characters. Each follows a space.
    """
    tokenizer, split = equitok.Tokenizer.load(run), []
    for lang in langs:
        pieces = Counter(SplitRule().split(bench.text(lang).read_text(encoding="utf-8")[:20_000_000]))
        words = [word for word, _ in pieces.most_common() if re.fullmatch(r" [^\W\d_]\S*", word)][:500]
        split.append(sum(len(ids) > 1 for ids in tokenizer.encode_batch(words)))
    return max(split)


def _common_words(bench: Bench) -> None:
    for langs in (_MIX, *_OTHER_MIXES):
        name, is_main = " ".join(langs), langs == _MIX
        size = 64_000 if is_main else _TOKENS_PER_LANGUAGE * len(langs)
        run = bench.train("-".join(langs), langs, f"--vocab-size={size}", dev=True)
        found = bench.score(run, langs)
        f1 = float(np.mean([found[lang]["boundary_f1"] for lang in langs if "boundary_f1" in found[lang]]))
        bench.report(
            f"{name}: most split of a language's 500 commonest words", _most_split(bench, run, langs), at_most=5
        )
        bench.report(f"{name}: tokens", found["all"]["tokens"], at_most=205_788 if is_main else None)
        bench.report(
            f"{name}: most over least expensive", found["all"]["max_over_min"], at_most=1.02 if is_main else None
        )
        bench.report(f"{name}: mean boundary F1", f1, at_least=0.45 if is_main else None)


def _many_languages(bench: Bench) -> None:
    langs = sorted(path.name.partition(".")[0] for path in (bench.corpora / "train").glob("*.txt.gz"))
    size = f"--vocab-size={_MANY_SIZE}"

    def report(name: str, run: Path, most_tokens: int | None = None, least_f1: float | None = None) -> None:
        found = bench.score(run, langs)
        costs = [found[lang]["tokens"] for lang in langs if lang != _TOO_LITTLE_TEXT]
        f1 = np.mean([found[lang]["boundary_f1"] for lang in langs if "boundary_f1" in found[lang]])
        bench.report(f"{name}: most over least expensive, without Khmer", max(costs) / min(costs), at_most=1.15)
        bench.report(f"{name}: Khmer over the others' median", found[_TOO_LITTLE_TEXT]["tokens"] / np.median(costs))
        bench.report(f"{name}: tokens", found["all"]["tokens"], at_most=most_tokens)
        bench.report(f"{name}: mean boundary F1", float(f1), at_least=least_f1)

    report(f"{len(langs)} languages", bench.train("parity-many", langs, size, dev=True), 953_530, 0.45)

    # Every tenth source file is held out.
    records = gzip.decompress((bench.corpora / "train" / "code.jsonl.gz").read_bytes()).splitlines(keepends=True)
    held_out, code = [json.loads(record)["text"] for record in records[::10]], bench.work / "code.jsonl"
    code.write_bytes(b"".join(record for number, record in enumerate(records) if number % 10))
    mixed = bench.train("parity-many", langs, size, f"--lang=code={code}", dev=True)
    plain = bench.train("parity-many-plain", langs, size, f"--lang=code={code}", "--recipe=plain")
    report("with code", mixed)
    ours, plains = (sum(map(len, equitok.Tokenizer.load(run).encode_batch(held_out))) for run in (mixed, plain))
    bench.report("with code: held-out code's tokens over plain's", ours / plains, at_most=1.05)


def _train_peer(out: Path, files: list[str]) -> None:
    """`files` are the training files, and then as many dev files."""
    from tokenizers import Regex, Tokenizer, models, trainers
    from tokenizers.pre_tokenizers import ByteLevel, Sequence, Split

    tokenizer = Tokenizer(models.BPE())
    bytes_only = ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = Sequence([Split(Regex(SplitRule().pattern), "isolated"), bytes_only])
    texts = [Path(file).open(encoding="utf-8", newline="\n") for file in files[: len(files) // 2]]  # noqa: SIM115
    devs = [iter(read_lines(file)) for file in files[len(files) // 2 :]]
    trainer = trainers.ParityBpeTrainer(num_merges=_FIVE_SIZE - 256, initial_alphabet=ByteLevel.alphabet())
    trainer.train_from_iterator(tokenizer, train_iterators=texts, dev_iterators=devs)
    (out / "tokenizer").mkdir(parents=True)
    tokenizer.save(str(out / "tokenizer" / "tokenizer.json"))


def run(bench: Bench) -> None:
    _two_languages(bench)
    _five_languages(bench)
    _common_words(bench)
    _many_languages(bench)


if __name__ == "__main__":
    _train_peer(Path(sys.argv[1]), sys.argv[2:])
