"""Finds the paths with the fewest tokens through text, in C. native/include/equitok/unigram.h defines the sums."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.native import Buffer, Strings, call, create, lib, new
from equitok.text.splitter import WordCounter

MAX_TOKEN_CHARS: int = lib.EQ_UNIGRAM_MAX_CHARS

USAGE = np.dtype([("uses", "<i8"), ("windows", "<i8"), ("loss", "<i8")])
"""How often a token is used, in how many `windows` of text, and how many tokens it saves. C's `eq_unigram_usage`."""
AGREEMENT = np.dtype([("uses", "<i8"), ("wanted", "<i8"), ("loss", "<i8")])
"""How one token bears on the agreement of cuts with morpheme boundaries. It is an `eq_unigram_agreement`.

`uses` counts its uses, and `wanted` the uses it would have if agreement broke the ties between shortest paths. `loss`
is the agreement that would be lost without it.
"""
OVERLAP = np.dtype([("boundaries", "<i8"), ("cuts", "<i8"), ("shared", "<i8")])
"""The counts from which boundary F1 follows. It is an `eq_unigram_overlap`."""

_BYTES_PER_PART = 1 << 20  # caps the candidates that wait for the counter

Integers = NDArray[np.int64]


def windows(texts: pa.Array, weights: Integers) -> tuple[pa.Array, Integers]:
    """Cuts texts into windows of a few kilobytes, without copying. Returns them, and the weight of each."""
    strings, offsets, rows = Strings.of(texts), Buffer(), Buffer()
    call(lib.eq_unigram_windows, strings, offsets, rows)
    buffers = [None, pa.py_buffer(offsets.numpy()), pa.py_buffer(strings.data)]
    owners = rows.numpy(np.int64)
    return pa.Array.from_buffers(pa.large_string(), len(owners), buffers), weights[owners]


def bounded_parts(texts: pa.Array, weights: Integers) -> Iterator[tuple[pa.Array, Integers]]:
    """Yields the windows of the texts and their weights, about a megabyte at a time."""
    texts, weights = windows(texts, weights)
    offsets = Strings.of(texts).offsets
    starts = np.unique(np.searchsorted(offsets[:-1], np.arange(offsets[0], offsets[-1], _BYTES_PER_PART)))
    for start, end in pairwise([*starts.tolist(), len(texts)]):
        if start < end:
            yield texts[start:end], weights[start:end]


class _Candidates:
    """The buffers in which C lists candidates for new tokens."""

    def __init__(self) -> None:
        self._bytes, self._ends, self._counts = Buffer(), Buffer(), Buffer()
        self.c = new("eq_unigram_candidates *", [self._bytes.c, self._ends.c, self._counts.c])

    def add_to(self, counter: WordCounter) -> None:
        offsets = np.concatenate([np.zeros(1, np.int64), self._ends.numpy(np.int64)])
        counter.add_words(self._bytes.arrow(offsets), self._counts.numpy(np.int64))


class PathFinder:
    """A vocabulary in C memory, which threads may share. A token's id is its place in `tokens`.

    Raises EquitokError if a token has more than MAX_TOKEN_CHARS characters.
    """

    def __init__(self, tokens: pa.Array) -> None:
        self.tokens = tokens
        self._c = create(lib.eq_unigram_new, lib.eq_unigram_free, tokens)

    def count(
        self, texts: pa.Array, weights: Integers, usage: NDArray[Any], candidates: WordCounter | None = None
    ) -> int:
        """Encodes texts, and returns their number of tokens, each text counted as often as its weight says.

        Adds each token's sums to `usage`, an array of USAGE, and adjacent pairs of tokens to `candidates`.
        """
        tokens = np.zeros(1, np.int64)
        for part in bounded_parts(texts, weights):
            found = _Candidates()
            call(lib.eq_unigram_count, self._c, *part, usage, tokens, None if candidates is None else found.c)
            if candidates is not None:
                found.add_to(candidates)
        return int(tokens[0])

    def align(
        self,
        ties: NDArray[np.uint8],
        words: pa.Array,
        weights: Integers,
        boundaries: NDArray[np.uint8],
        candidates: WordCounter | None = None,
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Compares the encoder's cuts in each word with its morpheme boundaries, given as `Cuts`.

        Returns an AGREEMENT for each token, and one OVERLAP. Adds helpful runs of morphemes to `candidates`.
        """
        agreement, overlap, found = np.zeros(len(self.tokens), AGREEMENT), np.zeros(1, OVERLAP), _Candidates()
        arguments = ties, words, weights, boundaries, agreement, overlap, None if candidates is None else found.c
        call(lib.eq_unigram_align, self._c, *arguments)
        if candidates is not None:
            found.add_to(candidates)
        return agreement, overlap[0]
