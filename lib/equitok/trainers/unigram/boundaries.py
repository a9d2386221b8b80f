"""Compares the cuts between tokens with morpheme boundaries, and fits the tie-breaking costs that favour boundaries."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.merges import Cutter
from equitok.morphology.cuts import Cuts, no_cuts
from equitok.runtime.batches import usable_cores
from equitok.text.splitter import SplitRule, WordCounter
from equitok.trainers.unigram.paths import Integers, PathFinder

Ties = NDArray[np.uint8]
"""For each token, its tie: a small cost that decides only between paths with the same number of tokens."""

NEW_TIE = 128
"""The tie of a token that has not been aligned yet."""

_TIE_PER_HALVING = 12
"""A token that is wanted half as often as another gets a tie that is higher by this much."""
_MOST_CORRECTION = 40
"""The most by which one correction moves a tie."""


@dataclass(frozen=True)
class Alignment:
    """One language's words, compared with their boundaries."""

    ids: Integers
    """The tokens whose `uses` or `wanted` is above 0."""
    agreement: NDArray[Any]
    """The AGREEMENT of each of those tokens."""
    boundaries: int
    """The weighted number of morpheme boundaries. `cuts` counts the token ends, and `shared` the places of both."""
    cuts: int
    shared: int
    candidates: pa.Array
    """Runs of morphemes that would raise the agreement if they were tokens."""
    gains: Integers
    """How much agreement each candidate would add."""

    @property
    def f1(self) -> float:
        return 2 * self.shared / max(self.boundaries + self.cuts, 1)


def _log2(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Approximates log2 within 0.09. Unlike NumPy's logarithm, it gives the same result on every processor."""
    mantissas, exponents = np.frexp(values)
    return np.asarray(exponents + 2 * mantissas - 2, np.float64)


class Aligner:
    """Holds each language's most frequent words and their morpheme boundaries. Without a cutter they have none.

    A word weighs the square root of its count, since structure matters most in the many words that are rare.
    """

    def __init__(self, words: Mapping[str, pa.Table], cutter: Cutter | None) -> None:
        def prepare(lang: str) -> tuple[pa.Array, Integers, Cuts]:
            texts = words[lang]["word"].combine_chunks()
            weights = np.sqrt(words[lang]["count"].to_numpy()).astype(np.int64)
            return texts, weights, cutter(lang, texts) if cutter else no_cuts(texts)

        with ThreadPoolExecutor(usable_cores()) as pool:
            self._words = dict(zip(words, pool.map(prepare, words), strict=True))

    def align(self, finder: PathFinder, ties: Ties, *, with_candidates: bool = False) -> dict[str, Alignment]:
        """Encodes every language's words, and compares their cuts with their boundaries."""

        def align(lang: str) -> Alignment:
            counter = WordCounter(SplitRule())
            agreement, overlap = finder.align(ties, *self._words[lang], counter if with_candidates else None)
            boundaries, cuts, shared = overlap.item()
            ids = np.flatnonzero(agreement["uses"] | agreement["wanted"])
            return Alignment(ids, agreement[ids], boundaries, cuts, shared, *counter.drain())

        with ThreadPoolExecutor(usable_cores()) as pool:
            return dict(zip(self._words, pool.map(align, self._words), strict=True))


def _pooled(alignments: Mapping[str, Alignment], field: str, size: int) -> NDArray[np.float64]:
    """Sums one field of AGREEMENT over the languages, for each of `size` tokens."""
    sums = np.zeros(size, np.int64)
    for alignment in alignments.values():
        sums[alignment.ids] += alignment.agreement[field]
    return sums.astype(np.float64)


def estimated_ties(alignments: Mapping[str, Alignment], size: int) -> Ties:
    """Returns a first estimate of the ties of `size` tokens. The more often a token is wanted, the lower its tie."""
    costs = 255 - _TIE_PER_HALVING * _log2(_pooled(alignments, "wanted", size) + 1)
    return np.clip(np.rint(costs), 0, 255).astype(np.uint8)


def corrected_ties(alignments: Mapping[str, Alignment], ties: Ties) -> Ties:
    """Raises the ties of tokens that are used more often than they are wanted, and lowers the others."""
    uses, wanted = _pooled(alignments, "uses", len(ties)), _pooled(alignments, "wanted", len(ties))
    return np.clip(ties + np.rint(_MOST_CORRECTION * (uses - wanted) / (uses + wanted + 8)), 0, 255).astype(np.uint8)
