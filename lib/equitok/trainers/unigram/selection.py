"""Chooses the most valuable tokens, while keeping every token's characters and the limit on phrases."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.native import Strings
from equitok.text.splitter import scan
from equitok.trainers.unigram.rules import crosses_words
from equitok.trainers.unigram.values import Floats

Mask = NDArray[np.bool_]


def best(values: Floats, count: int, first: Mask | None = None) -> Mask:
    """Marks the `count` highest values above minus infinity. Of equals, those marked `first` win, then the earlier."""
    if count <= 0 or count >= len(values):
        return (values > -np.inf) & (count > 0)
    least = np.partition(values, -count)[-count]
    chosen: Mask = values > least
    if least > -np.inf:
        equal = np.flatnonzero(values == least)
        if first is not None:
            equal = equal[np.argsort(~first[equal], kind="stable")]
        chosen[equal[: count - np.count_nonzero(chosen)]] = True
    return chosen


def with_phrases_capped(values: Floats, phrases: Mask, most: int) -> Floats:
    """Gives minus infinity to all but the `most` best of the tokens that are marked as phrases."""
    if np.count_nonzero(phrases) <= most:
        return values
    return np.where(phrases & ~best(np.where(phrases, values, -np.inf), most), -np.inf, values)


class Pruner:
    """Chooses among `tokens`. The `fixed` ones always stay, and so does each character of a token that stays.

    Runtimes disagree on the score of a character that is not a token. If no token holds it, that score never matters.
    """

    def __init__(self, tokens: pa.Array, fixed: Mask, most_phrases: int) -> None:
        self.fixed = fixed
        self._phrases, self._most_phrases = crosses_words(tokens) & ~fixed, most_phrases
        lengths, strings = scan.count_chars(tokens), Strings.of(tokens)
        text = strings.data[strings.offsets[0] : strings.offsets[-1]].tobytes().decode()
        codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        holders = np.repeat(np.arange(len(tokens)), lengths)
        self.is_character: Mask = lengths == 1
        free = self.is_character & ~fixed
        id_of = np.full(int(codes.max(initial=0)) + 1, -1)
        id_of[codes[free[holders]]] = np.flatnonzero(free)
        held = np.flatnonzero((id_of[codes] >= 0) & ~fixed[holders])
        held = held[np.argsort(codes[held], kind="stable")]
        self._characters, self._starts = np.unique(id_of[codes[held]], return_index=True)
        self._holders = holders[held]

    def ranked(self, values: Floats) -> Floats:
        """Returns the values to rank by. A fixed token's is infinite, and a character's is that of its best token."""
        values = with_phrases_capped(np.where(self.fixed, np.inf, values), self._phrases, self._most_phrases)
        if len(self._characters):
            values[self._characters] = np.maximum.reduceat(values[self._holders], self._starts)
        return values

    def keep(self, values: Floats, count: int) -> Mask:
        """Marks the fixed tokens and up to `count` others."""
        return best(self.ranked(values), count + int(np.count_nonzero(self.fixed)), self.is_character)
