"""Reads a small input, such as dev or test text, into a list on the driver."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory

from equitok.core.errors import EquitokError
from equitok.reading.records import Request, tell
from equitok.reading.sources import as_source
from equitok.reading.splitting import splits
from equitok.settings import Settings

_MOST_WORDS, _MOST_REMEMBERED = 10_000_000, 2_000_000
_SCOPE = " Of the reading settings only text_field reaches this file: save it as UTF-8, in JSONL if in doubt."

_Read = tuple[list[str], set[str]]
_remembered: ContextVar[dict[tuple[str, str, bool], _Read]] = ContextVar("remembered")


@contextmanager
def remembering_documents() -> Iterator[None]:
    """Inside the block, `read_documents` reads a short text only once. A run asks for its dev text many times."""
    token = _remembered.set({})
    try:
        yield
    finally:
        _remembered.reset(token)


def read_documents(
    location: str | os.PathLike[str], text_field: str = "text", lang: str = "the text", *, quiet: bool = False
) -> list[str]:
    """Returns the documents of anything that `--lang` takes, in order and without their final LF.

    An empty record is an empty string, and a counted word is repeated. Logs how an ambiguous file was read, unless
    `quiet`. Raises EquitokError at the first bad record, since leaving one out would misalign parallel text.
    """
    settings = Settings.model_validate({"text_field": text_field})
    # The language decides only whether the text is source code.
    remembered, key = _remembered.get({}), (os.fspath(location), text_field, settings.is_code(lang))
    documents, notes = remembered.get(key) or _read(location, settings, lang)
    if len(documents) + sum(map(len, documents)) <= _MOST_REMEMBERED:
        remembered[key] = documents, notes
    tell(() if quiet else map(_scoped, notes))
    return list(documents)


def _read(location: str | os.PathLike[str], settings: Settings, lang: str) -> _Read:
    """The documents, and notes on how they were read."""
    documents, notes = list[str](), set[str]()
    try:
        with TemporaryDirectory(prefix="equitok-") as spool:
            source = as_source(location, Request(settings, lang), Path(spool, "input"))
            source.quiet = True
            for batch in (batch for split in splits([source], settings) for batch in split.read()):
                for record in batch.to_pylist():
                    if (text := record["text"]) is None:
                        raise EquitokError(f"{record['source']}: {record['reason']}.")
                    if not record["is_word"]:
                        documents += [text.removesuffix("\n")] * record["weight"]
                    elif text and len(documents) + record["weight"] > _MOST_WORDS:
                        raise EquitokError(f"{location} holds counts of over {_MOST_WORDS:,} words. Give sentences.")
                    elif text:
                        documents += [text] * record["weight"]
                    notes.update(filter(None, [record["note"]]))
    except EquitokError as error:
        raise type(error)(_scoped(str(error))) from None
    return documents, notes


def _scoped(message: str) -> str:
    return message + _SCOPE * bool(re.search("--set (?!text_field)", message))
