"""Local copies of small remote files and of tokenizers, for code that maps files or hands paths to a library.

Copies lie in a temporary folder until the process ends, laid out as they are in the store.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from equitok.core.errors import EquitokError, MissingFileError
from equitok.storage.files import replacing
from equitok.storage.layout import MANIFEST
from equitok.storage.locations import Location, Uri, as_location

_TOKENIZER_FILE = re.compile(
    r"tokenizer.*|.*\.(model|jinja|tiktoken)(\.json)?|(merges|vocab)\.txt|tokenization_.*\.py|.*processor_config\.json"
    r"|(added_tokens|chat_template|config|generation_config|morf_map|special_tokens_map|tekken|vocab)\.json"
)
_TEMPLATES = "additional_chat_templates"
_NO_AUTHORITY = "-"


@cache
def _folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="equitok-copies-")


def _place(uri: Uri) -> Path:
    return Path(_folder().name, uri.scheme, uri.authority or _NO_AUTHORITY, uri.path)


def local_copy(location: str | os.PathLike[str]) -> Path:
    """Returns a local path as it is, and for a URI downloads the file and returns the copy, which has its name.

    Raises MissingFileError if the URI names no file.
    """
    found = as_location(location)
    if isinstance(found, Path):
        return found
    try:
        with replacing(_place(found)) as path:
            found.download(path)
    except FileNotFoundError:
        raise MissingFileError(f"No such file: {found}. Check the path.") from None
    return _place(found)


def local_tokenizer(location: str | os.PathLike[str]) -> Path:
    """Returns a local path as it is, and for the URI of a run, a tokenizer's folder or its file, a local stand-in.

    Only the tokenizer's files and the run's manifest are downloaded, never a model's weights or a run's tables.
    Raises MissingFileError if there is nothing at the URI.
    """
    found = as_location(location)
    if isinstance(found, Path):
        return found
    entry = found.entry()
    if entry is None:
        raise MissingFileError(f"There is no tokenizer at {found}. Check the URI.")
    if not entry.is_dir and not _TOKENIZER_FILE.fullmatch(found.name):
        return local_copy(found)
    for folder in (found, found / "tokenizer") if entry.is_dir else (found.parent,):
        if _copy_tokenizer_files(folder) and folder.name == "tokenizer":
            with suppress(MissingFileError):
                local_copy(folder.with_name(MANIFEST))
    _place(found if entry.is_dir else found.parent).mkdir(parents=True, exist_ok=True)
    return _place(found)


def _copy_tokenizer_files(folder: Uri) -> list[Path]:
    entries = folder.entries()
    copies = [local_copy(folder / e.name) for e in entries if not e.is_dir and _TOKENIZER_FILE.fullmatch(e.name)]
    if any(entry.name == _TEMPLATES for entry in entries):
        _copy_tokenizer_files(folder / _TEMPLATES)
    for earlier in _place(folder).glob("*"):
        if earlier.is_file() and _TOKENIZER_FILE.fullmatch(earlier.name) and earlier not in copies:
            earlier.unlink(missing_ok=True)
    return copies


def original(path: Path) -> Location:
    """Returns the URI that a path is a copy of, or the path itself if it is no copy."""
    if not _folder.cache_info().currsize or not path.is_relative_to(_folder().name):
        return path
    scheme, authority, *parts = (*path.relative_to(_folder().name).parts, "", "")
    return Uri(scheme, "" if authority == _NO_AUTHORITY else authority, "/".join(filter(None, parts)))


def with_original_names(message: str) -> str:
    """Returns the message with each copy's path replaced by its URI."""
    if not _folder.cache_info().currsize:
        return message
    return re.sub(rf"{re.escape(_folder().name)}/([^/]+)/(?:{_NO_AUTHORITY}(?=/))?", r"\1://", message)


@contextmanager
def naming_originals() -> Iterator[None]:
    """Makes an EquitokError from the block, or from the decorated function, name URIs and not their copies."""
    try:
        yield
    except EquitokError as error:
        error.args = tuple(with_original_names(part) if isinstance(part, str) else part for part in error.args)
        raise
