"""Reads and writes a tokenizer's folder: the files that transformers loads, and the trie file beside them."""

from __future__ import annotations

import json
from collections.abc import Container
from contextlib import suppress
from os import PathLike
from pathlib import Path

from equitok.core.errors import EquitokError
from equitok.formats.chat import named_templates
from equitok.formats.filenames import (
    CONFIG,
    MERGES,
    MODEL,
    MODEL_CONFIG,
    MORF_MAP,
    SOURCES,
    SPECIALS,
    TEMPLATE,
    TEMPLATES,
    TOKENIZER,
    TRIE,
    VOCAB,
)
from equitok.formats.json_files import is_ours, read_optional, read_template
from equitok.formats.json_model import ids_of
from equitok.formats.locating import locate
from equitok.formats.parsing import parse
from equitok.formats.sentencepiece import to_model
from equitok.formats.tokenizer_classes import MODULES, class_files
from equitok.formats.tokenizer_config import special_tokens_map
from equitok.formats.triefile import TrieFile, checksum
from equitok.formats.writing import to_documents
from equitok.model.definition import Definition
from equitok.model.spelling import spellings
from equitok.storage.copies import naming_originals, original
from equitok.storage.files import remove, write_file, write_files
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import as_location

_OPTIONAL = (MORF_MAP, MODEL, MERGES, TEMPLATE, *MODULES.values())
"""Files that only some tokenizers have. One that is left from an earlier tokenizer would contradict the new files."""


def dump(document: object, indent: int | None = None) -> bytes:
    """Returns JSON as bytes. Without `indent` it uses pydantic's writer, which is several times as fast as `json`."""
    from pydantic_core import to_json

    return (json.dumps(document, ensure_ascii=False, indent=indent).encode() if indent else to_json(document)) + b"\n"


def write_folder(definition: Definition, folder: str | PathLike[str]) -> None:
    """Writes the tokenizer's files to a path or a URI, with a tokenizer.model if it came from SentencePiece.

    Raises EquitokError rather than replace someone else's files, or write ones that would give other ids.
    """
    target = as_location(folder)
    documents = to_documents(definition, read_optional(target / MODEL_CONFIG))
    sources = {CONFIG: dump(documents.config, 2), TOKENIZER: dump(documents.tokenizer)}
    if documents.morf_map is not None:
        sources[MORF_MAP] = dump(documents.morf_map, 2)
    trie = TrieFile.build(definition, {name: checksum(content) for name, content in sources.items()})
    named = {
        key: documents.config[key] for key in special_tokens_map(definition, explicit=True) if key in documents.config
    }
    files = (
        sources
        | class_files(documents.config)
        | {
            SPECIALS: dump(named, 2),
            VOCAB: dump(ids_of(documents.tokenizer["model"]) | definition.added),
            TRIE: trie.image.tobytes(),
        }
    )
    if definition.inherited.sentencepiece is not None:
        files[MODEL] = to_model(definition)
    found = [name for name in dict.fromkeys([*files, *SOURCES, *_OPTIONAL]) if (target / name).exists()]
    if found and not is_ours(target / CONFIG):
        raise EquitokError(f"{target / found[0]} was not written by Equitok, so it stays. Choose another folder.")
    files |= optional_files(definition, found)
    # A tokenizer.model that came with a base is kept up to date, unless this tokenizer has other steps.
    fits_model = definition.matching in ("unigram", "character_merges")
    if MODEL in found and fits_model and read_trie(target).outline.scheme == definition.scheme:
        files[MODEL] = to_model(definition)
    write_files(target, files)  # Each is replaced by renaming, because other processes may have the trie mapped.
    for name in found:
        if name in _OPTIONAL and name not in files:
            remove(target / name)


def optional_files(definition: Definition, wanted: Container[str]) -> dict[str, bytes]:
    """Returns the chat templates' files and merges.txt, if they are in `wanted` and the tokenizer has their content."""
    files = {}
    if TEMPLATE in wanted:
        for name, template in named_templates(definition).items():
            files[TEMPLATE if name == "default" else f"{TEMPLATES}/{Path(name).name}.jinja"] = template.encode()
    if MERGES in wanted and definition.matching == "merges":
        spelled = spellings(definition)
        lines = [f"{spelled[left]} {spelled[right]}\n" for left, right in definition.vocabulary.merges]
        files[MERGES] = "".join(["#version: 0.2\n", *lines]).encode()
    return files


def write_bundle(definition: Definition, path: str | PathLike[str]) -> None:
    """Writes the whole tokenizer as one JSON file. Raises EquitokError rather than replace any other kind of file."""
    target = as_location(path)
    if target.exists() and not (is_ours(target) and "tokenizer" in read_object(target)):
        raise EquitokError(f"{target} exists and is not an Equitok export, so it stays. Choose another name.")
    write_file(target, dump(to_documents(definition).bundle()))


@naming_originals()
def read_definition(source: str | PathLike[str]) -> Definition:
    """Reads whatever `Tokenizer.load` takes. Raises EquitokError if there is nothing there, or it cannot be used."""
    path = locate(source)
    if path.suffix == ".trie":
        return TrieFile.open(path).definition()
    # Prefer the trie when it holds what tokenizer.json cannot: the scores of BPE, or SentencePiece's settings.
    with suppress(EquitokError):
        if (
            (trie := _fresh_trie(path))
            and trie.c.scores
            and (trie.outline.inherited.sentencepiece is not None or trie.outline.matching != "unigram")
        ):
            return trie.definition()
    return parse(path)


@naming_originals()
def read_trie(source: str | PathLike[str]) -> TrieFile:
    """Maps the trie file. Builds one in memory if there is none, or if the JSON files beside it have been edited."""
    path = locate(source)
    trie = TrieFile.open(path) if path.suffix == ".trie" else _fresh_trie(path)
    if trie is None:
        return TrieFile.build(parse(path))
    if original(path) != path:  # a copy of a remote file ends with this process, so a pickle must not refer to it
        trie.path = None
    return trie


def _fresh_trie(path: Path) -> TrieFile | None:
    """Returns the trie beside a tokenizer.json, unless the JSON files have changed since it was written."""
    if path.name != TOKENIZER or not path.with_name(TRIE).exists():
        return None
    trie = TrieFile.open(path.with_name(TRIE))
    beside = {path.with_name(name): trie.sources.get(name) for name in (TOKENIZER, CONFIG, MORF_MAP)}
    fresh = all(checksum(file.read_bytes()) == known for file, known in beside.items() if known and file.exists())
    return trie if fresh and read_template(path.parent) in (None, trie.outline.chat_template) else None
