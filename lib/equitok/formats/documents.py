"""The JSON documents that describe a tokenizer, and where they are found."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from equitok.core.errors import EquitokError, MissingFileError
from equitok.storage.copies import local_tokenizer, original
from equitok.storage.hub import download
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import Location, as_location

TOKENIZER, CONFIG, MORF_MAP, TRIE = "tokenizer.json", "tokenizer_config.json", "morf_map.json", "tokenizer.trie"
SPECIALS, MODEL = "special_tokens_map.json", "tokenizer.model"
_TEMPLATE, _VOCAB, _MERGES = "chat_template.jinja", "vocab.json", "merges.txt"
_SOURCES = (TOKENIZER, TRIE, "tekken.json", MODEL, "spiece.model", "sentencepiece.bpe.model")
"""The files that a folder's tokenizer is read from, the first that it has. The last resort is vocab.json."""
_SMALL_FILES = ("*.json", "*.jinja", "*.txt", "*.model")
"""What is fetched of a hub model: never its weights."""
_BARE_NAMES: dict[object, str] = {
    "gpt2": "openai-community/gpt2",
    "roberta-base": "FacebookAI/roberta-base",
    "xlm-roberta-base": "FacebookAI/xlm-roberta-base",
}
_LLAMA_ROLES = {"bos": "<s>", "eos": "</s>", "unk": "<unk>"}
_ROBERTA_ROLES = _LLAMA_ROLES | {"sep": "</s>", "pad": "<pad>", "cls": "<s>", "mask": "<mask>"}
_CLASS_ROLES = {
    **dict.fromkeys(("gpt2", "gptneox"), dict.fromkeys(("bos", "eos", "unk"), "<|endoftext|>")),
    **dict.fromkeys(("roberta", "xlmroberta"), _ROBERTA_ROLES),
    "llama": _LLAMA_ROLES,
    "qwen2": dict.fromkeys(("eos", "unk", "pad"), "<|endoftext|>"),
}

MARK, VERSION = "equitok", 1
"""Our key in a JSON file. It holds the format version, and shows that we wrote the file."""


@dataclass(frozen=True)
class Documents:
    """tokenizer.json, tokenizer_config.json and a rewriter's morf_map.json."""

    tokenizer: dict[str, Any]
    config: dict[str, Any] = field(default_factory=dict)
    morf_map: dict[str, str] | None = None

    @classmethod
    def read(cls, path: Path) -> Documents:
        """Reads an exported file, or a tokenizer.json with its neighbours."""
        document = read_object(path)
        if MARK in document:
            check_version(document, path)
            return cls(document.get("tokenizer", {}), document.get("config", {}), document.get("morf_map"))
        if path.name == _VOCAB and path.with_name(_MERGES).exists():
            document = _gpt2(document, path.with_name(_MERGES))
        elif path.name != TOKENIZER:
            return cls(document)
        config = read_config(path.parent)
        rewrites = MARK in config and "rewriter" in check_version(config, path.with_name(CONFIG))
        return cls(document, config, read_object(path.with_name(MORF_MAP)) if rewrites else None)

    def bundle(self) -> dict[str, Any]:
        """All of them as one document."""
        return {MARK: {"version": VERSION}, **vars(self)}


def _gpt2(vocab: dict[str, int], merges: Path) -> dict[str, Any]:
    """The tokenizer.json that GPT-2's two older files stand for."""
    lines = merges.read_text(encoding="utf-8").split("\n")
    stage = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    ending = [{"content": token, "special": True} for token in ("<|endoftext|>",) if token in vocab]
    model = {
        "type": "BPE",
        "vocab": vocab,
        "merges": [line for line in lines if line and not line.startswith("#version")],
    }
    return {"added_tokens": ending, "pre_tokenizer": stage, "decoder": stage, "model": model}


