"""Solves for a weight on each language's gains, so that all dev texts cost the same after a pruning."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from equitok.trainers.parity import LEAST_GAIN
from equitok.trainers.unigram.paths import USAGE, Integers, PathFinder
from equitok.trainers.unigram.selection import Mask, Pruner, best
from equitok.trainers.unigram.values import Floats, Gains

_MOST_CHANGE = 2.5
"""The factor by which one pass may move a weight."""
_STEPS = 24
"""How many rounds of correcting the weights one pass makes."""
_FAR_BEHIND = 1.03
"""A language's weight can be capped only if its dev text costs this many times the median."""
_LAST_PART = 0.2
"""What a token saves at the margin is measured on this part of the vocabulary: its least valuable tokens."""
_CHANCE = 10
"""A language's gain may fall short by this many dev tokens before it is capped, since a short dev text is noisy."""


@dataclass(frozen=True)
class Goal:
    """What the weights should bring about. A language with neither an allowance nor a share keeps its weight."""

    allowances: Floats
    """By language, a number to which its dev tokens should be proportional, or 0."""
    shares: Floats
    """By language, the part of the tokens that should be its own, or 0."""


@dataclass(frozen=True)
class DevCounts:
    """For each language: how many tokens its dev text has, and the ids and losses of the tokens that save any."""

    tokens: Integers
    ids: Sequence[Integers]
    losses: Sequence[Integers]

    @classmethod
    def of(cls, finder: PathFinder, texts: Sequence[pa.Array]) -> DevCounts:
        """Encodes each language's dev lines."""
        tokens, ids, losses = [], [], []
        for lines in texts:
            usage = np.zeros(len(finder.tokens), USAGE)
            tokens.append(finder.count(lines, np.ones(len(lines), np.int64), usage))
            ids.append(np.flatnonzero(usage["loss"]))
            losses.append(usage["loss"][ids[-1]])
        return cls(np.array(tokens, np.int64), ids, losses)

    def loss(self, language: int, removed: Mask) -> int:
        """Estimates how many more tokens one language's dev text takes without the `removed` tokens."""
        return int(self.losses[language][removed[self.ids[language]]].sum())


def _ceilings(weights: Floats, gains: Gains, dev: DevCounts, goal: Goal, kept: Mask, ranked: Floats) -> Floats:
    """Returns for each language the weight above which it would get tokens that do little for its dev text."""
    # `price` is the value that a token needs to be kept. A language's own tokens are taken in order of its gains, as
    # long as they save its dev text enough. Its ceiling is the weight at which the next one would reach the price.
    ceilings, free = np.full(len(weights), np.inf), kept & (ranked < np.inf)
    last = best(np.where(free, -ranked, -np.inf), round(_LAST_PART * np.count_nonzero(free)))
    if not last.any() or (price := ranked[last].min()) <= 0:
        return ceilings
    saved = math.fsum(dev.loss(own, last) / goal.allowances[own] for own in np.flatnonzero(goal.allowances).tolist())
    for language, (ids, amounts) in enumerate(zip(gains.ids, gains.amounts, strict=True)):
        own = np.flatnonzero((amounts > 0) & (2 * amounts * weights[language] > ranked[ids]))
        own = own[np.argsort(-amounts[own], kind="stable")]
        losses = np.zeros(gains.size)
        losses[dev.ids[language]] = dev.losses[language]
        least = LEAST_GAIN * goal.allowances[language] * saved / np.count_nonzero(last)
        surplus = np.cumsum(losses[ids[own]] - least)
        worthwhile = np.flatnonzero(surplus >= surplus.max(initial=0) - _CHANCE)
        if (end := worthwhile.max(initial=-1) + 1) < len(own):
            ceilings[language] = price / amounts[own[end]]
    return ceilings


def _owned(weights: Floats, gains: Gains, language: int, chosen: Mask, values: Floats) -> int:
    """Counts the chosen tokens that owe most of their value to one language."""
    ids, amounts = gains.ids[language], gains.amounts[language]
    return int(np.count_nonzero(chosen[ids] & (amounts > 0) & (2 * amounts * weights[language] > values[ids])))


def levelled(
    weights: Floats, gains: Gains, dev: DevCounts, goal: Goal, pruner: Pruner, count: int
) -> tuple[Floats, Mask]:
    """Returns the weights under which pruning to `count` tokens meets the goal.

    Also returns which languages are capped: they cost more than the others, and more weight would do little for them.
    """
    ceilings, lowest, highest = np.full(len(weights), np.inf), weights / _MOST_CHANGE, weights * _MOST_CHANGE
    measured = np.flatnonzero(goal.allowances)
    for step in range(_STEPS):
        values = gains.weighted(weights)
        kept, factors = pruner.keep(values, count), np.ones(len(weights))
        if len(measured):
            costs = np.array([(dev.tokens[own] + dev.loss(int(own), ~kept)) / goal.allowances[own] for own in measured])
            if step == 0:
                behind = measured[costs > _FAR_BEHIND * np.median(costs)]
                ceilings[behind] = _ceilings(weights, gains, dev, goal, kept, pruner.ranked(values))[behind]
                highest = np.clip(ceilings, lowest, highest)
            # A language's tokens fall with about the tenth root of its weight, so the ratio is raised to the power 8.
            # That is done by squaring, because products round alike on all processors and powers do not.
            factors[measured] = costs / np.median(costs[(weights < ceilings)[measured]])
            for _ in range(3):
                factors *= factors
        for own in np.flatnonzero(goal.shares).tolist():
            owned = _owned(weights, gains, own, kept & ~pruner.fixed, values)
            factors[own] = np.sqrt((goal.shares[own] * count + 1) / (owned + 1))
        weights = np.clip(weights * np.clip(factors, 0.7, 1.4), lowest, highest)
    return weights, weights >= ceilings
