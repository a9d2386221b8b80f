"""Computes the rows of an embedding matrix, or the entries of an output bias, under a new tokenizer.

A token that the model had keeps its row. A new token starts from its pieces, which are the old tokens that spell it.

The plain mean of the pieces is a poor output row. It gives a rare token the logit of a common one, and thousands of new
tokens made of Latin letters then take probability from English. So an output row keeps only part of the pieces' mean,
and adds the direction of the token's script: the mean row of all new tokens in that script, weighted by frequency. The
model's state points along that direction in the new language and not in the old one. A common token gets more of it
than a rare one, which gives the new tokens their frequencies where they belong, and a low logit elsewhere.

All sums are taken relative to the mean of the old rows. Adding one vector to every row changes no probability, so zero
has no meaning here: in GPT-2 all logits are negative, and a row of zeros would be the likeliest token.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.adapting.embeddings import Role
from equitok.adapting.safetensors import Tensor, from_floats, to_floats
from equitok.adapting.tokens import TokenMap

_BLOCK_ROWS = 512
_ZIPF_OFFSET = 30
"""A tokenizer holds no counts, so the new token of rank r is taken to have the frequency 1 / (r + this)."""


@dataclass(frozen=True)
class _Start:
    """The weight of each part of a new row. docs/adapt.md says how the values were chosen."""

    first: float
    """The first piece, which is what the model used to predict in the token's place."""
    mean: float
    """The mean of all pieces."""
    last: float
    """The last piece, which is what the model used to go on from."""
    script: float = 0
    """The direction of the script, for a token of frequency 1."""
    per_log_frequency: float = 0
    """How `script` changes with the natural logarithm of the token's frequency."""


_INPUT = _Start(first=0.3, mean=0.4, last=0.45)
_OUTPUT = _Start(first=0.15, mean=0.18, last=0.07, script=1.2, per_log_frequency=0.1)
_STARTS: dict[Role, _Start] = {
    "input": _INPUT,
    "output": _OUTPUT,
    "bias": _OUTPUT,  # a bias is one more column of the output matrix
    "tied": _Start(first=0.12, mean=0.19, last=0.12, script=1.05, per_log_frequency=0.08),
}
# In a script that the model already writes, the direction also fits names in the old language, so it counts less.
_STARTS_IN_OLD_SCRIPTS: dict[Role, _Start] = {
    "input": _INPUT,
    "output": replace(_OUTPUT, script=1.1),
    "bias": replace(_OUTPUT, script=1.1),
    "tied": _Start(first=0.15, mean=0.25, last=0.2, script=0.75, per_log_frequency=0.08),
}


def adapted_rows(tokens: TokenMap, role: Role, tensor: Tensor) -> Iterator[NDArray[Any]]:
    """Yields the new tensor in blocks of rows, in the old one's type. Only the old one is held whole."""
    old = tensor.read()
    centre = _mean_row(old, list(tokens.old_ids))
    frequencies = {index: 1 / (rank + _ZIPF_OFFSET) for rank, index in enumerate(tokens.scripts)}
    directions = _script_directions(old, centre, tokens, frequencies)

    def new_row(index: int) -> NDArray[Any]:
        if index not in tokens.pieces:
            return centre
        start = (_STARTS if tokens.scripts.get(index) in tokens.new_scripts else _STARTS_IN_OLD_SCRIPTS)[role]
        pieces = to_floats(old[tokens.pieces[index]]) - centre
        row = centre + start.first * pieces[0] + start.mean * pieces.mean(axis=0) + start.last * pieces[-1]
        if index in tokens.scripts:
            weight = start.script + start.per_log_frequency * math.log(frequencies[index])
            row += max(weight, 0) * directions[tokens.scripts[index]]
        return np.asarray(row)

    for first in range(0, tokens.rows, _BLOCK_ROWS):
        indexes = range(first, min(first + _BLOCK_ROWS, tokens.rows))
        block = old[[tokens.kept.get(index, 0) for index in indexes]]
        for index in indexes:
            if index not in tokens.kept:
                block[index - first] = from_floats(new_row(index), old.dtype)
        yield block


def _mean_row(matrix: NDArray[Any], ids: list[int]) -> NDArray[np.float64]:
    total = np.zeros(matrix.shape[1])
    for first in range(0, len(ids), _BLOCK_ROWS):
        total += to_floats(matrix[ids[first : first + _BLOCK_ROWS]]).sum(axis=0, dtype=np.float64)
    return total / len(ids)


def _script_directions(
    matrix: NDArray[Any], centre: NDArray[np.float64], tokens: TokenMap, frequencies: dict[int, float]
) -> dict[str, NDArray[np.float64]]:
    sums: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros_like(centre))
    weights: dict[str, float] = defaultdict(float)
    for index, script in tokens.scripts.items():
        sums[script] += frequencies[index] * to_floats(matrix[tokens.pieces[index]]).mean(axis=0)
        weights[script] += frequencies[index]
    return {script: sums[script] / weights[script] - centre for script in sums}
