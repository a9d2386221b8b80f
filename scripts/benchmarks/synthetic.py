"""Grows the real Arabic and English text to any size, with a vocabulary that keeps growing.

Each file is the real text in a new order, with one letter in 200 replaced by another drawn from the same text. Slips in
common words recur and those in rare words do not, so distinct words grow a little slower than the text does.
"""

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import Bench

_COPIES, _LINES_PER_DOCUMENT = 10, 8
_LETTERS_PER_SLIP = 200
_LETTERS = {"ar": (0x0621, 0x064A), "en": (ord("a"), ord("z"))}
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def generate(bench: Bench, chars: int, seed: int = 0) -> dict[str, Path]:
    """Writes half of `chars` in each language, and returns their folders. Replaces the text of an earlier call."""
    root = bench.work / "synthetic"
    shutil.rmtree(root, ignore_errors=True)
    if shutil.disk_usage(bench.work).free < 3 * chars:
        raise RuntimeError(f"{chars:,} characters and their tables need {3 * chars / 1e9:.0f} GB free in {bench.work}.")
    for index, lang in enumerate(_LETTERS):
        (root / lang).mkdir(parents=True)
        _grow(bench.text(lang), lang, chars // 2, root / lang, np.random.default_rng([seed, index]))
    return {lang: root / lang for lang in _LETTERS}


def large_text(bench: Bench) -> dict[str, list[Path]]:
    """The 1.9 GB corpus as text: ten files for each language, alone in their folder.

    It is made once, in the folder that EQUITOK_BENCH_DATA names, or else in the scratch folder.
    """

    def write(lang: str, folder: Path) -> None:
        chars = len(bench.text(lang).read_bytes().decode())
        _grow(bench.text(lang), lang, _COPIES * chars, folder, np.random.default_rng([0, list(_LETTERS).index(lang)]))

    return _cached(bench, "text", write)


def large_jsonl(bench: Bench) -> dict[str, list[Path]]:
    """The same corpus as JSONL, with eight lines in each document's field `text`."""

    def write(lang: str, folder: Path) -> None:
        for source in large_text(bench)[lang]:
            lines = source.read_bytes().decode().removesuffix("\n").split("\n")
            with (folder / f"{source.stem}.jsonl").open("w", encoding="utf-8") as file:
                for start in range(0, len(lines), _LINES_PER_DOCUMENT):
                    text = "\n".join(lines[start : start + _LINES_PER_DOCUMENT])
                    file.write(f'{{"text": {_as_json(text)}}}\n')

    return _cached(bench, "jsonl", write)


def _cached(bench: Bench, form: str, write: Callable[[str, Path], None]) -> dict[str, list[Path]]:
    """Lists each language's files in FORM/LANG. If that folder is missing, `write` fills it first."""
    root = Path(os.environ.get("EQUITOK_BENCH_DATA", bench.work)) / form
    for lang in _LETTERS:
        if not (root / lang).exists():
            (unfinished := root / f"{lang}.partial").mkdir(parents=True, exist_ok=True)
            write(lang, unfinished)
            unfinished.rename(root / lang)
    return {lang: sorted((root / lang).iterdir()) for lang in _LETTERS}


def _grow(source: Path, lang: str, chars: int, folder: Path, random: np.random.Generator) -> None:
    data = np.fromfile(source, np.uint8)
    offsets = np.concatenate([[0], np.flatnonzero(data == ord("\n")) + 1])
    low, high = _LETTERS[lang]
    width = len(chr(low).encode())
    points = (
        data if width == 1 else ((data[:-1].astype(np.uint16) & 0x1F) << 6 | data[1:] & 0x3F) * (data[:-1] >> 5 == 6)
    )
    letters = np.flatnonzero((low <= points) & (points <= high))

    def lines(content: np.ndarray) -> pa.Array:
        return pa.Array.from_buffers(
            pa.large_string(), len(offsets) - 1, [None, *map(pa.py_buffer, (offsets, content))]
        )

    lengths = pc.utf8_length(lines(data)).to_numpy()
    for number in range(-(-chars // int(lengths.sum()))):
        places, donors = random.choice(letters, (2, len(letters) // _LETTERS_PER_SLIP))
        changed = data.copy()
        for byte in range(width):
            changed[places + byte] = data[donors + byte]
        order = random.permutation(len(lengths))
        order = order[: np.searchsorted(lengths[order].cumsum(), chars - number * int(lengths.sum())) + 1]
        size = int(np.diff(offsets)[order].sum())
        (folder / f"{number:05}.txt").write_bytes(lines(changed).take(order).buffers()[2][:size])
