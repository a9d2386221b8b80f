"""Writes a tokenizer as a file for another runtime, or a whole model for llama.cpp."""

from __future__ import annotations

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from equitok import exports
from equitok.adapting.checkpoint import Source, on_this_machine
from equitok.adapting.scoring import require_torch
from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.exports.converter import convert, find_converter
from equitok.exports.registry import ModelIds, check_replaceable
from equitok.formats import read_definition
from equitok.formats.filenames import GENERATION_CONFIG, MODEL_CONFIG
from equitok.formats.generation_config import stop_ids
from equitok.formats.json_files import read_optional
from equitok.formats.locating import locate, stands_for_folder
from equitok.runtime import Tokenizer
from equitok.storage.files import replacing
from equitok.storage.locations import Location, as_location
from equitok.storage.overlap import refuse_overlap


def export(
    tokenizer: str | os.PathLike[str] | Tokenizer,
    format: str,
    out: str | os.PathLike[str],
    *,
    inexact: bool = False,
    converter: str | os.PathLike[str] | None = None,
) -> list[str]:
    """Writes `tokenizer` to the path or URI `out`, and returns the names of the files that it wrote.

    `tokenizer` is a `Tokenizer` or anything that `Tokenizer.load` takes. `format` is `gguf`, `json`, `sentencepiece`
    or `tiktoken`. Raises EquitokError, with nothing written, if that runtime would give other ids, or if a file in the
    way is not an earlier export. With `inexact`, differences that affect only some texts are warnings.

    `converter` is the path of llama.cpp's convert_hf_to_gguf.py. With it, `tokenizer` names a model, and the GGUF file
    gets the weights too. That needs torch.

    >>> equitok.export("run", "tiktoken", "ours.tiktoken")
    ['ours.tiktoken', 'ours.tiktoken.json']
    """
    if converter is not None:
        if format != "gguf" or isinstance(tokenizer, Tokenizer):
            raise EquitokError("--converter writes a whole model, so it needs --format gguf and the model's folder.")
        return [_export_model(tokenizer, find_converter(Path(converter).expanduser()), as_location(out), inexact)]
    if isinstance(tokenizer, Tokenizer):
        definition, model = tokenizer.definition, ModelIds()
    else:
        file = locate(tokenizer)
        for written in (out, *[f"{os.fspath(out)}.json"] * (format == "tiktoken")):
            refuse_overlap(written, [file])
        definition, model = read_definition(tokenizer), _model_ids(file)
    return [str(file) for file in exports.export(definition, format, out, model=model, inexact=inexact)]


def _export_model(model: str | os.PathLike[str], script: Path, target: Location, inexact: bool) -> str:
    require_torch("llama.cpp's converter")
    check_replaceable("gguf", target)
    source = Source.find(model)
    with TemporaryDirectory(prefix="equitok-") as scratch:
        vocabulary, ids = Path(scratch, "vocabulary.gguf"), _model_ids(locate(source.folder))
        exports.export(read_definition(source.folder), "gguf", vocabulary, model=ids, inexact=inexact)
        with on_this_machine(source.checkpoint().folder) as folder, replacing(target) as path:
            log.info("Converting the weights with %s", script)
            convert(script, folder, vocabulary, path)
    return str(target)


def _model_ids(file: Path) -> ModelIds:
    """Returns what the config files beside a tokenizer's file say."""
    if not stands_for_folder(file):
        return ModelIds()
    config = read_optional(file.with_name(MODEL_CONFIG))
    config |= config.get("text_config") or {}
    rows = config["vocab_size"] if isinstance(config.get("vocab_size"), int) else 0
    return ModelIds(rows, tuple(stop_ids(config | read_optional(file.with_name(GENERATION_CONFIG)))))
