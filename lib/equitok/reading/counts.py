"""Lists of words with their counts, and the row that adds them up."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from equitok.core.arrow import concat_batches
from equitok.core.errors import EquitokError
from equitok.reading.fields import parse_counts
from equitok.reading.jsonl import BROKEN
from equitok.reading.layouts import Layout
from equitok.reading.records import Origin, Request, Spans, finish, with_note
from equitok.reading.tables import batch_records, count_batch

# Model-written: what spreadsheets in some widespread languages call the sum of a column.
_TOTAL = (
    r"(?i:(?:grand |sub)?total[es]?(?: general| count| words| tokens)?|sum|summe|gesamt(?:ergebnis)?|totaal|toplam"
    r"|jumlah?|итого?|всего|المجموع|الإجمالي|合计|总计|合計|總計|합계|총계|รวม)"
)


@dataclass(frozen=True)
class CountLines(Layout):
    """Lines in which `pattern` finds a word and its count. `titles` are the lines above the list."""

    pattern: str
    titles: tuple[str, ...] = ()
    is_splittable = False

    @staticmethod
    def is_total(text: str) -> bool:
        """Whether a cell or a line is a word for "total", with nothing else but numbers and punctuation."""
        return bool(re.fullmatch(rf"[\W\d]*{_TOTAL}[\W\d]*", text))

    def parse(self, records: Spans, origin: Origin, request: Request) -> pa.RecordBatch:
        import pyarrow.compute as pc

        lines = records.gather()
        parts = pc.extract_regex(lines, self.pattern)
        titles = pc.is_in(lines, pa.array([line.encode() for line in self.titles], lines.type))
        weights = parse_counts(pc.struct_field(parts, "count"), pc.if_else(titles, None, lines), origin)
        return finish(Spans.of(pc.struct_field(parts, "word")), origin, request, weights=weights)


@dataclass(frozen=True)
class CountObject(Layout):
    """One JSON object from word to count."""

    def parse(self, records: Spans, origin: Origin, request: Request) -> pa.RecordBatch:
        try:
            counts = json.loads(bytes(records.data).decode("utf-8-sig", "surrogateescape"))
        except (ValueError, RecursionError):
            origin.reasons[0] = BROKEN
            return finish(records, origin, request)
        return concat_batches(list(batch_records([count_batch(counts.items())], request, origin.file)))


def without_total(batches: Iterator[pa.RecordBatch], file: str, named: str | None) -> list[pa.RecordBatch]:
    """Returns a file's counted words. A first or last row that is the total of the others becomes an empty record.

    Raises EquitokError at a row that may be either a total or a word, unless the file's format is `named` counts.
    """
    table = pa.Table.from_batches(batches)
    rows = np.flatnonzero(np.diff(Spans.of(table["text"]).bounds)[:, 0])
    counts = table["weight"].to_numpy()[rows]
    for end in (-1, 0) if len(rows) > 2 else ():
        row, word, count = int(rows[end]), table["text"][int(rows[end])].as_py(), int(counts[end])
        others = sum(counts.tolist()) - count
        if is_named := CountLines.is_total(word):
            is_total = count == others or (end == -1 and count > others)  # the list may lack its rare words
        else:
            is_total = end == -1 and count == others and len(rows) > 3 and (np.diff(counts[:-1]) <= 0).all()
        if is_total and not (is_named and count == others) and named != "counts":
            raise EquitokError(
                f"{file}: the row {word!r} ({count:,}) may be the total of the others. To leave it out, use "
                "--set format=counts. If it is a word, move it to the middle of the list."
            )
        if is_total:
            empty = table.slice(row, 1).set_column(1, "text", pa.array([""], pa.large_string()))
            first, *rest = filter(len, pa.concat_tables([table[:row], empty, table[row + 1 :]]).to_batches())
            note = (
                f"warning: {file}: the row {word!r} ({count:,}) is left out, as the total of the others. If it is a "
                "word, move it to the middle of the list. If the file is prose, use --set format=text."
            )
            return [with_note(first, note), *rest]
    return list(table.to_batches())
