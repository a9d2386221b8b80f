"""Learns BPE and Re-Pair merges, in C.

A shard holds a part of the training text as sequences of symbols. It applies merges, and reports how the counts of
pairs change. The picker sums the reports and chooses the next merge under a policy. An engine connects the two, in one
process or across a cluster. Each chosen merge is a step, and a checkpoint is the list of steps.
"""

from collections.abc import Sequence
from threading import Event
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.merges.engine import DriverEngine
from equitok.merges.picker import Parity, Picker, Policy
from equitok.merges.shard import WEIGHT_UNIT, Cutter, InitialVocabulary, Shard
from equitok.model.vocabulary import Vocabulary
from equitok.text.batches import Batches

__all__ = [
    "WEIGHT_UNIT",
    "Cutter",
    "DriverEngine",
    "InitialVocabulary",
    "Parity",
    "Picker",
    "Policy",
    "Shard",
    "bpe_steps",
    "learn_bpe",
]


def bpe_steps(words: Batches, languages: Sequence[str], count: int, stop: Event | None = None) -> NDArray[Any]:
    """Returns the steps of plain BPE on WORDS of `languages`, for `count` new tokens or until `stop` is set."""
    initial = InitialVocabulary(Vocabulary(), languages)
    engine, picker = DriverEngine(initial, words), Picker(initial, Policy(tokens=count))
    while not (picker.done or (stop and stop.is_set())):
        engine.advance(picker)
    return picker.steps()


def learn_bpe(words: pa.Table, count: int, known: NDArray[Any] | None = None) -> Vocabulary:
    """Runs plain BPE on a table of WORDS. Returns the 256 bytes and up to `count` new tokens.

    `known` may hold `bpe_steps` of the same words. If there are enough of them, nothing is learned again.
    """
    start = Vocabulary()
    if known is not None and len(last := np.flatnonzero(known["result"] == len(start.tokens) + count - 1)):
        steps = known[: last[0] + 1]
    else:
        steps = bpe_steps(iter(words.to_batches()), pc.unique(words["lang"]).to_pylist() or [""], count)
    return InitialVocabulary(start, []).extended(steps)
