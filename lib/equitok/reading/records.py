"""The last step of every format: values become RECORDS, each one good, empty or rejected with a reason."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core import native
from equitok.core.arrow import repeated, with_column
from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.settings.reading import ReadingSettings
from equitok.text.splitter import scan

RECORDS = pa.schema(
    [("lang", pa.string()), ("text", pa.large_string()), ("weight", pa.int64()), ("is_word", pa.bool_())]
    + [(name, pa.large_binary() if name == "raw" else pa.string()) for name in ("source", "reason", "raw", "note")]
    + [("chat", pa.large_string())]
)
"""A record is a document, or a word that occurs `weight` times. A blank line between records has the weight 0.

A rejected record has no `text`, but its `source`, the `reason` and its `raw` bytes. The first record of a file may
have a `note` on how the file was read, which `tell` logs. The `text` of a chat is the text of its messages. When it is
read for tokenizing, `chat` holds its `messages` and `tools` as a JSON object.
"""

NO_LANGUAGE = ""
"""Stands for the language of a table's row that does not give one. Such a row is empty or rejected."""

RAW_BYTES = 4096
_MOST_NOTES = 10
BLANK = "is blank in every row"
UNDECODABLE = "invalid UTF-8 (for a legacy encoding such as cp1256, use --set encoding=NAME)"


@dataclass(frozen=True)
class Request:
    """How an input is to be read."""

    settings: ReadingSettings
    lang: str | None
    """None if each record gives its own."""
    training: bool = True
    """For training, a document loses a leading byte order mark and gains a final LF."""
    counts: bool = False
    """Whether to accept word counts even when not training, as an audit does."""
    beside_documents: bool = False
    """Whether the input's largest file holds documents. An object of numbers beside it may then just describe them."""

    @property
    def takes_counts(self) -> bool:
        """Whether a list of words and their counts can be used. It cannot be tokenized, and names no language."""
        return (self.training or self.counts) and self.lang is not None

    def too_long(self, place: str) -> EquitokError:
        """Returns the error for a record past `max_document_bytes`."""
        limit = self.settings.max_document_bytes
        return EquitokError(
            f"{place} is longer than max_document_bytes ({limit:,}). Cut it into smaller documents, or raise that."
        )


@dataclass(frozen=True)
class Spans:
    """Records in place: row i of `bounds` is where record i starts and ends in `data`."""

    data: bytes | NDArray[np.uint8]
    bounds: NDArray[np.int64]

    @classmethod
    def of(cls, array: pa.Array) -> Spans:
        """Returns the values of an Arrow array of strings, in place."""
        strings = native.Strings.of(array)
        return cls(strings.data, np.column_stack([strings.offsets[:-1], strings.offsets[1:]]))

    def __len__(self) -> int:
        return len(self.bounds)

    def raw(self, row: int, limit: int = RAW_BYTES) -> bytes:
        """Returns the start of one record, as it is stored."""
        start, end = self.bounds[row].tolist()
        return bytes(self.data[start : min(end, start + limit)])

    def for_c(self) -> Any:
        """Returns an `eq_records *`, which is valid as long as this object lives."""
        return native.new(
            "eq_records *", [native.pointer(self.data), native.pointer(self.bounds, "int64_t"), len(self)]
        )

    def gather(self, *, strip_marks: bool = True, terminate: bool = False) -> pa.Array:
        """Copies the records into a binary array, blank ones as empty. `terminate` adds an LF where none ends one."""
        values, offsets = native.Buffer(), np.empty(len(self) + 1, np.int64)
        native.call(native.lib.eq_gather_documents, self.for_c(), strip_marks, terminate, values, offsets)
        return values.arrow(offsets, binary=True)


@dataclass(frozen=True)
class Origin:
    """Where a batch of records came from. `place` and `raw` are called only for rejected rows."""

    file: str
    place: Callable[[int], str]
    raw: Callable[[int], bytes]
    reasons: dict[int, str] = field(default_factory=dict)
    """Why each rejected row was rejected. The first reason found for a row is kept."""
    chats: dict[int, bytes] = field(default_factory=dict)
    """The JSON of each row that is a chat."""

    def reject(self, rows: NDArray[np.bool_], reason: str) -> None:
        """Gives the rows that are true a reason, unless they have one."""
        for row in np.flatnonzero(rows).tolist():
            self.reasons.setdefault(row, reason)


