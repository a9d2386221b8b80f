"""The tokenizers that stand beside ours: other people's files, and plain BPE learned from the same words."""

import os
from pathlib import Path

import pyarrow as pa

from equitok import hub
from equitok.definition import Definition, Scheme
from equitok.errors import EquitokError, MissingFileError
from equitok.evaluation.subjects import HuggingFace, Native, SentencePiece, Subject
from equitok.jsonfile import read_object
from equitok.runtime import Tokenizer
from equitok.vocabulary import BYTE_ORDER

PLAIN = "plain"


def plain_baseline(like: Definition, words: pa.Table) -> Native:
    """Plain BPE with as many ids as `like`, and its normaliser and word rule, learned from a table of WORDS."""
    from equitok.merges import learn_bpe

    vocabulary = learn_bpe(words, len(like.vocabulary.tokens) - len(BYTE_ORDER))
    scheme = Scheme(like.scheme.split.words(), like.scheme.normalizer)
    return Native("plain BPE", Tokenizer.from_definition(Definition(scheme, vocabulary)))


def load_baseline(source: str | os.PathLike[str], name: str | None = None) -> Subject:
    """A run, a tokenizer folder or file, a hub name, a SentencePiece model, or JSON that holds one in hex."""
    name, path = name or os.fspath(source), hub.locate(source)
    if path.is_file() and not _is_json(path):
        return SentencePiece(name, path.read_bytes())
    try:
        return Native(name, Tokenizer.load(path))
    except EquitokError:
        file = _tokenizer_file(path)
        document = read_object(file)
        if "model_file" in document:
            return SentencePiece(name, _from_hex(document["model_file"], file))
        # Without its rewriter, the file would load and give the wrong ids.
        if "model" not in document or file.with_name("morf_map.json").exists():
            raise
        return HuggingFace(name, file)


def _is_json(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".json" or file.read(1) == b"{"


def _tokenizer_file(path: Path) -> Path:
    for file in (path, path / "tokenizer.json", path / "tokenizer" / "tokenizer.json"):
        if file.is_file():
            return file
    raise MissingFileError(f"{path} holds no tokenizer.json. Name the tokenizer's file.")


def _from_hex(digits: object, path: Path) -> bytes:
    try:
        return bytes.fromhex(str(digits))
    except ValueError:
        raise EquitokError(f"In {path}, model_file should be a SentencePiece model in hex.") from None
