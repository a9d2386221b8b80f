"""Finds added tokens in texts and cuts the texts there, since those tokens are neither normalised nor split."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from equitok.core.native import Strings
from equitok.text.patterns import compiled
from equitok.text.spacing import Spacing
from equitok.text.strings import single, to_arrow
from equitok.text.trie import Trie

if TYPE_CHECKING:
    from equitok.text.normalizer import Normalizer

PLAIN = -1
"""Stands in place of a token's id for ordinary text."""

_BLANK = re.compile(rb"[\t-\r ]|\xc2[\x85\xa0]|\xe1\x9a\x80|\xe2\x80[\x80-\x8a\xa8\xa9\xaf]|\xe2\x81\x9f|\xe3\x80\x80")
_BLANKS = re.compile(b"(?:%b)++" % _BLANK.pattern)


@dataclass(frozen=True)
class Markers:
    """A set of added tokens to search for.

    A token whose id is PLAIN is left as ordinary text. It still keeps other tokens from matching where they overlap it.
    """

    trie: Trie
    ids: NDArray[np.int32]
    options: Mapping[int, Sequence[str]]
    """By id, which of `lstrip`, `rstrip` and `single_word` are on."""

    @classmethod
    def of(cls, tokens: Mapping[str, int], options: Mapping[int, Sequence[str]] | None = None) -> Markers:
        """Takes each token's text with its id."""
        chosen = {index: options[index] for index in tokens.values() if index in options} if options else {}
        return cls(Trie(list(tokens)), np.fromiter(tokens.values(), np.int32), chosen)

    def find(self, texts: Strings) -> NDArray[np.int64]:
        """Returns a row of (start, end, id) for each token found. The span includes whitespace that it strips."""
        found = self.trie.find(texts)
        found[:, 2] = self.ids[found[:, 2]]
        found = np.compress(found[:, 2] != PLAIN, found, axis=0)
        return self._with_options(texts, found) if self.options and len(found) else found

    def settled(self, data: bytes) -> int:
        """For streaming: returns how many bytes can be searched now, because no later text can change their tokens."""
        size = self.trie.settled(data)
        if not self.options:
            return size
        # `single_word` depends on the characters beside a token, and stripping can take any amount of whitespace.
        found, cut = self.trie.find(single(data)).tolist(), size - 1
        while cut > 0:
            if found and found[-1][1] >= cut:
                cut = min(cut, found.pop()[0] - 1)
            elif data[cut] & 0xC0 == 0x80 or _BLANK.match(data, cut):
                cut -= 1
            else:
                break
        return max(cut, 0)

    def _with_options(self, texts: Strings, found: NDArray[np.int64]) -> NDArray[np.int64]:
        rows, done, data = [], 0, texts.data.data
        owners = np.searchsorted(texts.offsets, found[:, 0], "right")
        limits = zip(texts.offsets[owners - 1].tolist(), texts.offsets[owners].tolist(), strict=True)
        for (start, end, index), (first, last) in zip(found.tolist(), limits, strict=True):
            options = self.options.get(index, ())
            if "single_word" in options:
                before = str(data[max(first, start - 4) : start], "utf-8", "ignore")[-1:]
                if compiled(r"\w").search(before + str(data[end : min(last, end + 4)], "utf-8", "ignore")[:1]):
                    continue
            if "lstrip" in options:
                start = _whitespace_start(data, max(first, done), start)
            if "rstrip" in options and (blank := _BLANKS.match(data, end, last)):
                end = blank.end()
            rows.append((max(start, done), done := max(end, done), index))
        return np.array(rows, np.int64).reshape(-1, 3)


def _whitespace_start(data: bytes | memoryview, first: int, end: int) -> int:
    """Returns where the whitespace that ends at `end` starts, looking back no further than `first`."""
    while size := next((n for n in (1, 2, 3) if end - n >= first and _BLANK.fullmatch(data, end - n, end)), 0):
        end -= size
    return end


@dataclass(frozen=True)
class Pieces:
    """Texts that are cut into pieces. A piece is an added token, or the ordinary text between two of them."""

    strings: Strings
    ids: NDArray[np.int32]
    """Each piece's token id, or PLAIN for ordinary text."""
    rows: NDArray[np.int64]
    """Text i is the pieces rows[i] .. rows[i + 1]."""

    @classmethod
    def of(cls, texts: Strings) -> Pieces:
        """Returns each text as one plain piece."""
        return cls(texts, np.full(len(texts.offsets) - 1, PLAIN, np.int32), np.arange(len(texts.offsets)))

    def cut(self, markers: Markers | None) -> Pieces:
        """Returns the pieces cut around the added tokens in them. Each token has a plain piece on either side."""
        if markers is None or not len(found := markers.find(self.strings)):
            return self
        owners = np.searchsorted(self.strings.offsets, found[:, 0], "right") - 1
        found, owners = found[self.ids[owners] == PLAIN], owners[self.ids[owners] == PLAIN]
        # Each match makes two more pieces: itself, and the text after it.
        places = np.repeat(owners + 1, 2)
        offsets = np.insert(self.strings.offsets, places, found[:, :2].ravel())
        ids = np.insert(self.ids, places, np.column_stack([found[:, 2], np.full(len(found), PLAIN)]).ravel())
        return Pieces(Strings(self.strings.data, offsets), ids, self.rows + 2 * np.searchsorted(owners, self.rows))

    def normalize(self, normalizer: Normalizer | None) -> Pieces:
        """Returns the pieces with all but the added tokens normalised."""
        if normalizer is None:
            return self
        strings = normalizer.apply(self.strings)
        if (self.ids != PLAIN).any():
            import pyarrow.compute as pc

            strings = Strings.of(pc.if_else(self.ids == PLAIN, to_arrow(strings), to_arrow(self.strings)))
        return Pieces(strings, self.ids, self.rows)

    def space(self, spacing: Spacing | None) -> Pieces:
        """Returns the pieces with `spacing` applied to all but the added tokens."""
        return Pieces(spacing.apply(self.strings, self.ids), self.ids, self.rows) if spacing else self

    def joined(self) -> Strings:
        """Returns the texts with their pieces joined again."""
        return Strings(self.strings.data, self.strings.offsets[self.rows])