def finish(
    texts: Spans,
    origin: Origin,
    request: Request,
    langs: pa.Array | None = None,
    weights: NDArray[np.int64] | None = None,
    *,
    strip_marks: bool = False,
) -> pa.RecordBatch:
    """Returns RECORDS of documents, or of words if they have weights. Raises EquitokError if one is too long.

    A leading byte order mark is dropped in training, and with `strip_marks` always.
    """
    count, settings = len(texts), request.settings
    is_word = pa.py_buffer(np.packbits(np.full(count, weights is not None), bitorder="little"))
    too_long = texts.bounds[:, 1] - texts.bounds[:, 0] > settings.max_document_bytes
    if too_long.any():
        raise request.too_long(origin.place(int(too_long.argmax())))
    if weights is None:
        text = texts.gather(strip_marks=strip_marks or request.training, terminate=request.training)
        weights = np.ones(count, np.int64)
    else:
        text = _words(texts, weights)
    text = _decoded(text, origin, settings)
    lang = repeated(request.lang or NO_LANGUAGE, count) if langs is None else _languages(langs, text, origin, settings)
    details = [pa.nulls(count, kind) for kind in RECORDS.types[4:]]
    if origin.chats:
        chats = _decoded(pa.array(map(origin.chats.get, range(count)), pa.large_binary()), origin, settings)
        rejected = np.isin(np.arange(count), list(origin.reasons))
        details[-1] = chats.take(pa.array(np.arange(count), mask=rejected)).view(pa.large_string())
    if rows := sorted(origin.reasons):
        good = np.ones(count, bool)
        good[rows] = False
        text, weights = text.take(pa.array(np.arange(count), mask=~good)), np.where(good, weights, 1)
        found = [(origin.place(n).encode(errors="backslashreplace"), origin.reasons[n], origin.raw(n)) for n in rows]
        for index, values in enumerate(zip(*found, strict=True)):
            details[index] = pa.array(values, details[index].type).take(pa.array(np.cumsum(~good) - 1, mask=good))
    weight = pa.Array.from_buffers(pa.int64(), count, [None, pa.py_buffer(weights)])
    columns = [lang, text.view(pa.large_string()), weight, pa.Array.from_buffers(pa.bool_(), count, [None, is_word])]
    return pa.record_batch(columns + details, schema=RECORDS)


def with_blank_lines(batch: pa.RecordBatch, blank: NDArray[np.bool_]) -> pa.RecordBatch:
    """Returns the RECORDS with the weight 0 for the `blank` lines, which separate records and are not counted."""
    return with_column(batch, "weight", pa.array(batch["weight"].to_numpy() * ~blank)) if blank.any() else batch


def with_note(batch: pa.RecordBatch, note: str) -> pa.RecordBatch:
    """Returns the RECORDS with one more line in the note of the first. A line starts `warning: ` or `info: `."""
    lines = "\n".join(filter(None, [batch["note"][0].as_py(), note])).encode(errors="backslashreplace").decode()
    return with_column(batch, "note", pa.concat_arrays([repeated(lines, 1), batch["note"][1:]]))


def tell(notes: Iterable[str]) -> None:
    """Logs the notes of RECORDS, warnings first."""
    lines = sorted({line for note in notes for line in note.split("\n")}, key=lambda line: (line[0] != "w", line))
    for level, _, text in (line.partition(": ") for line in lines[:_MOST_NOTES]):
        (log.warning if level == "warning" else log.info)("%s", text)
    if len(lines) > _MOST_NOTES:
        log.info("There are %d more such notes on other files.", len(lines) - _MOST_NOTES)


def _words(words: Spans, weights: NDArray[np.int64]) -> pa.Array:
    """Returns the words unchanged, since white space is a word too. A word with the weight 0 becomes empty."""
    offsets = np.append(words.bounds[:, 0], words.bounds[-1:, 1])
    array = pa.Array.from_buffers(pa.large_binary(), len(words), [None, *map(pa.py_buffer, (offsets, words.data))])
    return array if weights.all() else array.take(pa.array(np.arange(len(words)), mask=weights == 0)).fill_null(b"")


def _decoded(text: pa.Array, origin: Origin, settings: ReadingSettings) -> pa.Array:
    invalid = scan.first_invalid(text) >= 0
    if not invalid.any():
        return text
    if settings.invalid_utf8 == "fail":
        raise EquitokError(f"{origin.place(int(invalid.argmax()))}: {UNDECODABLE}. Or use --set invalid_utf8=reject.")
    if settings.invalid_utf8 == "reject":
        origin.reject(invalid, UNDECODABLE)
        return text
    import pyarrow.compute as pc

    # A lone surrogate is one bad character, though it takes three bytes.
    invalid_rows = pc.replace_substring_regex(pc.filter(text, invalid), r"\xed[\xa0-\xbf][\x80-\xbf]", b"\xef\xbf\xbd")
    replaced = [value.decode(errors="replace") for value in invalid_rows.to_pylist()]
    return pc.replace_with_mask(text, pa.array(invalid), pa.array(replaced, pa.large_binary()))


def _languages(langs: pa.Array, text: pa.Array, origin: Origin, settings: ReadingSettings) -> pa.Array:
    coded = langs.fill_null(b"").dictionary_encode()
    names = [name.decode(errors="replace").strip() for name in coded.dictionary.to_pylist()]
    unnamed = np.array([name == NO_LANGUAGE for name in names])[coded.indices.to_numpy()]
    origin.reject(unnamed & (np.diff(native.Strings.of(text).offsets) > 0), f"no language in {settings.lang_field!r}")
    return pa.array(names, pa.string()).take(coded.indices)
