"""The state between two passes, and the file from which training resumes."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from equitok.merges import checkpoint
from equitok.trainers.unigram.boundaries import Ties
from equitok.trainers.unigram.values import Floats


@dataclass(frozen=True)
class State:
    """The vocabulary after some passes. `ties` and `values` have an entry for each of the `tokens`."""

    tokens: pa.Array
    """The tokens, in byte order."""
    ties: Ties
    values: Floats
    """What each token was worth in the last pass."""
    weights: Floats
    """The weight of each language's gains."""
    passes: list[dict[str, Any]]
    """What each pass so far found, as JSON."""


def save(path: Path, state: State) -> None:
    """Writes the state as an Arrow stream, in a checkpoint file."""
    rest = json.dumps({"weights": state.weights.tolist(), "passes": state.passes})
    table = pa.table({"token": state.tokens, "tie": state.ties, "value": state.values}, metadata={"rest": rest})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    checkpoint.write(path, sink.getvalue().to_pybytes())


def load(path: Path) -> State | None:
    """Returns the saved state, or None if the file is missing or damaged."""
    content = checkpoint.read(path)
    if content is None:
        return None
    table = pa.ipc.open_stream(content).read_all()
    rest = json.loads(table.schema.metadata[b"rest"])
    tokens, ties, values = (column.combine_chunks() for column in table.columns)
    return State(tokens, ties.to_numpy(), values.to_numpy(), np.array(rest["weights"]), rest["passes"])
