"""JSON records.

The C core takes the wanted fields out of ordinary records. The standard library parses the rest: chats, unusual JSON,
and bad records, for which it finds the reason.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core import native
from equitok.reading.chats import MESSAGES, TOOLS, read_chat
from equitok.reading.fields import Fields, missing
from equitok.reading.layouts import Layout
from equitok.reading.records import Origin, Request, Spans, with_blank_lines

BROKEN = "broken JSON"
_SECOND_VALUE = "more than one JSON value on a line (to read them all, use --set format=json)"
_DECODER = json.JSONDecoder(strict=False, parse_int=str.encode, parse_float=str.encode)  # numbers stay as written
_CHAT_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Json(Layout):
    """JSON lines, or with the unit `json` the elements of an array."""

    fields: Fields

    def parse(self, records: Spans, origin: Origin, request: Request) -> pa.RecordBatch:
        columns, is_ordinary = {}, np.full(len(records), not self.fields.is_chat)
        for name in self.fields.names:
            columns[name], found = _field(records, name, is_number=name == self.fields.count)
            is_ordinary &= found
        blank = np.zeros(len(records), bool)
        if not is_ordinary.all():
            import pyarrow.compute as pc

            rows = np.flatnonzero(~is_ordinary)
            lines = Spans(records.data, records.bounds[rows]).gather().to_pylist()
            blank[rows] = [not line for line in lines]
            parsed = [self._values(*pair, origin, request) for pair in zip(lines, rows.tolist(), strict=True)]
            for name, column in columns.items():
                values = pa.array([found.get(name) for found in parsed], column.type)
                columns[name] = pc.replace_with_mask(column, pa.array(~is_ordinary), values)
        return with_blank_lines(self.fields.records(columns.__getitem__, origin, request), blank)

    def _values(self, line: bytes, row: int, origin: Origin, request: Request) -> dict[str, bytes | None]:
        """Returns the wanted fields of one record, and rejects the record if it is bad or lacks one."""
        record = parse_record(line, self.fields.text)
        values: dict[str, bytes | None] = {}
        for name in self.fields.names if line else ():
            if name == self.fields.text and (key := self._chat_field(record)):
                chat = parse_record(line, self.fields.text, _CHAT_DECODER)
                if isinstance(chat, str):  # a number has more digits than Python converts
                    origin.reasons.setdefault(row, chat)
                else:
                    values[name] = read_chat(chat[key], chat.get(self.fields.tools or TOOLS), row, origin, request)
            elif isinstance(record, str) or name not in record:
                origin.reasons.setdefault(row, record if isinstance(record, str) else missing(name, list(record)))
            elif isinstance(value := record[name], str):
                values[name] = value.encode(errors="surrogatepass")
            elif name == self.fields.count and isinstance(value, bytes):
                values[name] = value
            elif name != self.fields.count:
                origin.reasons.setdefault(row, f"{name!r} is {'null' if value is None else 'not text'}")
        return values

    def _chat_field(self, record: dict[str, object] | str) -> str | None:
        """Returns the name of the field that holds the record's messages, or None if the record is not a chat."""
        if isinstance(record, str):
            return None
        name = MESSAGES if self.fields.text == "text" and record.get("text") is None else self.fields.text
        value = record.get(name)
        is_messages = isinstance(value, list) and all(isinstance(message, dict) for message in value)
        return name if is_messages or (self.fields.is_chat and name in record) else None


def _field(records: Spans, name: str, *, is_number: bool) -> tuple[pa.Array, NDArray[np.bool_]]:
    """Returns one field of each record as bytes, and the records in which the C core found it."""
    key, values = name.encode(errors="surrogatepass"), native.Buffer()
    offsets, found = np.empty(len(records) + 1, np.int64), np.empty(len(records), bool)
    native.call(native.lib.eq_json_field, records.for_c(), key, len(key), is_number, values, offsets, found)
    return values.arrow(offsets, binary=True), found


def parse_record(record: bytes, text_field: str, decoder: json.JSONDecoder = _DECODER) -> dict[str, object] | str:
    """Returns a record's fields, nested ones named like meta.text, or why it is bad. A bare string is the text."""
    source = record.decode("utf-8-sig", "surrogateescape").strip(" \t\r\n")
    try:
        value, end = decoder.raw_decode(source)
        if source[end:].lstrip() not in ("", ","):
            return _SECOND_VALUE if isinstance(value, dict) else BROKEN
        if isinstance(value, str):
            return {text_field: value}
        return dict(_leaves(value, "")) if isinstance(value, dict) else {}
    except ValueError:
        return BROKEN
    except RecursionError:
        return "JSON nested too deeply"


def _leaves(record: dict[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        yield from _leaves(value, f"{prefix}{key}.") if value and isinstance(value, dict) else [(prefix + key, value)]
