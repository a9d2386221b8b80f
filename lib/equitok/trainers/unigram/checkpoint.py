"""The state between two passes, and the file from which training resumes."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from equitok.core.progress import log
from equitok.storage.files import replacing
from equitok.trainers.unigram.boundaries import Ties
from equitok.trainers.unigram.values import Floats

_FORMAT = b"equitok unigram 1\n"


@dataclass(frozen=True)
class State:
    tokens: pa.Array
    """In byte order."""
    ties: Ties
    values: Floats
    """What each token was worth in the last pass."""
    weights: Floats
    """The weight of each language's gains."""
    passes: list[dict[str, Any]]
    """What each pass so far found, as JSON."""


def save(path: Path, state: State) -> None:
    """Replaces the file, whole or not at all. It holds the format's name, a SHA-256, and an Arrow stream."""
    rest = json.dumps({"weights": state.weights.tolist(), "passes": state.passes})
    table = pa.table({"token": state.tokens, "tie": state.ties, "value": state.values}, metadata={"rest": rest})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    content = sink.getvalue().to_pybytes()
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(_FORMAT + hashlib.sha256(content).digest() + content)
        file.flush()
        os.fsync(file.fileno())


def load(path: Path) -> State | None:
    """Returns the saved state, or None if the file is missing or damaged."""
    if not path.exists():
        return None
    stored = path.read_bytes()
    header = len(_FORMAT) + hashlib.sha256().digest_size
    if stored[:header] != _FORMAT + hashlib.sha256(stored[header:]).digest():
        log.warning("The checkpoint %s is damaged, so growing and pruning start over.", path)
        return None
    table = pa.ipc.open_stream(stored[header:]).read_all()
    rest = json.loads(table.schema.metadata[b"rest"])
    tokens, ties, values = (column.combine_chunks() for column in table.columns)
    return State(tokens, ties.to_numpy(), values.to_numpy(), np.array(rest["weights"]), rest["passes"])
