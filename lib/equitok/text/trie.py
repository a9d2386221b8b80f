"""A set of strings, searched for leftmost-longest matches in C."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.native import Buffer, Strings, call, lib, new, pointer
from equitok.text.strings import pack, utf8


class Trie:
    """A trie of `keys` in C. The value of a key is its index."""

    def __init__(self, keys: Sequence[str]) -> None:
        self.keys = tuple(keys)
        image = Buffer()
        call(lib.eq_trie_build, pack([utf8(key) for key in keys]), image)
        self.image = image.numpy()
        self.c = new("eq_trie *")
        call(lib.eq_trie_open, self.c, self.image, len(self.image))

    def __reduce__(self) -> tuple[Any, ...]:
        return Trie, (self.keys,)

    def find(self, texts: Strings) -> NDArray[np.int64]:
        """Returns a row of (start, end, value) for each match. Positions are in `texts.data`."""
        matches = Buffer()
        call(lib.eq_trie_find, self.c, texts, matches)
        return matches.numpy(np.int64).reshape(-1, 3)

    def occurs_in(self, data: bytes) -> bool:
        """Whether any key occurs in the bytes."""
        return bool(lib.eq_trie_occurs(self.c, data, len(data)))

    def settled(self, data: bytes) -> int:
        """Returns how many leading bytes have matches that no later bytes could change."""
        return int(lib.eq_trie_settled(self.c, pointer(data), len(data)))
