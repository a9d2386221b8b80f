"""`compact` beside `plain`: tokens, parity and boundary F1 on parallel/test and gold/, and the time that it takes."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

import equitok
from benchmarks.harness import Bench, Measured, cold

TWO, SIZE = ("ar", "en"), 72_195
_MANY_SIZE = 128_000
_LITTLE_TEXT = "km"


def train(bench: Bench, name: str, *flags: str, langs: Sequence[str] = TWO, dev: bool = False) -> Measured:
    """Trains from scratch into the folder `name`, in process, and measures the whole process."""
    shutil.rmtree(bench.work / name, ignore_errors=True)
    inputs = [f"--lang={lang}={bench.text(lang)}" for lang in langs]
    inputs += [f"--dev={lang}={bench.parallel('dev', lang)}" for lang in langs if dev]
    size = SIZE if langs == TWO else _MANY_SIZE
    return bench.equitok("train", "--in-process", f"--vocab-size={size}", "--out", bench.work / name, *inputs, *flags)


def _encoding_speed(run: Path, data: bytes) -> float:
    return len(data) / cold(lambda: equitok.Tokenizer.load(run).encode_to_numpy, data) / 1e6


def _two_languages(bench: Bench) -> None:
    bpe = min((train(bench, "plain", "--recipe=plain") for _ in range(3)), key=lambda measured: measured.seconds)
    ours = train(bench, "compact", "--recipe=compact", dev=True)
    plain, found = (bench.score(bench.work / name, TWO) for name in ("plain", "compact"))
    bench.report("ar and en: tokens over plain's", found["all"]["tokens"] / plain["all"]["tokens"], at_most=0.84)
    bench.report("ar and en: most over least expensive", found["all"]["max_over_min"], at_most=1.01)
    for lang, least in (("ar", 0.32), ("en", 0.47)):
        bench.report(f"ar and en: boundary F1, {lang}", found[lang]["boundary_f1"], at_least=least)
    for name, measured in (("plain", bpe), ("compact", ours)):
        bench.report(f"{name}: time", measured.seconds, "s")
        bench.report(f"{name}: memory", measured.megabytes, "MB")
    bench.report("compact: time over plain's", ours.seconds / bpe.seconds, "times", at_most=15)
    for lang in TWO:
        data = bench.text(lang).read_bytes()
        theirs, speed = (_encoding_speed(bench.work / name, data) for name in ("plain", "compact"))
        bench.report(f"compact: encoding {lang}", speed, "MB/s")
        bench.report(f"compact: encoding {lang}, over plain's speed", speed / theirs, "times", at_least=0.2)


def _many_languages(bench: Bench) -> None:
    langs = sorted(path.name.split(".")[0] for path in (bench.corpora / "train").glob("*.txt.gz"))
    for recipe in ("plain", "compact"):
        train(bench, f"many-{recipe}", f"--recipe={recipe}", langs=langs, dev=recipe == "compact")
    plain, found = (bench.score(bench.work / f"many-{recipe}", langs) for recipe in ("plain", "compact"))
    label, costs = f"{len(langs)} languages", [found[lang]["tokens"] for lang in langs if lang != _LITTLE_TEXT]
    f1 = mean(found[lang]["boundary_f1"] for lang in langs if "boundary_f1" in found[lang])
    bench.report(f"{label}: tokens over plain's", found["all"]["tokens"] / plain["all"]["tokens"], at_most=0.845)
    bench.report(f"{label}: most over least expensive, without Khmer", max(costs) / min(costs), at_most=1.03)
    bench.report(f"{label}: tokens, Khmer", found[_LITTLE_TEXT]["tokens"], at_most=43_316)
    bench.report(f"{label}: mean boundary F1", f1, at_least=0.47)


def run(bench: Bench) -> None:
    _two_languages(bench)
    _many_languages(bench)
