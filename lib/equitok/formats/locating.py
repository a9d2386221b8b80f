"""Finds the file that holds a tokenizer, given a path, a URI or the name of a hub model."""

from __future__ import annotations

import re
from os import PathLike, fspath
from pathlib import Path

from equitok.core.errors import EquitokError, MissingFileError
from equitok.formats.filenames import CONFIG, MERGES, MODEL_CONFIG, SOURCES, TOKENIZER, VOCAB
from equitok.formats.json_files import read_optional
from equitok.formats.tokenizer_classes import CHARACTER_CLASSES, GENERIC, class_name
from equitok.storage.copies import local_tokenizer, original
from equitok.storage.hub import download

_SMALL_FILES = ("*.json", "*.jinja", "*.txt", "*.model", "tokenization_*.py")
"""The files to download from a hub model. Its weights are never among them."""
_BARE_NAMES = {
    "gpt2": "openai-community/gpt2",
    "roberta-base": "FacebookAI/roberta-base",
    "xlm-roberta-base": "FacebookAI/xlm-roberta-base",
}


def locate(source: str | PathLike[str]) -> Path:
    """Returns the local file that holds the tokenizer of a run, a folder, a file or a hub model.

    A remote tokenizer is downloaded first. Raises MissingFileError if there is no tokenizer.
    """
    path = local_tokenizer(source)
    if path.is_dir():
        for folder in (path, path / "tokenizer"):
            for name in SOURCES:
                if (folder / name).is_file() and (name != VOCAB or (folder / MERGES).exists()):
                    return _checked_model(folder / name) if name.endswith(".model") else folder / name
        raise MissingFileError(f"{original(path)} holds no {TOKENIZER}. Name a finished run, or its tokenizer folder.")
    if path.exists():
        return path
    if model := hub_name(source):
        return locate(download(model, _SMALL_FILES, ["onnx/*", "*.index.json"], kind="tokenizer"))
    raise MissingFileError(f"There is no tokenizer at {path}. Give a path, or a hub name as owner/model.")


def hub_name(source: str | PathLike[str]) -> str | None:
    """Returns the hub model that a missing path stands for, or None if it looks more like a mistyped path."""
    name, path = fspath(source), Path(source)
    has_owner = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and path.suffix not in (".json", ".trie", ".model")
    return name if has_owner and not path.parent.exists() else _BARE_NAMES.get(name)


def _checked_model(file: Path) -> Path:
    """Refuses a folder whose class changes the ids of its SentencePiece model, as XLM-R's and T5's do."""
    name = class_name(read_optional(file.with_name(CONFIG)), read_optional(file.with_name(MODEL_CONFIG)))
    if name not in ("", *CHARACTER_CLASSES, *GENERIC):
        raise EquitokError(
            f"{original(file.parent)} has no {TOKENIZER}, and Equitok does not know the steps of {name!r}. Load the "
            "folder in transformers and call save_pretrained, which adds one. For SentencePiece's own ids, name "
            f"{file.name} itself."
        )
    return file


def run_folder(file: Path) -> Path:
    """Returns the folder that would be the run's, if `file` is in a run's tokenizer folder."""
    return file.absolute().parent.parent