def read_config(folder: Path) -> dict[str, Any]:
    """Returns a folder's tokenizer_config.json as transformers sees it, with what the files around it add, or {}."""

    def optional(name: str) -> dict[str, Any]:
        return read_object(folder / name) if (folder / name).exists() else {}

    config = optional(CONFIG)
    if "added_tokens_decoder" not in config:  # transformers reads the two older files only then
        listed = config.get("additional_special_tokens") or []
        config |= {key: _typed(value) for key, value in optional(SPECIALS).items()}
        if listed:
            more = [token for token in config["additional_special_tokens"] or [] if token not in listed]
            config["additional_special_tokens"] = listed + more
        if added := optional("added_tokens.json"):
            config["added_tokens_decoder"] = {str(index): {"content": token} for token, index in added.items()}
    if (folder / _TEMPLATE).exists():
        config["chat_template"] = (folder / _TEMPLATE).read_text(encoding="utf-8")
    config = _class_roles(config, optional("config.json")) | config
    # A model's config.json names the tokenizer's class, so the folder means something even with no settings.
    return config or ({"added_tokens_decoder": {}} if (folder / "config.json").exists() else {})


def _class_roles(config: dict[str, Any], model: dict[str, Any]) -> dict[str, str]:
    """The special tokens that the folder's class supplies. transformers gives the next id to one that is missing."""
    # A Llama model says nothing of its tokenizer, which may be of any kind.
    implied = None if model.get("model_type") == "llama" else model.get("model_type")
    name = str(config.get("tokenizer_class") or model.get("tokenizer_class") or implied).lower()
    roles = _CLASS_ROLES.get(re.sub(r"tokenizer(fast)?$|[-_]", "", name), {})
    return {} if MARK in config else {f"{role}_token": token for role, token in roles.items()}


def _typed(value: Any) -> Any:
    """A value of special_tokens_map.json as tokenizer_config.json spells it, where an object must name its type."""
    if isinstance(value, list):
        return list(map(_typed, value))
    is_token = isinstance(value, dict) and "content" in value
    return value | {"__type": "AddedToken", "special": True} if is_token else value


def check_version(document: dict[str, Any], path: Path) -> dict[str, Any]:
    """Returns our part of a document. Raises EquitokError if it is of a later format."""
    ours = document[MARK]
    if not isinstance(ours, dict) or ours.get("version") != VERSION:
        raise EquitokError(f"{path} is not in format version {VERSION}, which this Equitok reads. Upgrade Equitok.")
    return ours


def is_ours(path: Location) -> bool:
    """Whether the file is JSON that Equitok wrote."""
    try:
        return MARK in read_object(path)
    except EquitokError:
        return False


def locate(source: str | PathLike[str]) -> Path:
    """Returns the local file that a path, a URI or a hub name stands for: itself, or that of a run, folder or model.

    Raises MissingFileError if there is none.
    """
    path = local_tokenizer(source)
    if path.is_dir():
        for folder in (path, path / "tokenizer"):
            for name in (*_SOURCES, *([_VOCAB] if (folder / _MERGES).exists() else [])):
                if (folder / name).is_file():
                    return folder / name
        raise MissingFileError(f"{original(path)} holds no {TOKENIZER}. Name a finished run, or its tokenizer folder.")
    if path.exists():
        return path
    # Bare names but a few famous ones are more likely mistyped runs than hub models, and are not sent anywhere.
    named = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", fspath(source)) and path.suffix not in (".json", ".trie", ".model")
    if source in _BARE_NAMES or (named and not path.parent.exists()):
        name = _BARE_NAMES.get(fspath(source), fspath(source))
        return locate(download(name, _SMALL_FILES, ["onnx/*", "*.index.json"], kind="tokenizer"))
    raise MissingFileError(f"There is no tokenizer at {path}. Give a path, or a hub name as owner/model.")


def run_folder(file: Path) -> Path:
    """The run that a tokenizer's file would belong to."""
    return file.absolute().parent.parent


def lies_in(file: Path, run: str | PathLike[str]) -> bool:
    """Whether writing a tokenizer to `run`, a path or a URI, would replace this file, which `locate` gave."""
    source, folder = original(file), as_location(run) / "tokenizer"
    if isinstance(source, Path) and isinstance(folder, Path):
        return source.resolve().is_relative_to(folder.resolve())
    return str(source).replace("s3a:", "s3:").startswith(f"{folder}/".replace("s3a:", "s3:"))
