"""The runtime beside its peers: on `plain` with 65,536 tokens, and on other people's kinds of tokenizer.

Each timing starts from a newly loaded tokenizer, so no word is cached, and uses one thread unless it says otherwise.
"""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gigatoken
import pyarrow as pa
import tokenizers

from benchmarks.harness import Bench, cold, fastest
from benchmarks.race import race
from equitok import Tokenizer, TruthSet
from equitok.formats.locating import locate
from equitok.languages import arabic, luganda
from equitok.text.splitter import SplitRule

_TARGETS = {"ar": 3, "am": 2, "en": 2, "hi": 1.5, "zh": 1.5}
_RECIPES = {
    "arabic": ["ar"],
    "amharic": ["am"],
    "armenian": ["hy"],
    "luganda": ["lg"],
    "sarf": ["ar", "en"],
    "compact": ["ar", "en"],
}
_REPEATS = 5
_STREAM_BYTES = 2_000_000_000

_STREAM = """
import sys, equitok, psutil
stream, left, peak = equitok.Tokenizer.load(sys.argv[1]).stream(), int(sys.argv[2]), 0
while left > 0:
    for path in sys.argv[3:]:
        with open(path, "rb") as file:
            while chunk := file.read(1 << 18):
                stream.feed(chunk)
                left, peak = left - len(chunk), max(peak, psutil.Process().memory_info().rss)
    print(peak / 1e6)
stream.finish()
"""

Loader = Callable[[], Callable[[Any], object]]


def _hertz() -> float | None:
    """The clock rate that Linux reports. Virtual machines seldom let a program count cycles."""
    cpuinfo = Path("/proc/cpuinfo")
    found = cpuinfo.exists() and re.search(r"cpu MHz\s*: ([\d.]+)", cpuinfo.read_text())
    return float(found[1]) * 1e6 if found else None


def _against_peers(bench: Bench, folder: Path, lang: str) -> None:
    data = bench.text(lang).read_bytes()
    race(bench, lang, folder / "tokenizer.json", lang, at_least=_TARGETS[lang])
    tokenizer = Tokenizer.load(folder)
    ids = tokenizer.encode_to_numpy(data)
    bench.report(
        f"{lang}: equitok, every word cached",
        len(data) / fastest(lambda: tokenizer.encode_to_numpy(data)) / 1e6,
        "MB/s",
    )
    bench.report(f"{lang}: decoding", len(data) / fastest(lambda: tokenizer.decode_bytes(ids)) / 1e6, "MB/s")
    _two_threads(bench, folder, lang, pa.array(data.splitlines(keepends=True), pa.large_binary()))


def _two_threads(bench: Bench, folder: Path, lang: str, lines: pa.Array) -> None:
    """The limit is two tokenizers that share nothing, each of which encodes all the lines at the same time."""

    def seconds(tokenizers: int, threads: int) -> float:
        loaded = [Tokenizer.load(folder) for _ in range(tokenizers)]
        with ThreadPoolExecutor(tokenizers) as pool:
            return fastest(lambda: [*pool.map(lambda each: each.encode_arrow(lines, threads), loaded)], 1)

    by_turns = [(seconds(1, 1), seconds(1, 2), seconds(2, 1)) for _ in range(_REPEATS)]
    one, two, apart = map(min, zip(*by_turns, strict=True))
    bench.report(f"{lang}: lines in Arrow, one thread", bench.text(lang).stat().st_size / one / 1e6, "MB/s")
    bench.report(f"{lang}: lines in Arrow, two threads over one", one / two, "times", at_least=1.8)
    bench.report(f"{lang}: lines in Arrow, the limit for two threads", 2 * one / apart, "times")


def _cycles(bench: Bench, name: str, run: Path, lang: str, truth: TruthSet) -> None:
    data = bench.text(lang).read_bytes()
    tokens = len(Tokenizer.load(run).encode_to_numpy(data))
    ways: dict[str, Loader] = {
        "plain": lambda: Tokenizer.load(run).encode_to_numpy,
        "fused": lambda: partial(Tokenizer.load(run).encode_with_matches_to_numpy, truth=truth),
    }
    for way, load in ways.items():
        seconds = cold(load, data)
        bench.report(f"{name}, {way}: speed", tokens / seconds / 1e6, "M tokens/s")
        if hertz := _hertz():
            bench.report(f"{name}, {way}: per byte, at {hertz / 1e9:.2f} GHz", seconds * hertz / len(data), "cycles")
            bench.report(f"{name}, {way}: per token", seconds * hertz / tokens, "cycles")


