"""Tracing tokens back, through the rewriter and the normaliser, to characters of the original text."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from equitok.rewriter.replacer import Replacer
from equitok.runtime.steps import Steps
from equitok.trie import Trie, single

Positions = NDArray[np.int64]


def trace(
    data: bytes, starts: Positions, ends: Positions, steps: Steps, forward: Replacer | None, keep: Trie | None
) -> tuple[Positions, Positions]:
    """Turns byte spans of the text that was matched into character spans of `data`. None may be empty."""
    normalized, source_starts, source_ends = steps.align(single(data))
    if forward:
        origins = forward.align(single(normalized), keep)[1]
        heads = origins >= 0
        unit_of = np.cumsum(heads) - 1
        edges = np.append(origins[heads], len(normalized))
        starts, ends = edges[unit_of[starts]], edges[unit_of[ends - 1] + 1]
    starts, ends = source_starts[starts], source_ends[ends - 1]
    characters = np.cumsum(np.frombuffer(data, np.uint8) & 0xC0 != 0x80)
    return characters[starts] - 1, characters[np.maximum(ends, 1) - 1]


def cover(starts: Positions, ends: Positions, length: int) -> list[tuple[int, int]]:
    """Gives each character that a normaliser removed to the token before it, or to the first."""
    starts = np.minimum.accumulate(starts[::-1])[::-1]
    starts[0] = 0
    ends = np.maximum.accumulate(np.maximum(ends, np.append(starts[1:], length)))
    return list(zip(starts.tolist(), ends.tolist(), strict=True))
