"""Finds the file that holds a tokenizer, given a path, a URI or the name of a hub model."""

from __future__ import annotations

import re
from os import PathLike, fspath
from pathlib import Path

from equitok.core.errors import MissingFileError
from equitok.formats.filenames import CONFIGS, MERGES, SOURCES, TOKENIZER, VOCAB
from equitok.formats.model_folder import folder_class
from equitok.formats.parsing import naming_mistakes
from equitok.formats.sentencepiece import is_model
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
                    return _model_or_config(folder / name) if name.endswith(".model") else folder / name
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


def _model_or_config(file: Path) -> Path:
    """Returns a folder's SentencePiece model, or else its config if transformers takes only the model's pieces."""
    with naming_mistakes(original(file.parent)):
        has_class = is_model(file.read_bytes()) and folder_class(file)
    return next(filter(Path.exists, map(file.with_name, CONFIGS))) if has_class else file


def stands_for_folder(file: Path) -> bool:
    """Whether the files beside a located one belong to it. A file with another name may lie among another's files."""
    return file.name in (*SOURCES, *CONFIGS)


def run_folder(file: Path) -> Path:
    """Returns the folder that would be the run's, if `file` is in a run's tokenizer folder."""
    return file.absolute().parent.parent
