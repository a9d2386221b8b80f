"""Chooses the files of a model's folder that are copied as they are: all that do not depend on the vocabulary."""

from __future__ import annotations

import json
from collections.abc import Container, Iterable
from fnmatch import fnmatch

from equitok.adapting.safetensors import Shard
from equitok.core.errors import EquitokError
from equitok.storage.files import sizes_below
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import Location

# These are shell patterns for names below the model's folder, in which * also matches a slash.
OLD_TOKENIZER = (
    *("tokenizer*", "vocab.*", "merges.txt", "added_tokens.json", "special_tokens_map.json", "morf_map.json"),
    *("tekken.json", "unigram.json", "sp*.model", "sentencepiece*.model", "*.tiktoken", "chat_template.jinja"),
)
OTHER_WEIGHTS = (
    *("pytorch_model*", "tf_model*", "flax_model*", "rust_model*", "consolidated*", "params.json", "adapter_*"),
    *("model*.safetensors*", "model*.bin", "model*.pt*", "*.gguf", "*.onnx*", "*.tflite", "*.ckpt", "*.nemo"),
    *("original/*", "onnx/*", "openvino/*", "coreml/*", "metal/*"),
)
TRAINING_STATE = (
    *("checkpoint-*/*", "global_step*/*", "optimizer*", "scheduler.*", "scaler.pt", "rng_state*", "trainer_state.json"),
)
HIDDEN = (".*/*", "*__pycache__/*")


def unchanged_files(folder: Location, rows: int, rewritten: Container[str]) -> tuple[list[str], list[str]]:
    """Returns the names of the files to copy, and those of the weights that are left out for having the old vocabulary.

    `rows` is the old vocabulary size, and `rewritten` names the files that are neither copied nor left out. Raises
    EquitokError if a sentence-transformers module, which the model cannot do without, has such weights.
    """
    names = [
        name for name in sizes_below(folder) if name not in rewritten and not matches(name, [*OLD_TOKENIZER, *HIDDEN])
    ]
    outdated = {name for name in names if matches(name, [*OTHER_WEIGHTS, *TRAINING_STATE])}
    modules = _module_folders(folder)
    for name in sorted(set(names) - outdated):
        if _has_vocabulary(folder, name, rows):
            subfolder, slash, _ = name.partition("/")
            if subfolder in modules:
                raise EquitokError(f"{folder / name} has a part for each token, so Equitok cannot adapt this model.")
            outdated |= {other for other in names if other.startswith(f"{subfolder}/")} if slash else {name}
    return [name for name in names if name not in outdated], sorted(outdated)


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Returns whether the name fits one of the shell patterns. A model's code, such as optimizer.py, never does."""
    is_code = name.endswith(".py") and "/" not in name
    return not is_code and any(fnmatch(name, pattern) for pattern in patterns)


def _module_folders(folder: Location) -> set[str]:
    """The subfolders from which sentence-transformers loads its pooling and other steps."""
    file = folder / "modules.json"
    try:
        return (
            {module["path"].partition("/")[0] for module in json.loads(file.read_bytes())} if file.exists() else set()
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        raise EquitokError(f"{file} is not a list of sentence-transformers modules. Download it again.") from None


def _has_vocabulary(folder: Location, name: str, rows: int) -> bool:
    """Whether the file holds further weights for the model's vocabulary, or is the config of a copy of the model."""
    if name.endswith(".safetensors"):
        return any(rows in tensor.shape for tensor in Shard.open(folder / name).tensors)
    return name.endswith("/config.json") and read_object(folder / name).get("vocab_size") == rows
