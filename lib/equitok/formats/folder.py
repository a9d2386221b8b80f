"""The tokenizer folder: what transformers loads, with the trie file and the rewriter's table beside it."""

from __future__ import annotations

import json
import warnings
from contextlib import suppress
from os import PathLike
from pathlib import Path

from equitok.core.errors import EquitokError
from equitok.formats.filenames import CONFIG, MODEL, MORF_MAP, SPECIALS, TOKENIZER, TRIE
from equitok.formats.json_files import is_ours
from equitok.formats.json_model import ids_of
from equitok.formats.locating import locate
from equitok.formats.parsing import parse
from equitok.formats.sentencepiece import to_model
from equitok.formats.triefile import TrieFile, checksum
from equitok.formats.writing import special_tokens_map, to_documents
from equitok.model.definition import Definition
from equitok.storage.copies import naming_originals, original
from equitok.storage.files import write_file, write_files
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import Location, as_location
from equitok.text.splitter import SplitRule

_MODEL_CONFIG, _VOCAB = "config.json", "vocab.json"


def dump(document: object, indent: int | None = None) -> bytes:
    """Large documents are not indented, and go to a writer that is several times as fast as the standard one."""
    from pydantic_core import to_json

    return (json.dumps(document, ensure_ascii=False, indent=indent).encode() if indent else to_json(document)) + b"\n"


def write_folder(definition: Definition, folder: str | PathLike[str]) -> None:
    """Writes the tokenizer's files to a path or a URI, with a tokenizer.model if it came from SentencePiece.

    Raises EquitokError rather than replace someone else's files, or write ones that would give other ids.
    """
    target = as_location(folder)
    documents = to_documents(definition, beside_model=(target / _MODEL_CONFIG).exists())
    sources = {CONFIG: dump(documents.config, 2), TOKENIZER: dump(documents.tokenizer)}
    if documents.morf_map is not None:
        sources[MORF_MAP] = dump(documents.morf_map, 2)
    trie = TrieFile.build(definition, {name: checksum(content) for name, content in sources.items()})
    named = {
        key: documents.config[key] for key in special_tokens_map(definition, explicit=True) if key in documents.config
    }
    files = sources | {
        SPECIALS: dump(named, 2),
        _VOCAB: dump(ids_of(documents.tokenizer["model"]) | definition.added),
        TRIE: trie.image.tobytes(),
    }
    if definition.inherited.sentencepiece is not None:
        files[MODEL] = to_model(definition)
    taken = [name for name in files if (target / name).exists()]
    if taken and not is_ours(target / CONFIG):
        raise EquitokError(f"{target / taken[0]} was not written by Equitok, so it stays. Choose another folder.")
    write_files(target, files)  # replaced, not rewritten: other processes may have the trie mapped
    _warn_of_qwen2(target / _MODEL_CONFIG, definition)


def write_bundle(definition: Definition, path: str | PathLike[str]) -> None:
    """Writes the whole tokenizer as one JSON file. Raises EquitokError rather than replace someone else's file."""
    target = as_location(path)
    if target.exists() and not is_ours(target):
        raise EquitokError(f"{target} exists and is not an Equitok export, so it stays. Choose another name.")
    write_file(target, dump(to_documents(definition).bundle()))


def _warn_of_qwen2(model_config: Location, definition: Definition) -> None:
    with suppress(EquitokError):
        if read_object(model_config).get("model_type") == "qwen2" and definition.scheme.split != SplitRule("qwen2"):
            warnings.warn(
                f"{model_config} says qwen2, so AutoTokenizer in transformers 5 will swap in Qwen2's split rule and "
                "give other ids. Load this folder with PreTrainedTokenizerFast, or save the tokenizer apart.",
                stacklevel=2,
            )


@naming_originals()
def read_definition(source: str | PathLike[str]) -> Definition:
    """Reads whatever `Tokenizer.load` takes. Raises EquitokError if there is nothing there, or it cannot be used."""
    path = locate(source)
    if path.suffix == ".trie":
        return TrieFile.open(path).definition()
    # tokenizer.json has no place for the scores of BPE, or for SentencePiece's settings.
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
    """Maps the trie file, or builds one in memory if there is none or its neighbours have been edited since."""
    path = locate(source)
    trie = TrieFile.open(path) if path.suffix == ".trie" else _fresh_trie(path)
    if trie is None:
        return TrieFile.build(parse(path))
    if original(path) != path:  # a copy of a remote file ends with this process, so a pickle must not refer to it
        trie.path = None
    return trie


def _fresh_trie(path: Path) -> TrieFile | None:
    if path.name != TOKENIZER or not path.with_name(TRIE).exists():
        return None
    trie = TrieFile.open(path.with_name(TRIE))
    beside = {path.with_name(name): trie.sources.get(name) for name in (TOKENIZER, CONFIG, MORF_MAP)}
    fresh = all(checksum(file.read_bytes()) == known for file, known in beside.items() if known and file.exists())
    return trie if fresh else None
