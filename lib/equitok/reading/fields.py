"""Records with named fields, whatever their format: finds the text, language and count among them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.reading.chats import MESSAGES, TOOLS
from equitok.reading.records import Origin, Request, Spans, finish

ANY_KEY = "*"
_MOST_NAMES_SHOWN = 20
_NO_COUNT = "the count is not a whole number in plain digits"


@dataclass(frozen=True)
class Fields:
    """The names, as the input spells them, of the fields to read."""

    text: str
    lang: str | None = None
    count: str | None = None
    is_chat: bool = False
    """Whether `text` is the field `messages`, which was taken because there is no text field."""
    tools: str | None = None
    """The field that lists a chat's tools."""

    @property
    def names(self) -> list[str]:
        """The fields that every record must have, each once."""
        return list(dict.fromkeys(name for name in (self.text, self.lang, self.count) if name is not None))

    def columns(self, columns: Sequence[str]) -> list[str]:
        """Returns those of a table's `columns` that are these fields, or else hold them."""
        wanted = [*self.names, *filter(None, [self.tools])]
        return list(dict.fromkeys(holder(name, columns) for name in wanted))

    def records(self, column: Callable[[str], pa.Array], origin: Origin, request: Request) -> pa.RecordBatch:
        """Returns RECORDS. `column` gives one field of every record as bytes, and rejects the records that lack it."""
        text = column(self.text)
        weights = None if self.count is None else parse_counts(column(self.count), text, origin)
        langs = None
        if self.lang is not None:
            langs = column(self.lang)
        elif request.lang is None:
            langs = pa.repeat((folder_language(origin.file, request) or "").encode(), len(text))
        return finish(Spans.of(text), origin, request, langs, weights)


def holder(name: str, columns: Collection[str]) -> str:
    """Returns the longest of the columns that is the dotted name or leads to it. Without one, returns the name."""
    return max((column for column in columns if f"{name}.".startswith(f"{column}.")), key=len, default=name)


def column_names(columns: Iterable[pa.Field]) -> list[str]:
    """Returns the names of a schema's columns, and then those of the fields inside structs, as in `meta.body`.

    A map's keys are not in the schema, so `meta.*` stands for them.
    """
    maps = [f"{column.name}.{ANY_KEY}" for column in columns if _has_named_keys(column.type)]
    structs = [column for column in columns if pa.types.is_struct(column.type)]
    nested = [f"{column.name}.{name}" for column in structs for name in column_names(column.type)]
    return [*(column.name for column in columns), *nested, *maps]


def _has_named_keys(kind: pa.DataType) -> bool:
    return bool(pa.types.is_map(kind) and kind.key_type in (pa.string(), pa.large_string()))


def find_fields(names: Sequence[str], request: Request, file: str) -> Fields:
    """Returns the fields to read among `names`, whatever their case and padding, or raises EquitokError.

    Without the text field, `word` and `count` are taken, or else `messages`. A `text_field` that is a number and names
    no field means the field `text`, or failing that the column at that place.
    """
    settings = request.settings

    def find(wanted: str) -> str | None:
        if wanted.endswith(f".{ANY_KEY}"):
            return None
        loose = (name for name in names if name.strip().casefold() == wanted.casefold())
        is_key = f"{wanted.rpartition('.')[0]}.{ANY_KEY}" in names
        return wanted if wanted in names or is_key else next(loose, None)

    def require(setting: str, wanted: str) -> str:
        if (name := find(wanted)) is None:
            raise EquitokError(f"{file} has {missing(wanted, names)}. Use --set {setting}=NAME.")
        return name

    text, count = find(settings.text_field), None
    if text is None and settings.text_column:
        text = find("text") or next(iter(names[settings.text_column - 1 :]), None)
    if (request.training or request.counts) and (text is None or settings.format == "counts"):
        text, count = (find("word") or text, find("count")) if find("count") else (text, None)
    is_chat = text is None and settings.text_field == "text" and find(MESSAGES) is not None
    text = find(MESSAGES) if is_chat else text
    if text is None or (settings.format == "counts" and count is None):
        require("text_field", settings.text_field)
        raise EquitokError(f"{file} has {missing('count', names)}. Leave out --set format=counts.")
    by_field = request.lang is None and folder_language(file, request) is None
    tools = find(TOOLS) if is_chat or settings.text_field != "text" else None
    return Fields(text, require("lang_field", settings.lang_field) if by_field else None, count, is_chat, tools)


def missing(wanted: str, names: Sequence[str]) -> str:
    """Returns the words that say a field is not among `names`."""
    shown = ", ".join(sorted(" ".join(name.split())[:40] for name in names)[:_MOST_NAMES_SHOWN])
    return f"no field {wanted!r} (found: {shown or 'none'})".encode(errors="replace").decode()


def folder_language(file: str, request: Request) -> str | None:
    """The language of a file in a partitioned table, whose folders are named like lang=ar."""
    prefix = f"{request.settings.lang_field}="
    values = [unquote(part.removeprefix(prefix)) for part in file.split("/")[:-1] if part.startswith(prefix)]
    return values[-1].replace("__HIVE_DEFAULT_PARTITION__", "") if values else None


def parse_counts(counts: pa.Array, words: pa.Array, origin: Origin) -> NDArray[np.int64]:
    """Returns the counts as numbers, and rejects the words that have none."""
    import pyarrow.compute as pc

    # 9.0 and 9.00 are nine, but 9.000 may be nine thousand.
    digits = pc.struct_field(pc.extract_regex(counts, r"^\s*(?P<n>\d{1,18})(?:\.0?0?|\.0{4,})?\s*$"), "n")
    worded = pc.binary_length(words).fill_null(0).to_numpy() > 0
    origin.reject(digits.is_null().to_numpy(zero_copy_only=False) & worded, _NO_COUNT)
    return np.asarray(digits.cast(pa.large_string()).cast(pa.int64()).fill_null(0))
