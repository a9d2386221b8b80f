"""What each vocabulary size costs a language model: compute for the same text, and the size of the embeddings.

A larger vocabulary needs fewer tokens for a text, but each token costs more, since the output layer scores every id.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

FORMULA = "training FLOPs = 6 × tokens × (parameters outside the embeddings + width × vocabulary size)"


class Shape(NamedTuple):
    """The shape of a dense transformer."""

    width: int
    body_parameters: int
    """The parameters outside the embeddings and the output layer."""
    tied: bool
    """Whether the output layer shares its matrix with the input embeddings."""


MODELS = {
    "0.5B": Shape(896, 358_000_000, tied=True),  # as Qwen2.5 0.5B
    "3B": Shape(3072, 2_819_000_000, tied=True),  # as Llama 3.2 3B
    "8B": Shape(4096, 6_980_000_000, tied=False),  # as Llama 3 8B
    "70B": Shape(8192, 68_452_000_000, tied=False),  # as Llama 3 70B
}


def compute_by_model(sizes: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Returns the report's `compute` for its `sizes`: what each size costs each of MODELS, and which is cheapest."""
    return {"formula": FORMULA, "models": {name: _costs(shape, sizes) for name, shape in MODELS.items()}}


def _costs(shape: Shape, sizes: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    costs = {}
    for size, figures in sizes.items():
        output_layer = shape.width * figures["vocab_size"]
        costs[size] = {
            "flops": 6 * figures["all"]["tokens"] * (shape.body_parameters + output_layer),
            "embedding_parameters": output_layer * (1 if shape.tied else 2),
        }
    return shape._asdict() | {"sizes": costs, "cheapest": min(costs, key=lambda size: costs[size]["flops"])}
