"""The `Engine` protocol, and the driver engine, which has a single shard in the picker's process."""

import time
from typing import Any, Protocol

import pyarrow as pa

from equitok.merges.picker import Picker
from equitok.merges.shard import InitialVocabulary, Shard
from equitok.runtime.batches import usable_cores
from equitok.text.batches import Batches

# A call is short enough for progress and Ctrl-C to be prompt, and long enough to outweigh a wait for the GIL.
_SECONDS_PER_CALL, _LEAST_ROUNDS = 0.1, 200
_MOST_THREADS = 16  # more would not pay: each has its own table of symbols, and their reports overlap


class ShardLostError(ConnectionError):
    """A shard is gone. Its engine can start over, with a new picker that resumes from the old one's steps."""


class Engine(Protocol):
    """Holds the training text in shards, and carries batches and reports between them and a picker."""

    def advance(self, picker: Picker) -> None:
        """Lets the picker learn some more merges."""

    def sequences(self, part: int, parts: int) -> pa.Table:
        """Returns one of `parts` parts of all shards' SEQUENCES, once the picker is done."""

    def facts(self) -> dict[str, Any]:
        """Returns the engine's figures for the manifest, once the picker is done."""


class DriverEngine:
    """The `Engine` with one shard, in this process."""

    def __init__(self, initial: InitialVocabulary, batches: Batches) -> None:
        self._shard = Shard(initial, min(usable_cores(), _MOST_THREADS))
        self._shard.add(batches)
        self._rounds = _LEAST_ROUNDS

    def advance(self, picker: Picker) -> None:
        started = time.monotonic()
        picker.run(self._shard, self._rounds)
        if time.monotonic() - started < _SECONDS_PER_CALL / 2:
            self._rounds += self._rounds // 2

    def sequences(self, part: int, parts: int) -> pa.Table:
        return self._shard.sequences(part, parts)

    def facts(self) -> dict[str, Any]:
        return {"engine": "driver", "shards": [self._shard.size]}
