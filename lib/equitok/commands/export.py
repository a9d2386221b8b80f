"""Writes a tokenizer as a file for another runtime."""

from __future__ import annotations

import os

from equitok import exports
from equitok.exports.registry import ModelIds
from equitok.formats import read_definition
from equitok.runtime import Tokenizer
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import as_location


def export(
    tokenizer: str | os.PathLike[str] | Tokenizer, format: str, out: str | os.PathLike[str], *, inexact: bool = False
) -> list[str]:
    """Writes `tokenizer` to the path or URI `out`, and returns the names of the files that it wrote.

    `tokenizer` is a `Tokenizer` or anything that `Tokenizer.load` takes. `format` is `gguf`, `json`, `sentencepiece`
    or `tiktoken`. Raises EquitokError, with nothing written, if that runtime would give other ids, or if a file in the
    way is not an earlier export. With `inexact`, differences that affect only some texts are warnings.

    >>> equitok.export("run", "tiktoken", "ours.tiktoken")
    ['ours.tiktoken', 'ours.tiktoken.json']
    """
    if isinstance(tokenizer, Tokenizer):
        definition, model = tokenizer.definition, ModelIds()
    else:
        definition, model = read_definition(tokenizer), _model_ids(tokenizer)
    return [str(file) for file in exports.export(definition, format, out, model=model, inexact=inexact)]


def _model_ids(source: str | os.PathLike[str]) -> ModelIds:
    """What the config files say, if `source` is a model's folder."""
    folder = as_location(source)
    if not (folder.is_dir() and (folder / "config.json").exists()):
        return ModelIds()
    config, generation = read_object(folder / "config.json"), folder / "generation_config.json"
    config |= config.get("text_config") or {}
    stops = (read_object(generation) if generation.exists() else config).get("eos_token_id")
    stops = stops if isinstance(stops, list) else [stops]
    rows = config["vocab_size"] if isinstance(config.get("vocab_size"), int) else 0
    return ModelIds(rows, tuple(stop for stop in stops if isinstance(stop, int) and 0 <= stop < rows))
