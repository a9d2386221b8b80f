"""Reads the JSON files that describe a tokenizer: tokenizer.json, the files beside it, and Equitok's export."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from equitok.core.errors import EquitokError
from equitok.formats.filenames import (
    ADDED_TOKENS,
    CONFIG,
    MODEL_CONFIG,
    MORF_MAP,
    SPECIALS,
    TEMPLATE,
    TEMPLATES,
    TOKENIZER,
)
from equitok.formats.roles import CLASS_ROLES
from equitok.formats.tokenizer_classes import class_name
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import Location

MARK, VERSION = "equitok", 1
"""The key that shows that Equitok wrote a JSON file, and the format version that it holds."""
MODEL_TYPE = "class_from_model_type"
"""A key that `read_config` adds if only the model's type decides the folder's class. It is never written to a file."""


@dataclass(frozen=True)
class Documents:
    """The contents of tokenizer.json, tokenizer_config.json and, for a rewriter, morf_map.json."""

    tokenizer: dict[str, Any]
    config: dict[str, Any] = field(default_factory=dict)
    morf_map: dict[str, str] | None = None

    @classmethod
    def read(cls, path: Path) -> Documents:
        """Reads an export or a tokenizer's JSON. The files beside it count only if it is named tokenizer.json."""
        document = read_object(path)
        if MARK in document:
            check_version(document, path)
            return cls(document.get("tokenizer", {}), document.get("config", {}), document.get("morf_map"))
        if path.name != TOKENIZER:
            return cls(document)
        config = read_config(path.parent)
        rewrites = MARK in config and "rewriter" in check_version(config, path.with_name(CONFIG))
        return cls(document, config, read_object(path.with_name(MORF_MAP)) if rewrites else None)

    def bundle(self) -> dict[str, Any]:
        """Returns all three as the one document that `equitok export --format json` writes."""
        return {MARK: {"version": VERSION}, **vars(self)}


def read_optional(path: Location) -> dict[str, Any]:
    """Returns the object in a JSON file, or {} if there is no such file."""
    return read_object(path) if path.exists() else {}


def read_config(folder: Path) -> dict[str, Any]:
    """Returns a folder's tokenizer_config.json, with what transformers adds from the files beside it, or {}."""
    config = read_optional(folder / CONFIG)
    if "added_tokens_decoder" not in config:  # only then does transformers read the two older files
        listed = config.get("additional_special_tokens") or []
        config |= {key: _typed(value) for key, value in read_optional(folder / SPECIALS).items()}
        if listed:
            more = [token for token in config["additional_special_tokens"] or [] if token not in listed]
            config["additional_special_tokens"] = listed + more
        if added := read_optional(folder / ADDED_TOKENS):
            config["added_tokens_decoder"] = {str(index): {"content": token} for token, index in added.items()}
    if template := read_template(folder):
        config["chat_template"] = template
    if (model_config := read_optional(folder / MODEL_CONFIG)) and not config.get("tokenizer_class"):
        named = model_config.get("tokenizer_class")
        config |= {"tokenizer_class": named} if named else {MODEL_TYPE: model_config.get("model_type", "")}
    if MARK not in config:
        roles = CLASS_ROLES.get(class_name(config, model_config), {})
        config = {f"{role}_token": token for role, token in roles.items()} | config
    return config


def read_template(folder: Path) -> str | list[dict[str, str]] | None:
    """Returns the chat template in a folder's .jinja files, or a list if there are named ones beside the default."""
    if not (folder / TEMPLATE).exists():
        return None
    files = {"default": folder / TEMPLATE} | {file.stem: file for file in sorted(folder.glob(f"{TEMPLATES}/*.jinja"))}
    named = [{"name": name, "template": file.read_bytes().decode()} for name, file in files.items()]
    return named if len(named) > 1 else named[0]["template"]


def _typed(value: Any) -> Any:
    """Converts a value of special_tokens_map.json for tokenizer_config.json, where an object must name its type."""
    if isinstance(value, list):
        return list(map(_typed, value))
    is_token = isinstance(value, dict) and "content" in value
    return value | {"__type": "AddedToken", "special": True} if is_token else value


def check_version(document: dict[str, Any], path: Path) -> dict[str, Any]:
    """Returns what a document holds under `MARK`. Raises EquitokError if its format version is a later one."""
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
