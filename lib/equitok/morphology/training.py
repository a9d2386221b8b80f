"""Trains Morfessor Baseline (Creutz and Lagus, 2002; Virpioja et al., 2013) in C, until its cost settles."""

from math import isqrt
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core import native
from equitok.morphology.analyses import NODES, Analyses

MAX_WORD_CHARS: int = native.lib.EQ_MORFESSOR_MAX_WORD
MAX_EPOCHS = 60
"""Training takes about six epochs. This limit ends a search for `morph_types` that the words cannot satisfy."""

_SETTLED_GAINS = {"full": 0.005, "quick": 0.05}
"""Training stops after an epoch that gains fewer nats per word than this. The morfessor package uses that of `full`."""

_SIZE_TOLERANCE = 0.01
_HALF_POWERS = np.array([isqrt(2 ** (2 * power + 1)) for power in range(63)], np.int64)


def dampen(counts: NDArray[np.int64], dampening: Literal["none", "log", "ones"]) -> NDArray[np.int64]:
    """Returns what each word weighs in training: its count, 1, or log2(count + 1) rounded.

    The logarithm is found in integers, so that no platform rounds it differently.
    """
    if dampening == "log":
        return np.searchsorted(_HALF_POWERS, counts, side="right").astype(np.int64)
    return np.ones_like(counts) if dampening == "ones" else counts


def train(
    words: pa.Array,
    counts: NDArray[np.int64],
    *,
    seed: int = 0,
    corpus_weight: float = 1.0,
    morph_types: int | None = None,
    search: Literal["full", "quick"] = "full",
) -> Analyses:
    """Learns from words and their dampened counts. Returns each word's split tree; `.model()` gives the model.

    A `quick` search re-splits a part that several words share only once in an epoch, and stops sooner.
    With `morph_types`, `corpus_weight` is only where the search starts. Raises EquitokError for a word that is empty or
    longer than MAX_WORD_CHARS, or a count below 1.
    """
    lib = native.lib
    counts = np.ascontiguousarray(counts, np.int64)
    if len(counts) != len(words):
        raise ValueError(f"{len(words)} words have {len(counts)} counts")
    trainer = native.create(lib.eq_morfessor_new, lib.eq_morfessor_free, words, counts, seed)
    weights = _WeightSearch(corpus_weight, morph_types)
    epochs = 0
    while epochs < MAX_EPOCHS:
        epochs += 1
        weight = weights.weight
        before = lib.eq_morfessor_cost(trainer, weight)
        native.call(lib.eq_morfessor_epoch, trainer, weight, search == "quick")
        settled = before - lib.eq_morfessor_cost(trainer, weight) <= _SETTLED_GAINS[search] * int(counts.sum())
        if epochs > 1 and weights.accepts(lib.eq_morfessor_morph_types(trainer)) and settled:
            break
    return Analyses(_nodes(trainer), weight, epochs)


class _WeightSearch:
    """Looks for the corpus weight that gives a target number of morphs.

    A higher weight gives more morphs. The step is halved whenever it overshoots the target.
    """

    def __init__(self, weight: float, target: int | None) -> None:
        self.weight, self._target = weight, target
        self._step = 1.0
        self._rising: bool | None = None

    def accepts(self, morph_types: int) -> bool:
        """Returns whether this many morphs is near enough to the target. If it is not, the weight is moved."""
        if self._target is None or abs(morph_types - self._target) <= _SIZE_TOLERANCE * self._target:
            return True
        rising = morph_types < self._target
        self._step = self._step / 2 if self._rising is (not rising) else min(self._step * 1.2, 1.0)
        self._rising = rising
        factor = 1 + min(self._step, 2 * abs(morph_types - self._target) / self._target)
        self.weight = self.weight * factor if rising else self.weight / factor
        return False


def _nodes(trainer: Any) -> pa.Table:
    text, rows = native.Buffer(), native.Buffer()
    native.call(native.lib.eq_morfessor_export, trainer, text, rows)
    ends, *columns = rows.numpy(np.int64).reshape(-1, 4).T
    return pa.table([text.arrow(np.append(0, ends)), *columns], schema=NODES)
