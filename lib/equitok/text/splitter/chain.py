"""Splits text by any regular expression, exactly as the `Split` pre-tokenizer of `tokenizers` does."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from equitok.core.native import Strings
from equitok.text.patterns import find_all

Behavior = Literal["Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"]

Words = tuple[Strings, NDArray[np.int64]]
"""A pair of all the words and `rows`. The words of text i are those from rows[i] up to rows[i + 1]."""


@dataclass(frozen=True)
class Split:
    """Cuts a text at the matches of `pattern`, or with `invert` at what lies between them."""

    pattern: str
    behavior: Behavior = "Isolated"
    """Whether a match becomes a word, is removed, joins its neighbour, or joins the matches next to it."""
    invert: bool = False

    def apply(self, texts: Strings) -> Words:
        """Returns the words of each text."""
        starts, ends, owners, matched = _stretches(find_all(self.pattern, texts), texts.offsets)
        matched ^= self.invert
        joins = np.zeros(len(starts), bool)  # whether a stretch goes with the one before it
        if self.behavior == "MergedWithPrevious":
            joins[1:] = matched[1:] & ~matched[:-1]
        elif self.behavior == "MergedWithNext":
            joins[1:] = matched[:-1] & ~matched[1:]
        elif self.behavior == "Contiguous":
            joins[1:] = matched[1:] == matched[:-1]
        joins[1:] &= owners[1:] == owners[:-1]
        data = texts.data[texts.offsets[0] : texts.offsets[-1]]
        sizes, first = ends - starts, ~joins
        if self.behavior == "Removed":
            data, sizes = data[np.repeat(~matched, sizes)], np.where(matched, 0, sizes)
        bounds = np.append(0, np.cumsum(sizes))[np.append(first, True)]
        filled = np.diff(bounds) > 0
        rows = np.searchsorted(owners[first][filled], np.arange(len(texts.offsets)))
        return Strings(data, bounds[np.append(filled, True)]), rows


def _stretches(
    found: NDArray[np.int64], offsets: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], NDArray[np.bool_]]:
    """Cuts the texts into stretches, which are the matches and the gaps between them.

    Returns each stretch's start, its end, the index of its text, and whether it is a match.
    """
    texts = np.arange(len(offsets) - 1)
    # Add an empty match at the end of each text, so that every gap comes before some match.
    closing = np.column_stack([offsets[1:], offsets[1:], texts, np.zeros_like(texts)])
    rows = np.insert(np.insert(found, 3, 1, axis=1), np.searchsorted(found[:, 2], texts, "right"), closing, axis=0)
    ends = rows[:, :2].ravel()
    starts, matched = np.append(offsets[0], ends)[:-1], np.column_stack([rows[:, 3] < 0, rows[:, 3] > 0]).ravel()
    kept = matched | (starts < ends)
    return starts[kept], ends[kept], np.repeat(rows[:, 2], 2)[kept], matched[kept]
