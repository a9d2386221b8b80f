"""Estimates how many tokens each token, and each candidate for one, would save in each language on new text."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.trainers.unigram.boundaries import Alignment
from equitok.trainers.unigram.passes import LanguageCounts
from equitok.trainers.unigram.paths import Integers

Floats = NDArray[np.float64]

_SAVING_OF_ANY_USE = 0.05
"""Two tokens that can replace each other both have a loss of 0. This small saving keeps the one that is used."""
_PART_OF_LARGE_SAVINGS = 0.4
"""Tokens that save more than one token per use tend to be names and boilerplate, which new text has less often. Only
this part of the saving above 1 counts."""
_PART_OF_REPEATS = 0.1
"""A token that recurs within one window belongs to that window's topic. Each repeat counts as this part of a use."""
_DISCOUNT = 0.9
"""A token was chosen for its uses in this text, so new text will have nearly one use fewer."""
_AGREEMENT_SCALE, _SMALL_VOCABULARY = 7.0, 6500


@dataclass(frozen=True)
class Gains:
    """A sparse matrix, with a row for each language and a column for each of `size` tokens."""

    size: int
    ids: Sequence[Integers]
    amounts: Sequence[Floats]

    def weighted(self, weights: Floats) -> Floats:
        """Returns each token's weighted sum over the languages. Their order is fixed, and so is the result."""
        values = np.zeros(self.size)
        for ids, amounts, weight in zip(self.ids, self.amounts, weights, strict=True):
            values[ids] += amounts * weight
        return values


def agreement_weight(boundary_weight: float, tokens_per_language: float) -> float:
    """Returns the exchange rate between agreement with morpheme boundaries and tokens.

    One unit of agreement at every cut and boundary of a language is worth this part of its tokens. The rate
    falls with the vocabulary's size, because the last tokens of a large one save little and are easily outbid. One
    `boundary_weight` then costs about the same part of the tokens at any size.
    """
    return boundary_weight * _AGREEMENT_SCALE / math.sqrt(max(tokens_per_language, _SMALL_VOCABULARY))


def _row(
    counts: LanguageCounts,
    alignment: Alignment,
    weight: float,
    savings: tuple[Integers, Floats],
    agreements: tuple[Integers, Integers],
) -> tuple[Integers, Floats]:
    """Adds up one language's savings and agreements, each given as ids and amounts. Returns them per byte of text."""
    price = weight * counts.tokens / (alignment.boundaries + alignment.cuts) if alignment.boundaries else 0
    ids, places = np.unique(np.concatenate([savings[0], agreements[0]]), return_inverse=True)
    amounts = np.bincount(places, np.concatenate([savings[1], price * agreements[1]]), len(ids)) / counts.bytes
    return ids[amounts != 0], amounts[amounts != 0]


def _gains(size: int, rows: Mapping[str, tuple[Integers, Floats]], languages: Sequence[str]) -> Gains:
    empty = np.empty(0, np.int64), np.empty(0)
    ids, amounts = zip(*(rows.get(lang, empty) for lang in languages), strict=True)
    return Gains(size, ids, amounts)


def token_gains(
    size: int, counts: Mapping[str, LanguageCounts], alignments: Mapping[str, Alignment], weight: float
) -> Gains:
    """Returns what each of `size` tokens saves per byte of new text, plus what it is worth for the boundaries."""
    rows = {}
    for lang, own in counts.items():
        uses, windows, alignment = own.usage["uses"], own.usage["windows"], alignments[lang]
        per_use = own.usage["loss"] / uses
        per_use = np.minimum(per_use, 1 + _PART_OF_LARGE_SAVINGS * (per_use - 1)) + _SAVING_OF_ANY_USE
        savings = per_use * (windows + _PART_OF_REPEATS * (uses - windows) - _DISCOUNT)
        rows[lang] = _row(own, alignment, weight, (own.used, savings), (alignment.ids, alignment.agreement["loss"]))
    return _gains(size, rows, list(alignments))


def candidate_gains(
    counts: Mapping[str, LanguageCounts], alignments: Mapping[str, Alignment], weight: float
) -> tuple[pa.Array, Gains]:
    """Returns the distinct candidates of all languages in byte order, and their gains in the units of `token_gains`."""
    texts = [pa.array([], pa.large_string())]
    for lang, own in counts.items():
        texts += [own.candidates, alignments[lang].candidates]
    everything = pa.concat_arrays(texts)
    ids = pc.rank(everything, tiebreaker="dense").to_numpy().astype(np.int64) - 1
    examples = np.empty(ids.max(initial=-1) + 1, np.int64)
    examples[ids] = np.arange(len(ids))
    places, rows = iter(np.split(ids, np.cumsum([len(part) for part in texts]))[1:]), {}
    for lang, own in counts.items():
        savings, agreements = (
            (next(places), own.savings.astype(np.float64) - _DISCOUNT),
            (next(places), alignments[lang].gains),
        )
        rows[lang] = _row(own, alignments[lang], weight, savings, agreements)
    return everything.take(examples), _gains(len(examples), rows, list(alignments))
