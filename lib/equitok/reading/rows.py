"""CSV and TSV, parsed by the standard library. pyarrow.csv would let a stray quote swallow the rows after it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.reading.blocks import BLOCK_BYTES
from equitok.reading.chats import read_chat
from equitok.reading.fields import Fields
from equitok.reading.layouts import Layout
from equitok.reading.records import RAW_BYTES, Origin, Request, with_blank_lines
from equitok.storage.streams import Text

_BAD_QUOTE = "a quote does not close its field (if quotes are only text, use --set quoting=none)"
_BAD_WIDTH = "the row's fields do not match the header"

_Row = tuple[int, str, list[str] | None]
"""A row's line number, its text, and its fields if it parses."""


@dataclass(frozen=True, kw_only=True)
class Rows(Layout):
    """A table. If it has no header, its columns are named 1, 2 and so on."""

    unit: str = "rows"
    delimiter: str
    quoted: bool
    header: tuple[str, ...]
    header_lines: int
    fields: Fields

    @property
    def _is_padded(self) -> bool:
        return len(self.header) > 1 and all(name.startswith(" ") for name in self.header[1:])

    def read(self, text: Text, file: str, request: Request) -> Iterator[pa.RecordBatch]:
        rows, size = [], 0
        for row in self._rows(text, file, request):
            rows.append(row)
            if (size := size + len(row[1])) >= BLOCK_BYTES // 2:
                yield self._records(rows, file, request)
                rows, size = [], 0
        if rows:
            yield self._records(rows, file, request)

    def _rows(self, text: Text, file: str, request: Request) -> Iterator[_Row]:
        """Yields the rows. If a row does not parse, only its first line is rejected, and the rest is parsed again."""
        limit, number, repeated = request.settings.max_document_bytes, self.header_lines + 1, 0
        csv.field_size_limit(max(csv.field_size_limit(), limit))
        unread = islice(iter(lambda: text.characters.readline(limit + 3), ""), self.header_lines, None)
        taken: list[str] = []
        again: list[str] = []

        def lines() -> Iterator[str]:
            size = 0
            while line := again.pop() if again else next(unread, ""):
                if (size := len(line) + (size if taken else 0)) > limit + 2:
                    raise request.too_long(f"{file}:{number}")
                taken.append(line)
                yield line if len(taken) > 1 else line.lstrip("\ufeff")

        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        while repeated <= 100 * (number + len(again)):
            try:
                for fields in csv.reader(
                    lines(), delimiter=self.delimiter, quoting=quoting, skipinitialspace=self._is_padded, strict=True
                ):
                    if len(taken) > 1 and any(fields[len(self.header) :]):
                        raise csv.Error
                    yield number, "".join(taken), fields
                    number += len(taken)
                    taken.clear()
                return
            except csv.Error:
                yield number, taken[0], None
                again += taken[:0:-1]
                number, repeated = number + 1, repeated + len(taken)
                taken.clear()
        raise EquitokError(f"{file}:{number}: in row after row, {_BAD_QUOTE}.")

    def _records(self, rows: list[_Row], file: str, request: Request) -> pa.RecordBatch:
        def raw(row: int) -> bytes:
            return rows[row][1].rstrip("\r\n")[:RAW_BYTES].encode(errors="surrogateescape")[:RAW_BYTES]

        origin, padded = Origin(file, lambda row: f"{file}:{rows[row][0]}", raw), self._is_padded
        blank = [not line.lstrip(f"\ufeff \t\r\n{self.delimiter}") for _, line, _ in rows]

        def column(name: str) -> pa.Array:
            index, width, values = self.header.index(name), len(self.header), [b""] * len(rows)
            for row, (_, line, fields) in enumerate(rows):
                if fields and len(fields) > index and not any(fields[width:]) and not blank[row]:
                    value = fields[index]
                    if padded and f"  {value}" in line:  # only the first space is padding
                        spaces = re.search(f"[{self.delimiter}] ( +){re.escape(value)}", line)
                        value = spaces[1] + value if spaces else value
                    if self.fields.is_chat and name == self.fields.text:
                        tools = dict(zip(self.header, fields, strict=False)).get(self.fields.tools or "")
                        values[row] = read_chat(value, tools, row, origin, request) or b""
                    else:
                        values[row] = value.encode(errors="surrogateescape")
                elif not blank[row]:
                    origin.reasons.setdefault(row, _BAD_QUOTE if fields is None else _BAD_WIDTH)
            return pa.array(values, pa.large_binary())

        return with_blank_lines(self.fields.records(column, origin, request), np.array(blank))


def is_quoted(body: str, delimiter: str, request: Request) -> bool:
    """Whether quotes enclose fields. TSV counts as quoted unless a quote stands inside an unquoted field."""
    if request.settings.quoting != "auto" or delimiter != "\t":
        return request.settings.quoting != "none"
    return '"' not in re.sub(r'(?<![^\t\r\n])"[^"]*(?:""[^"]*)*(?:"(?![^\t\r\n])|\Z)', "", body)