def _small_things(bench: Bench, folder: Path) -> None:
    stock = str(folder / "tokenizer.json")
    ours, theirs = fastest(lambda: Tokenizer.load(folder), 20), fastest(lambda: gigatoken.Tokenizer(stock), _REPEATS)
    bench.report("loading: equitok", ours * 1e3, "ms")
    bench.report("loading: gigatoken", theirs * 1e3, "ms")
    bench.report("loading: time over gigatoken's", ours / theirs, "times", at_most=1 / 20)
    race(bench, "English sentences, one call each", folder / "tokenizer.json", "en", at_least=1, sentences=True)


def _other_kinds(bench: Bench) -> None:
    data = Path(__file__).parents[2] / ".venv" / "makers"
    files = {name: locate(name) for name in ("gpt2", "xlm-roberta-base")}
    files["T5, spiece.model"] = locate("google-t5/t5-small").with_name("spiece.model")
    files["Mistral, tokenizer.model.v1"] = data / "mistral_common/data/tokenizer.model.v1"
    converted = {
        "Mistral": Tokenizer.load(files["Mistral, tokenizer.model.v1"]),
        "Tekken": Tokenizer.load(data / "mistral_common/data/tekken_240911.json"),
        "Llama 3": Tokenizer.load(data / "llama_models/llama3/tokenizer.model"),
        "Llama 4 (o200k)": Tokenizer.load(data / "llama_models/llama4/tokenizer.model"),
    }
    gpt2 = Tokenizer.load("gpt2").definition
    for family in ("gpt2_digits", "qwen2", "deepseek"):
        under_rule = replace(gpt2, scheme=replace(gpt2.scheme, split=SplitRule(family)))
        converted[f"gpt2 under the rule {family}"] = Tokenizer.from_definition(under_rule)
    for place, (name, tokenizer) in enumerate(converted.items()):
        tokenizer.save(bench.work / f"kind-{place}")
        files[f"{name}, as tokenizer.json"] = bench.work / f"kind-{place}" / "tokenizer.json"
    for name, flags in {"phrases": ["--phrases=16000"], "compact": ["--recipe=compact"]}.items():
        files[name] = bench.train(f"encoding-{name}", ["ar", "en"], *flags) / "tokenizer" / "tokenizer.json"
    for name, path in files.items():
        for lang in ("en", "ar"):
            race(bench, f"{name}, {lang}", path, lang, at_least=1)


def _recipes(bench: Bench, plain: Path) -> None:
    for recipe, langs in _RECIPES.items():
        run = bench.train(f"encoding-{recipe}", langs, f"--recipe={recipe}")
        for lang in langs:
            data = bench.text(lang).read_bytes()
            ours, usual = (cold(partial(_encoder, folder), data) for folder in (run, plain))
            bench.report(f"{recipe} recipe, {lang}", len(data) / ours / 1e6, "MB/s")
            least = 1 / 5 if recipe == "compact" else 1 / 2
            bench.report(f"{recipe} recipe, {lang}: speed over plain's", usual / ours, "times", at_least=least)


def _encoder(folder: Path) -> Callable[[Any], object]:
    return Tokenizer.load(folder).encode_to_numpy


def _same_ids(bench: Bench, folder: Path) -> None:
    ours, stock = Tokenizer.load(folder), tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    compared = differing = 0
    for lang in ("ar", "en", "am", "hy", "lg"):
        with bench.text(lang).open(encoding="utf-8", newline="\n") as file:
            while lines := file.readlines(2_000_000):
                pairs = zip(ours.encode_batch(lines), stock.encode_batch_fast(lines), strict=True)
                compared, differing = compared + len(lines), differing + sum(a != b.ids for a, b in pairs)
    bench.report(f"of {compared:,} lines, those with other ids than tokenizers gives", differing, at_most=0)


def _stream(bench: Bench, folder: Path) -> None:
    files = [bench.text(lang) for lang in _TARGETS]
    first, *_, last = map(float, bench.process("-c", _STREAM, folder, _STREAM_BYTES, *files).output.split())
    bench.report("streaming 2 GB: memory", last, "MB")
    bench.report("streaming 2 GB: memory over that after 0.2 GB", last / first, "times", at_most=1.2)


def run(bench: Bench) -> None:
    folder = bench.train("encoding", list(_TARGETS), "--recipe=plain", "--vocab-size=65536") / "tokenizer"
    _stream(bench, folder)
    for lang in _TARGETS:
        _against_peers(bench, folder, lang)
    _small_things(bench, folder)
    _cycles(bench, "ar", folder, "ar", TruthSet([*arabic.PREFIXES, *arabic.SUFFIXES]))
    syllables = bench.train("encoding-luganda", ["lg"], "--recipe=luganda")
    _cycles(bench, "luganda recipe", syllables, "lg", TruthSet(sorted(luganda.TRUTH_SET)))
    _recipes(bench, folder)
    _other_kinds(bench)
    _same_ids(bench, folder)
