"""The JSON documents that describe a tokenizer, and where they are found."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from equitok.core.errors import EquitokError
from equitok.formats.filenames import CONFIG, MERGES, MORF_MAP, SPECIALS, TEMPLATE, TOKENIZER, VOCAB
from equitok.formats.roles import CLASS_ROLES
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import Location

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
        if path.name == VOCAB and path.with_name(MERGES).exists():
            document = _gpt2(document, path.with_name(MERGES))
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
    if (folder / TEMPLATE).exists():
        config["chat_template"] = (folder / TEMPLATE).read_text(encoding="utf-8")
    config = _class_roles(config, optional("config.json")) | config
    # A model's config.json names the tokenizer's class, so the folder means something even with no settings.
    return config or ({"added_tokens_decoder": {}} if (folder / "config.json").exists() else {})


def _class_roles(config: dict[str, Any], model: dict[str, Any]) -> dict[str, str]:
    """The special tokens that the folder's class supplies. transformers gives the next id to one that is missing."""
    # A Llama model says nothing of its tokenizer, which may be of any kind.
    implied = None if model.get("model_type") == "llama" else model.get("model_type")
    name = str(config.get("tokenizer_class") or model.get("tokenizer_class") or implied).lower()
    roles = CLASS_ROLES.get(re.sub(r"tokenizer(fast)?$|[-_]", "", name), {})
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
