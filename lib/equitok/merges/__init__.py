"""Learning merges: shards hold the sequences, and a picker sums their counts and runs the policy."""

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


def bpe_steps(
    words: pa.Table,
    count: int,
    start: Vocabulary | None = None,
    *,
    threads: int | None = None,
    stop: Event | None = None,
) -> NDArray[Any]:
    """The steps of plain BPE on a table of WORDS, for up to `count` new tokens. It ends early once `stop` is set."""
    initial = InitialVocabulary(start or Vocabulary(), sorted(pc.unique(words["lang"]).to_pylist()) or [""])
    engine, picker = DriverEngine(initial, iter(words.to_batches()), threads), Picker(initial, Policy(tokens=count))
    while not (picker.done or (stop and stop.is_set())):
        engine.advance(picker)
    return picker.steps()


def learn_bpe(
    words: pa.Table, count: int, start: Vocabulary | None = None, known: NDArray[Any] | None = None
) -> Vocabulary:
    """Plain BPE on a table of WORDS: `start`, or the 256 bytes, and up to `count` new tokens.

    `known` are `bpe_steps` of the same words and start. If they reach far enough, nothing is learned again.
    """
    start = start or Vocabulary()
    if known is not None and len(last := np.flatnonzero(known["result"] == len(start.tokens) + count - 1)):
        steps = known[: last[0] + 1]
    else:
        steps = bpe_steps(words, count, start)
    return InitialVocabulary(start, []).extended(steps)
