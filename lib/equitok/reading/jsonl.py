"""JSON records.

pyarrow.json reads a whole block. A block with a bad record or a chat is read record by record with `json`.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from equitok.core.native import Strings
from equitok.reading.chats import MESSAGES, TOOLS, read_chat
from equitok.reading.fields import Fields, missing
from equitok.reading.layouts import Layout
from equitok.reading.records import Origin, Request, Spans, with_blank_lines

BROKEN = "broken JSON"
_SECOND_VALUE = "more than one JSON value on a line (to read them all, use --set format=json)"
_NOT_BLANK = np.zeros(1, bool)
_DECODER = json.JSONDecoder(strict=False, parse_int=str.encode, parse_float=str.encode)  # numbers stay as written
_CHAT_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Json(Layout):
    """JSON lines, or with the unit `json` the elements of an array."""

    fields: Fields

    def parse(self, records: Spans, origin: Origin, request: Request) -> pa.RecordBatch:
        lines = records.gather(terminate=True)
        blank = np.diff(Strings.of(lines).offsets) == 0
        columns = self._by_arrow(Strings.of(lines), blank) or self._one_by_one(lines.to_pylist(), origin, request)
        return with_blank_lines(self.fields.records(columns.__getitem__, origin, request), blank)

    def _by_arrow(self, lines: Strings, blank: Any) -> dict[str, pa.Array] | None:
        from pyarrow import json as arrow_json

        if self.fields.is_chat or (lines.data[lines.offsets[:-1][~blank]] != ord("{")).any():
            return None
        kinds = {name: pa.int64() if name == self.fields.count else pa.large_binary() for name in self.fields.names}
        whole = arrow_json.ReadOptions(use_threads=False, block_size=len(lines.data) + 1)
        wanted = arrow_json.ParseOptions(pa.schema(_nested(kinds)), unexpected_field_behavior="ignore")
        try:
            table = arrow_json.read_json(pa.BufferReader(pa.py_buffer(lines.data)), whole, wanted)
        except pa.ArrowInvalid:
            return None
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        if len(table) != (~blank).sum() or any(column.null_count for column in table.columns):
            return None
        if self.fields.count:
            table = table.cast(pa.schema((name, pa.large_string()) for name in table.column_names))
        if blank.any():
            table = table.take(pa.array(np.cumsum(~blank) - 1, mask=blank))
        return {name: table[name].cast(pa.large_binary()).combine_chunks() for name in kinds}

    def _one_by_one(self, lines: list[bytes], origin: Origin, request: Request) -> dict[str, pa.Array]:
        columns: dict[str, list[bytes | None]] = {name: [None] * len(lines) for name in self.fields.names}
        for row, line in enumerate(lines):
            record = parse_record(line, self.fields.text)
            # Arrow accepts a misspelt null in an unused field. A record must get the same verdict in any block.
            if (
                line
                and record == BROKEN
                and (alone := self._by_arrow(Strings(line, np.array([0, len(line)])), _NOT_BLANK))
            ):
                record = {name: values[0].as_py().decode(errors="surrogateescape") for name, values in alone.items()}
            for name in columns if line else ():
                if name == self.fields.text and (key := self._chat_field(record)):
                    whole = _CHAT_DECODER.raw_decode(_source(line))[0]
                    messages = dict(_leaves(whole, ""))[key]
                    columns[name][row] = read_chat(
                        messages, whole.get(self.fields.tools or TOOLS), row, origin, request
                    )
                elif isinstance(record, str) or name not in record:
                    origin.reasons.setdefault(row, record if isinstance(record, str) else missing(name, list(record)))
                elif isinstance(value := record[name], str):
                    columns[name][row] = value.encode(errors="surrogatepass")
                elif name == self.fields.count and isinstance(value, bytes):
                    columns[name][row] = value
                elif name != self.fields.count:
                    origin.reasons.setdefault(row, f"{name!r} is {'null' if value is None else 'not text'}")
        return {name: pa.array(values, pa.large_binary()) for name, values in columns.items()}

    def _chat_field(self, record: dict[str, object] | str) -> str | None:
        """Returns the name of the field that holds the record's messages, or None if the record is not a chat."""
        if isinstance(record, str):
            return None
        name = MESSAGES if self.fields.text == "text" and record.get("text") is None else self.fields.text
        value = record.get(name)
        is_messages = isinstance(value, list) and all(isinstance(message, dict) for message in value)
        return name if is_messages or (self.fields.is_chat and name in record) else None


def _source(record: bytes) -> str:
    return record.decode("utf-8-sig", "surrogateescape").strip(" \t\r\n")


def parse_record(record: bytes, text_field: str) -> dict[str, object] | str:
    """Returns a record's fields, nested ones named like meta.text, or why it is bad. A bare string is the text."""
    source = _source(record)
    try:
        value, end = _DECODER.raw_decode(source)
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


def _nested(kinds: Mapping[str, pa.DataType]) -> list[pa.Field]:
    fields = []
    for top in dict.fromkeys(name.partition(".")[0] for name in kinds):
        inner = {name.partition(".")[2]: kind for name, kind in kinds.items() if name.startswith(f"{top}.")}
        fields.append(pa.field(top, kinds[top] if top in kinds else pa.struct(_nested(inner))))
    return fields
