"""Maps normalised and rewritten text back to the original characters, which gives each token its offsets."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from equitok.text.added_tokens import PLAIN, Markers, Pieces
from equitok.text.strings import single
from equitok.text.trie import Trie

if TYPE_CHECKING:
    from equitok.text.normalizer import Normalizer
    from equitok.text.rewriter.replacer import Replacer

Positions = NDArray[np.int64]

_BYTE, _CHARACTER = re.compile(rb"(?s)."), re.compile(rb"(?s)[\xc0-\xff][\x80-\xbf]*|.")
_BLANK, _BLANKS = re.compile(rb"\s|\xe2\x96\x81"), re.compile(rb"\s*\xe2\x96\x81|\s+")


def _starts_character(data: bytes) -> NDArray[np.bool_]:
    return np.asarray(np.frombuffer(data, np.uint8) & 0xC0 != 0x80)


@dataclass(frozen=True)
class Alignment:
    """Byte i of `data` comes from the characters starts[i] .. ends[i] of the original text."""

    data: bytes
    starts: Positions
    ends: Positions

    @classmethod
    def of(cls, data: bytes) -> Alignment:
        """Returns a text aligned with itself."""
        ends = np.cumsum(_starts_character(data), dtype=np.int64)
        return cls(data, ends - 1, ends)

    def _through(self, data: bytes, starts: Positions, ends: Positions) -> Alignment:
        """Returns the alignment of `data`, whose byte i comes from the bytes starts[i] .. ends[i] of `self.data`."""
        return Alignment(data, self.starts[np.minimum(starts, len(self.data) - 1)], self.ends[np.maximum(ends, 1) - 1])

    def normalize(self, normalizer: Normalizer | None, shielded: Markers | None) -> Alignment:
        """Returns the alignment after normalising everything except the `shielded` tokens."""
        if normalizer is None:
            return self
        pieces = Pieces.of(single(self.data)).cut(shielded)
        offsets, aligned = pieces.strings.offsets.tolist(), []
        for start, end, token in zip(offsets, offsets[1:], pieces.ids, strict=False):
            data, places = self.data[start:end], np.arange(end - start)
            data, starts, ends = normalizer.align(data) if token == PLAIN else (data, places, places + 1)
            aligned.append((data, starts + start, ends + start))
        chunks, all_starts, all_ends = zip(*aligned, strict=True)
        return self._through(b"".join(chunks), np.concatenate(all_starts), np.concatenate(all_ends))

    def rewrite(self, forward: Replacer | None, keep: Trie | None) -> Alignment:
        """Returns the alignment after rewriting everything except the matches of `keep`."""
        if forward is None:
            return self
        rewritten, origins = forward.align(single(self.data), keep)
        units = np.cumsum(origins >= 0) - 1
        edges = np.append(origins[origins >= 0], len(self.data))
        return self._through(rewritten.data.tobytes(), edges[units], edges[units + 1])

    def locate(self, tokens: Sequence[bytes | None], byte_level: bool, collapses: bool) -> tuple[Positions, Positions]:
        """Returns where tokens start and end in `data`, when encoding has added or dropped some of it.

        In `tokens`, None is the unknown token. A token with no text of its own, such as a dummy prefix, gets the span
        of the next byte. If the tokenizer `collapses` whitespace, a space stands for a run of it.
        """
        data, at, starts, ends = self.data, 0, [], []
        units, blank = _BYTE if byte_level else _CHARACTER, _BLANKS if collapses else _BLANK
        for previous, token in pairwise([b"", *tokens]):
            start = at
            if token is None:
                at = found.end() if (found := _CHARACTER.match(data, at)) else at
            elif not collapses and data.startswith(token, at):
                at += len(token)
            else:
                for unit in units.findall(token):
                    if unit == b" ":  # after an unknown token, search ahead: it may stand for several characters
                        found = (blank.match if previous is not None or start < at else blank.search)(data, at)
                        place, end = found.span() if found else (-1, 0)
                    else:
                        end = (place := data.find(unit, at)) + len(unit)
                    if place >= 0:
                        start, at = place if start == at else start, end
            starts.append(min(start, len(data) - 1))
            ends.append(max(at, starts[-1] + 1))
        return np.array(starts), np.array(ends)

    def cover(self, firsts: Positions, edges: Positions, length: int) -> list[tuple[int, int]]:
        """Takes each token's start and end in `data`, and returns its span in the original text of `length` characters.

        The spans cover that text. Characters that a normaliser removed go to the token before them, or to the first.
        """
        starts = np.minimum.accumulate(self.starts[firsts][::-1])[::-1]
        starts[0] = 0
        ends = np.maximum.accumulate(np.maximum(self.ends[edges - 1], np.append(starts[1:], length)))
        return list(zip(starts.tolist(), ends.tolist(), strict=True))
