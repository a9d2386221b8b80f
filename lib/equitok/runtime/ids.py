"""Checks ids, and converts between ids and their spellings in tokenizer.json."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.formats.json_model import ids_of
from equitok.formats.triefile import TrieFile
from equitok.model.spelling import spellings
from equitok.runtime.encoder import Ids

IdsLike = Iterable[int] | NDArray[np.integer[Any]]


class IdTable:
    """The ids of one tokenizer."""

    def __init__(self, trie: TrieFile) -> None:
        self._trie = trie

    def checked(self, ids: IdsLike, skip_special: bool = False) -> Ids:
        """Returns the ids as an array. Raises EquitokError if they are not a flat list of this tokenizer's ids."""
        given = np.asarray(ids if hasattr(ids, "__array__") else list(ids))
        if given.size and (given.ndim != 1 or given.dtype.kind not in "iu"):
            raise EquitokError(f"Ids are a flat list of integers from 0 to {len(self._trie) - 1}, not {given!r:.60}.")
        if given.size and not 0 <= given.min() <= given.max() < len(self._trie):
            wrong = given[(given < 0) | (given >= len(self._trie))][0]
            raise EquitokError(f"The id {wrong} is out of range: this tokenizer has ids 0 to {len(self._trie) - 1}.")
        array = np.ascontiguousarray(given.ravel(), np.uint32)
        return array[self.is_ordinary[array]] if skip_special else array

    @cached_property
    def is_ordinary(self) -> NDArray[np.bool_]:
        """For each id, True unless it is a special token's."""
        ordinary = np.ones(len(self._trie), bool)
        ordinary[list(self._trie.outline.specials.values())] = False
        return ordinary

    @cached_property
    def _spellings(self) -> list[str]:
        outline = self._trie.outline
        spelled = spellings(self._trie.definition(merges=False))
        listed = ids_of(outline.inherited.document["model"]) if outline.inherited.document else {}
        for token, index in (listed | outline.added).items():
            spelled[index] = token
        return spelled

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {token: index for index, token in enumerate(self._spellings) if token} | self._trie.outline.added

    def spell(self, ids: IdsLike) -> list[str]:
        """Returns each id's spelling. Raises EquitokError as `checked` does."""
        return [self._spellings[index] for index in self.checked(ids).tolist()]

    def identify(self, token: str) -> int:
        """Returns the id of a spelling. Raises EquitokError if it is no token."""
        if token not in self._ids:
            raise EquitokError(f"{token!r} is not a token. Give tokens as `tokenize` spells them in its default style.")
        return self._ids[token]
