"""Starts a pass over with other weights if the languages end it at unequal costs.

Before languages take turns, merges are chosen from their weighted sum. A language can become cheaper in that phase than
the others will ever be, and BPE cannot take tokens back. This shows only at the end of the pass.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from statistics import median

from equitok.core.progress import log
from equitok.merges import WEIGHT_UNIT
from equitok.model.vocabulary import Vocabulary
from equitok.trainers.merging import MergePass, learn
from equitok.trainers.protocol import Facts, Job, TrainingInput

_MOST_ATTEMPTS = 3
_LEVEL = 1.01
"""Costs are level if the highest is at most this many times the lowest."""
# To lower a language's cost by a factor r, its weight must rise by about r to this power. A guided language responds
# less, because its last morphemes save few tokens. Too large a correction does little harm: the turns make up for it.
_GUIDED_ROOT, _UNGUIDED_ROOT = 30, 12
_LEAST_FACTOR, _MOST_FACTOR = 0.15, 2
_MOST_WEIGHTED_BYTES = 1 << 57
"""Half of what the 64-bit counts of a shard allow. Above it, all weights are scaled down."""


def learn_levelled(given: TrainingInput, job: Job, plan: MergePass) -> tuple[Vocabulary, Facts]:
    """Calls `learn` until the costs are level, up to three times. Returns the attempt with the most level costs."""
    attempts: list[tuple[float, Vocabulary, Facts]] = []
    while True:
        learned, facts = learn(given, job, plan)
        costs = _costs(given, facts) if plan.policy.summed else {}
        spread = max(costs.values()) / min(costs.values()) if costs else 1
        attempts.append((spread, learned, facts))
        if spread <= _LEVEL or len(attempts) == _MOST_ATTEMPTS:
            _, learned, facts = min(attempts, key=lambda attempt: attempt[0])
            return learned, facts | {"attempts": len(attempts)}
        log.info("merge: the languages' costs differ by %.1f%%, so merging starts over", 100 * (spread - 1))
        weights = _corrected_weights(given, plan, costs)
        initial, policy = replace(plan.initial, weights=weights), replace(plan.policy, unit=min(weights))
        plan = replace(plan, initial=initial, policy=policy, attempt=len(attempts))


def _costs(given: TrainingInput, facts: Facts) -> dict[str, float]:
    """Returns each language's dev tokens over its allowance. A stalled language is left out: no weight helps it."""
    tokens = facts.get("dev_tokens", {})
    return {lang: n / given.parity.allowances[lang] for lang, n in tokens.items() if n and lang not in facts["stalled"]}


def _corrected_weights(given: TrainingInput, plan: MergePass, costs: Mapping[str, float]) -> list[int]:
    """Returns the plan's weights, raised for the languages above the median cost and lowered for those below it."""
    assert plan.initial.weights
    usual, weights = median(costs.values()), []
    for lang, weight in zip(given.text.languages, plan.initial.weights, strict=True):
        # A product rounds alike on every machine, and a power does not.
        root = _GUIDED_ROOT if lang in given.text.guided else _UNGUIDED_ROOT
        factor = math.prod([costs.get(lang, usual) / usual] * root)
        weights.append(weight * min(max(factor, _LEAST_FACTOR), _MOST_FACTOR))
    sizes = [plan.table.measures[lang].get("bytes", 0) for lang in given.text.languages]
    total = sum(weight * size for weight, size in zip(weights, sizes, strict=True))
    least = max(min(weights), WEIGHT_UNIT * total / _MOST_WEIGHTED_BYTES)
    return [max(1, round(WEIGHT_UNIT * weight / least)) for weight in weights]
