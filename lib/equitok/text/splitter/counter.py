"""Counts words in C, from text or from other word counts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from equitok.core.native import Buffer, Strings, call, create, lib
from equitok.text.splitter import kernels
from equitok.text.splitter.rule import SplitRule
from equitok.text.splitter.scan import per_string
from equitok.text.strings import to_arrow

if TYPE_CHECKING:
    import pyarrow as pa


class WordCounter:
    """A table of words in C memory, for one thread at a time."""

    def __init__(self, rule: SplitRule, max_word_bytes: int = 1 << 30) -> None:
        self._chain = rule if rule.chain else None
        self._c = create(lib.eq_counter_new, lib.eq_counter_free, rule.c, kernels.simd(), max_word_bytes)

    def add(self, array: pa.Array, weights: ArrayLike | None = None) -> None:
        """Splits each text, and counts its words once, or as often as its weight says."""
        if self._chain:
            words, rows = self._chain.split_each(Strings.of(array))
            counts = np.repeat(np.ones(len(array), np.int64) if weights is None else weights, np.diff(rows))
            self.add_words(to_arrow(words), counts)
        else:
            call(lib.eq_counter_add, self._c, array, per_string(weights, array))

    def add_words(self, array: pa.Array, counts: ArrayLike) -> None:
        """Counts each string as one word."""
        call(lib.eq_counter_add_words, self._c, array, per_string(counts, array))

    @property
    def size(self) -> int:
        """The number of distinct words."""
        return int(lib.eq_counter_size(self._c))

    @property
    def memory(self) -> int:
        """The number of bytes that the counter holds."""
        return int(lib.eq_counter_memory(self._c))

    @property
    def pruned(self) -> int:
        """How often a word was left out for being too long. Draining does not reset this."""
        return int(lib.eq_counter_pruned(self._c))

    def drain(self, *, keep_table: bool = False) -> tuple[pa.Array, NDArray[np.int64]]:
        """Returns the words and their counts, in no useful order, and empties the counter.

        With `keep_table` it keeps its memory, which is faster if about as many words are to be counted again.
        """
        data, offsets, counts = Buffer(), Buffer(), Buffer()
        call(lib.eq_counter_drain, self._c, keep_table, data, offsets, counts)
        return data.arrow(offsets.numpy(np.int64)), counts.numpy(np.int64)
