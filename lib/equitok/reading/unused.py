"""Refuses a setting for one kind of file when no input is of that kind."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from equitok.core.errors import EquitokError
from equitok.reading.detection import detect, table_format
from equitok.reading.jsonl import Json
from equitok.reading.layouts import Layout
from equitok.reading.listing import File
from equitok.reading.names import named_format
from equitok.reading.records import Request
from equitok.reading.rows import Rows
from equitok.settings import Settings
from equitok.storage.streams import Text, open_binary

if TYPE_CHECKING:
    from equitok.reading.sources import Source

_NEEDS = {
    "document": "plain text",
    "encoding": "text, such as plain text, JSON or CSV",
    "quoting": "CSV or TSV",
    "text_field": "fields or columns",
}
_MOST_OPENED = 32
"""An input with more files whose names give no format is assumed to have some of every kind."""


def refuse_unused(sources: Sequence[Source], settings: Settings, side_files: Iterable[Source] = ()) -> None:
    """Raises EquitokError if the user gave one of these settings, and it applies to no input.

    `side_files` are dev or test text, which only `text_field` reaches. They are opened only if it comes to that.
    """
    unused = set(settings.stated(_NEEDS))
    if settings.text_column == 1:  # any file has a first column
        unused.discard("text_field")
    for source in sources:
        if unused:
            unused -= _used_by_source(source)
    if "text_field" in unused and any("text_field" in _used_by_source(source) for source in side_files):
        unused.remove("text_field")
    for name in sorted(unused):
        raise EquitokError(f"The setting {name} would have no effect. It needs an input with {_NEEDS[name]}.")


def _used_by_source(source: Source) -> set[str]:
    source.open()
    if source.frame is not None or source.table:
        return {"text_field"}
    kinds = {named_format(file.path, source.request) or file.path: file for file in source.listed if file.size}
    if len(kinds) > _MOST_OPENED or not source.shows_all:
        return set(_NEEDS)
    return {name for file in kinds.values() for name in _used_by_file(file, source.request)}


def _used_by_file(file: File, request: Request) -> set[str]:
    with open_binary(file.path, file.size) as stream:
        text = Text(stream, request.settings.encoding_of(request.lang))
        if table_format(text.raw_head, file.path, request):
            return {"text_field"}
        layout = detect(text, file.path, request)
    if isinstance(layout, Json | Rows):
        return {"encoding", "text_field", *["quoting"] * isinstance(layout, Rows)}
    return {"encoding", *["document"] * (type(layout) is Layout)}
