"""Finds every occurrence of a list of known morphemes, with an Aho-Corasick automaton."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.core.native import Buffer, Strings, call, create, lib
from equitok.runtime.preparation import check_utf8
from equitok.text.strings import as_bytes
from equitok.text.trie import Trie

if TYPE_CHECKING:
    import pyarrow as pa

Match = tuple[int, int, str]


class TruthSet:
    """Known morphemes, to be found in texts (Aho and Corasick 1975). Raises EquitokError if given one string."""

    def __init__(self, morphemes: Iterable[str]) -> None:
        if isinstance(morphemes, str):
            raise EquitokError("TruthSet takes a list of morphemes, not one string.")
        self.morphemes = tuple(dict.fromkeys(filter(None, morphemes)))
        self._trie = Trie(self.morphemes)
        self.automaton = create(lib.eq_automaton_new, lib.eq_automaton_free, self._trie.c)

    def __reduce__(self) -> tuple[Any, ...]:
        return TruthSet, (self.morphemes,)

    def find(self, text: str) -> list[Match]:
        """Returns (start, end, morpheme) for each occurrence, overlapping ones too, in characters and in order."""
        return self.name(self.find_to_numpy(text))

    def find_to_numpy(self, text: str | bytes | Any) -> NDArray[np.int64]:
        """Returns a row of (start, end, index in `morphemes`) for each occurrence, ordered by end and then start."""
        data, matches = as_bytes(text), Buffer()
        check_utf8(data)
        call(lib.eq_automaton_find, self.automaton, data, len(data), matches)
        return matches.numpy(np.int64).reshape(-1, 3)

    def name(self, rows: NDArray[np.int64]) -> list[Match]:
        """Converts rows of `find_to_numpy` to the form that `find` returns."""
        by_start = rows[np.argsort(rows[:, 0], kind="stable")].tolist()
        return [(start, end, self.morphemes[index]) for start, end, index in by_start]

    def cuts(self, array: pa.Array) -> NDArray[np.uint8]:
        """Marks each byte, other than a string's first, before which a leftmost-longest match starts or ends."""
        strings = Strings.of(array)
        base = strings.offsets[0]
        cuts = np.zeros(strings.offsets[-1] - base + 1, np.uint8)
        cuts[self._trie.find(strings)[:, :2] - base] = 1
        cuts[strings.offsets - base] = 0
        return cuts[:-1]
