"""Finds the tensors that have a row for each token, by their names and shapes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from equitok.adapting.checkpoint import Checkpoint
from equitok.adapting.safetensors import FLOATS, Tensor
from equitok.core.errors import EquitokError

Role = Literal["input", "output", "tied", "bias"]
"""What a tensor does with its rows. A tied matrix serves both to embed tokens and to predict them."""

# The first two lists of names always mean embeddings. The other two count only outside the model's numbered layers.
_INPUT = r"embed_tokens|embed_tokens_per_layer|wte|embed_in|word_embeddings?|tok_embeddings|tokens_embed"
_OUTPUT = r"lm_head|generator_lm_head|vocab_projector|embed_out|shared_head\.head"
_OUTER_INPUT = r"embeddings?|token_embeddings|shared|w"
_OUTER_OUTPUT = r"output|output_layer|output_projection|proj_out|head|decoder|predictions|lm_loss"
_HEADLESS = re.compile(r"(?<!Head)(?<!MT)(?<!Decoder)Model$|Classification|QuestionAnswering")
_IN_A_LAYER = re.compile(r"\.\d+\.")


@dataclass(frozen=True)
class Embeddings:
    """The tensors that have a row for each of the model's `rows` ids, with their roles by name."""

    rows: int
    roles: dict[str, Role]

    @classmethod
    def of(cls, model: Checkpoint) -> Embeddings:
        """Raises EquitokError if there are none, if they are quantised, or if another tensor follows the vocabulary."""
        named = {tensor: role for tensor in model.tensors if (role := _role(tensor))}
        inputs = [tensor for tensor, role in named.items() if role == "input"]
        if not inputs:
            raise EquitokError(f"Cannot find the token embeddings among the tensors of {model.folder}.")
        main = max(inputs, key=lambda tensor: tensor.rows)
        rows = main.rows
        found = {tensor: role for tensor, role in named.items() if tensor.rows == rows}
        for tensor in model.tensors:
            if tensor in found:
                _check_floats(tensor)
            elif tensor in named and _is_named(tensor, f"{_INPUT}|{_OUTPUT}"):
                raise EquitokError(
                    f"{main.name} has {rows:,} rows and {tensor.name} has {tensor.rows:,}. "
                    "Equitok adapts only models whose embedding matrices have the same number of rows."
                )
            elif _follows_vocabulary(tensor, rows, model.config):
                raise EquitokError(
                    f"The tensor {tensor.name} of shape {list(tensor.shape)} has a part for each token, but is no "
                    "embedding matrix or output bias, so Equitok cannot adapt this model."
                )
        tied = _tied(main, found, model.config)
        return cls(rows, {tensor.name: "tied" if tensor in tied else role for tensor, role in found.items()})


def _tied(main: Tensor, found: dict[Tensor, Role], config: dict[str, Any]) -> list[Tensor]:
    """Returns the input matrix and its stored copies if the model also predicts tokens with it, and otherwise none."""
    has_head = config.get("is_encoder_decoder") or set(found.values()) != {"input"}
    is_headless = not has_head and all(map(_HEADLESS.search, config.get("architectures") or [""]))
    if is_headless or (config.get("tie_word_embeddings") is False and "output" in found.values()):
        return []
    copies = [tensor for tensor in found if tensor == main or _equal(tensor, main)]
    return copies if all(tensor in copies for tensor, role in found.items() if role == "output") else []


def _is_named(tensor: Tensor, modules: str) -> bool:
    return bool(re.search(rf"(?:^|\.)(?:{modules})\.(?:weight|bias)$", tensor.name))


def _role(tensor: Tensor) -> Role | None:
    if tensor.name.endswith("final_logits_bias"):  # in BART, mBART, Marian, Pegasus and their kin
        return "bias"
    outer = not _IN_A_LAYER.search(tensor.name)
    if _is_named(tensor, _INPUT) or (outer and _is_named(tensor, _OUTER_INPUT)):
        return "input" if len(tensor.shape) == 2 else None
    if _is_named(tensor, _OUTPUT) or (outer and _is_named(tensor, _OUTER_OUTPUT)):
        return "output" if len(tensor.shape) == 2 else "bias" if len(tensor.shape) == 1 else None
    return None


def _check_floats(tensor: Tensor) -> None:
    if tensor.dtype not in FLOATS:
        raise EquitokError(f"{tensor.name} is quantised ({tensor.dtype}). Adapt the original model, then quantise it.")


def _follows_vocabulary(tensor: Tensor, rows: int, config: dict[str, Any]) -> bool:
    """Returns whether a tensor that is no known embedding still has a part for each token.

    A dimension equal to `rows` is taken for chance inside a layer, in position embeddings, and if the config has
    another size of that value.
    """
    if rows not in tensor.shape:
        return False
    if re.search(rf"(?:^|\.)(?:{_INPUT}|{_OUTPUT})\.\w+$|\.tid2eid$", tensor.name):
        return True
    return not (_IN_A_LAYER.search(tensor.name) or re.search("position|wpe", tensor.name) or rows in _sizes(config))


def _sizes(config: dict[str, Any]) -> Iterator[Any]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _sizes(value)
        elif "vocab" not in key:
            yield value


def _equal(first: Tensor, second: Tensor) -> bool:
    if (first.shape, first.dtype) != (second.shape, second.dtype):
        return False
    return all(ours == theirs for ours, theirs in zip(first.blocks(), second.blocks(), strict=True))
