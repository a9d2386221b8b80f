"""The report's examples: some lines cut into tokens, and the common words that are split worst."""

from collections import Counter
from collections.abc import Sequence
from textwrap import shorten
from typing import Any
from unicodedata import bidirectional

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equitok.evaluation.audit.personal import blanked
from equitok.evaluation.lines import Lines, after_a_space
from equitok.evaluation.subjects import Subject

_SAMPLES, _SAMPLE_CHARS = 3, 200
_COMMON_WORDS, _BAD_WORDS, _LONGEST_WORD = 1500, 12, 40

Shown = list[tuple[str, int]]
"""A text in pieces, each with its number of tokens: more than one where tokens share a character."""

NO_EXAMPLES: dict[str, Any] = {"direction": "ltr", "samples": [], "badly_split": []}


def examples(subjects: Sequence[Subject], lines: Lines) -> dict[str, Any]:
    """Returns sample lines in every subject's tokens, and the words that the first subject splits worst."""
    samples = _sample_lines(lines.array)
    shown = {subject.name: shown_tokens(subject, samples) for subject in subjects}
    return {
        "direction": _direction("".join(samples)),
        "samples": [{name: each[index] for name, each in shown.items()} for index in range(len(samples))],
        "badly_split": _badly_split(subjects[0], lines),
    }


def _direction(text: str) -> str:
    kinds = Counter(map(bidirectional, text))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"


def shown_tokens(subject: Subject, texts: Sequence[str]) -> list[Shown]:
    """Returns each text cut where its tokens meet."""
    ends = subject.token_ends(pa.array(texts, pa.large_string())).to_pylist()
    return [_cut(text.encode(), each) for text, each in zip(texts, ends, strict=True)]


def _cut(data: bytes, ends: list[int]) -> Shown:
    start = count = 0
    pieces: Shown = []
    for end in ends:
        count += 1
        if end > start and (end == len(data) or data[end] & 0xC0 != 0x80):
            pieces.append((data[start:end].decode(), count))
            start, count = end, 0
    if start < len(data) or count:
        last, last_count = pieces.pop() if pieces else ("", 0)
        pieces.append((last + data[start:].decode(), last_count + count))
    return pieces


def _sample_lines(lines: pa.Array) -> list[str]:
    """Picks lines by their position, so that parallel texts show the same sentences."""
    places = sorted({len(lines) * (2 * index + 1) // (2 * _SAMPLES) for index in range(_SAMPLES)})
    taken = filter(_may_be_shown, filter(str.strip, lines.take(places).to_pylist()))
    return [shorten(line[: 2 * _SAMPLE_CHARS], _SAMPLE_CHARS, placeholder="") or line[:_SAMPLE_CHARS] for line in taken]


def _may_be_shown(text: str) -> bool:
    """Whether the start of a text has nothing that looks like an address or a key."""
    start = text[: 2 * _SAMPLE_CHARS].encode()
    return blanked(start) == start


def _badly_split(subject: Subject, lines: Lines) -> list[dict[str, Any]]:
    """Returns the words that cost most extra tokens: their count times their tokens after the first."""
    words, counts = lines.words(_COMMON_WORDS)
    short = pc.utf8_length(words).to_numpy() <= _LONGEST_WORD
    words, counts = pc.filter(words, short), counts[short]
    extra = counts * (np.diff(subject.encode(after_a_space(words)).offsets.to_numpy()) - 1)
    table = pa.table({"word": words, "count": counts, "extra": extra}).filter(extra > 0)
    worst = (
        table.sort_by([("extra", "descending"), ("word", "ascending")])[:_BAD_WORDS].drop_columns("extra").to_pylist()
    )
    worst = [entry for entry in worst if _may_be_shown(entry["word"])]
    shown = shown_tokens(subject, [" " + entry["word"] for entry in worst])
    return [entry | {"tokens": tokens} for entry, tokens in zip(worst, shown, strict=True)]
