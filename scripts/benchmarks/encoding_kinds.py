"""Encoding with the other recipes and with other people's tokenizers, and a comparison of ids with `tokenizers`.

Each timing starts from a newly loaded tokenizer, so no word is cached, and uses one thread.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import tokenizers

from benchmarks.encoding import newly_loaded, plain_tokenizer
from benchmarks.harness import Bench, cold
from benchmarks.race import race
from equitok import Tokenizer, TruthSet
from equitok.formats.locating import locate
from equitok.languages import arabic, luganda
from equitok.text.splitter import SplitRule

_RECIPES = {
    "arabic": ["ar"],
    "amharic": ["am"],
    "armenian": ["hy"],
    "luganda": ["lg"],
    "sarf": ["ar", "en"],
    "compact": ["ar", "en"],
}

Loader = Callable[[], Callable[[Any], object]]


def _hertz() -> float | None:
    """The clock rate that Linux reports. Virtual machines seldom let a program count cycles."""
    cpuinfo = Path("/proc/cpuinfo")
    found = cpuinfo.exists() and re.search(r"cpu MHz\s*: ([\d.]+)", cpuinfo.read_text())
    return float(found[1]) * 1e6 if found else None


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
            ours, usual = (cold(partial(newly_loaded, folder), data) for folder in (run, plain))
            bench.report(f"{recipe} recipe, {lang}", len(data) / ours / 1e6, "MB/s")
            least = 1 / 5 if recipe == "compact" else 1 / 2
            bench.report(f"{recipe} recipe, {lang}: speed over plain's", usual / ours, "times", at_least=least)


def _same_ids(bench: Bench, folder: Path) -> None:
    ours, stock = Tokenizer.load(folder), tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    compared = differing = 0
    for lang in ("ar", "en", "am", "hy", "lg"):
        with bench.text(lang).open(encoding="utf-8", newline="\n") as file:
            while lines := file.readlines(2_000_000):
                pairs = zip(ours.encode_batch(lines), stock.encode_batch_fast(lines), strict=True)
                compared, differing = compared + len(lines), differing + sum(a != b.ids for a, b in pairs)
    bench.report(f"of {compared:,} lines, those with other ids than tokenizers gives", differing, at_most=0)


def run(bench: Bench) -> None:
    folder = plain_tokenizer(bench)
    _cycles(bench, "ar", folder, "ar", TruthSet([*arabic.PREFIXES, *arabic.SUFFIXES]))
    syllables = bench.train("encoding-luganda", ["lg"], "--recipe=luganda")
    _cycles(bench, "luganda recipe", syllables, "lg", TruthSet(sorted(luganda.TRUTH_SET)))
    _recipes(bench, folder)
    _other_kinds(bench)
    _same_ids(bench, folder)
