"""Measures a language model's bits per byte on a text. Unlike loss per token, it compares across tokenizers."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from equitok.core.errors import EquitokError
from equitok.core.progress import Progress
from equitok.runtime import Tokenizer

_WINDOW = 512
"""The most tokens that the model reads at once, in one long line or in a batch of short ones."""
_IGNORED = -100


def require_torch(purpose: str) -> None:
    """Raises EquitokError unless torch and transformers are installed. It does not load them."""
    if missing := [name for name in ("torch", "transformers") if not find_spec(name)]:
        raise EquitokError(f"{purpose} needs {' and '.join(missing)}. Run `pip install {' '.join(missing)}`.")


def check_scorable(config: dict[str, Any]) -> None:
    """Raises EquitokError if config.json describes a model that does not predict a text from left to right."""
    from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES as CAUSAL

    kind, classes = config.get("model_type"), " ".join(config.get("architectures") or ["CausalLM"])
    is_causal = re.search("CausalLM|LMHead|ConditionalGeneration", classes) and not config.get("is_encoder_decoder")
    if kind not in CAUSAL or not is_causal:
        raise EquitokError(
            f"--check scores only causal language models that transformers has, and not this {kind} one."
        )


def score_folder(folder: Path, texts: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """Returns the bits per byte of the model in a folder, under its own tokenizer, on each language's lines."""
    import torch
    from transformers import AutoModelForCausalLM

    # Most processors have no instructions for 16-bit floats, and are several times slower with them.
    device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", torch.float32)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, trust_remote_code=False).to(device)
    tokenizer = Tokenizer.load(folder)
    return {lang: bits_per_byte(model, tokenizer, lines) for lang, lines in texts.items()}


def bits_per_byte(model: Any, tokenizer: Tokenizer, lines: Sequence[str]) -> float:
    """Returns the bits that a transformers model needs for the lines, over their bytes in UTF-8.

    Each line is scored by itself. Its first token is predicted from BOS if the tokenizer adds one, and otherwise from a
    line end. A long line is cut into windows.
    """
    import torch

    start = [index for _, index in tokenizer.definition.framing[0]] or tokenizer.encode("\n")
    width = min(_WINDOW, getattr(model.config, "max_position_embeddings", _WINDOW)) - len(start)
    windows = [
        (ids[at - 1 : at] if at else start, ids[at : at + width])
        for ids in tokenizer.encode_batch(list(lines))
        for at in range(0, len(ids), width)
    ]
    windows.sort(key=lambda window: len(window[0]) + len(window[1]))
    nats, total = 0.0, len(windows)
    with torch.no_grad(), Progress("scoring", total, "lines") as progress:
        while windows:
            length = sum(map(len, windows[-1]))
            batch = [windows.pop() for _ in range(min(len(windows), max(_WINDOW // length, 1)))]
            # The padding is on the right, where a causal model does not look, so it needs no mask.
            inputs = [[*context, *ids] + [0] * (length - len(context) - len(ids)) for context, ids in batch]
            labels = [[_IGNORED] * len(context) + ids + [_IGNORED] * length for context, ids in batch]
            logits = model(torch.tensor(inputs, device=model.device)).logits[:, :-1].flatten(0, 1)
            targets = torch.tensor([row[1:length] for row in labels], device=model.device).flatten()
            nats += torch.nn.functional.cross_entropy(logits.float(), targets, reduction="sum").item()
            progress.reach(total - len(windows))
    return nats / math.log(2) / sum(len(line.encode()) for line in lines)
