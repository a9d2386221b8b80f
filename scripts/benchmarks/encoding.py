"""The runtime beside its peers, with `plain` at 65,536 tokens: whole files, sentences, threads and streams.

Each timing starts from a newly loaded tokenizer, so no word is cached, and uses one thread unless it says otherwise.
"""

import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gigatoken
import pyarrow as pa

from benchmarks.harness import Bench, cold, fastest
from benchmarks.race import race
from equitok import Tokenizer
from equitok.languages.unicode import NFC

_TARGETS = {"ar": 3, "am": 2, "en": 3, "hi": 3, "zh": 3}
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


def _small_things(bench: Bench, folder: Path) -> None:
    stock = str(folder / "tokenizer.json")
    ours, theirs = fastest(lambda: Tokenizer.load(folder), 20), fastest(lambda: gigatoken.Tokenizer(stock), _REPEATS)
    bench.report("loading: equitok", ours * 1e3, "ms")
    bench.report("loading: gigatoken", theirs * 1e3, "ms")
    bench.report("loading: time over gigatoken's", ours / theirs, "times", at_most=1 / 20)
    race(bench, "English sentences, one call each", folder / "tokenizer.json", "en", at_least=1.5, sentences=True)


def newly_loaded(folder: Path) -> Callable[[Any], object]:
    """Loads a tokenizer, and returns its fastest way to encode one text."""
    return Tokenizer.load(folder).encode_to_numpy


def _nfc(bench: Bench, plain: Path) -> None:
    """On text that is already in NFC, beside the same vocabulary with no normaliser."""
    definition, folder = Tokenizer.load(plain).definition, bench.work / "encoding-nfc"
    Tokenizer.from_definition(replace(definition, scheme=replace(definition.scheme, normalizer=NFC))).save(folder)
    for lang in ("en", "ar", "bn", "hi", "zh"):
        data = unicodedata.normalize("NFC", bench.text(lang).read_bytes()[:8_000_000].decode(errors="ignore")).encode()
        ours, usual = (cold(partial(newly_loaded, each), data) for each in (folder, plain))
        bench.report(f"nfc, {lang}: speed over plain's", usual / ours, "times", at_least=0.85)


def _stream(bench: Bench, folder: Path) -> None:
    files = [bench.text(lang) for lang in _TARGETS]
    first, *_, last = map(float, bench.process("-c", _STREAM, folder, _STREAM_BYTES, *files).output.split())
    bench.report("streaming 2 GB: memory", last, "MB")
    bench.report("streaming 2 GB: memory over that after 0.2 GB", last / first, "times", at_most=1.2)


def plain_tokenizer(bench: Bench) -> Path:
    """Trains `plain` on the five languages, and returns the tokenizer's folder."""
    return bench.train("encoding", list(_TARGETS), "--recipe=plain", "--vocab-size=65536") / "tokenizer"


def run(bench: Bench) -> None:
    folder = plain_tokenizer(bench)
    _stream(bench, folder)
    for lang in _TARGETS:
        _against_peers(bench, folder, lang)
    _small_things(bench, folder)
    _nfc(bench, folder)
