"""Tells a file's format from its name and first bytes, unless the settings say."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from equitok.core.errors import EquitokError
from equitok.reading import headerless, wet
from equitok.reading.blocks import cut
from equitok.reading.fields import Fields, find_fields
from equitok.reading.jsonl import Json, parse_record
from equitok.reading.layouts import Layout
from equitok.reading.names import named_format
from equitok.reading.records import Request
from equitok.reading.rows import Rows, is_quoted
from equitok.reading.source_code import has_source_name, is_source_code
from equitok.storage.streams import HEAD_BYTES, Text

_TABLES = {"parquet": rb"PAR1[\x00-\x1f]", "arrow": rb"ARROW1\0|\xff\xff\xff\xff...\0"}
_UNREADABLE = {
    "a ZIP archive or an office document": rb"PK\x03\x04",
    "a tar archive": rb".{257}ustar(\x0000|  \0)",
    "a 7z or RAR archive": rb"7z\xbc\xaf|Rar!\x1a",
    "a PDF": rb"%PDF-\d",
    "an image": rb"\x89PNG|\xff\xd8\xff",
    "an ORC, Avro, SQLite or old office file": rb"ORC[\x00-\x09\x11]|Obj\x01|SQLite format 3\0|\xd0\xcf\x11\xe0",
    "a Git LFS pointer": rb"version https://git-lfs\S+\s+oid ",
}
_COUNT_OBJECT = r'\{(\s*"([^"\\]|\\.)*"\s*:\s*\d+\s*,?)+(\}\s*|\s*("([^"\\]|\\.?)*("\s*:?\s*)?)?)'
_HEADER_LINES = 20  # spreadsheets put titles above the header
INSPECTED_LINES = 300


def table_format(head: bytes, file: str, request: Request) -> str | None:
    """Returns `parquet` or `arrow`, or None for text. Raises EquitokError for a kind of file that holds neither."""
    for kind, magic in _TABLES.items():
        if re.match(magic, head, re.DOTALL):
            return kind
    for kind, magic in _UNREADABLE.items():
        if request.settings.format != "text" and re.match(magic, head, re.DOTALL):
            raise EquitokError(f"{file} is {kind}. Give its content as text, JSON, CSV or Parquet, or leave it out.")
    named = named_format(file, request)
    return named if named in _TABLES and head else None


def detect(text: Text, file: str, request: Request) -> Layout:
    """Returns the layout of a file of text. Raises EquitokError if it lacks a field that the request needs."""
    settings, named, head = request.settings, named_format(file, request), text.head.lstrip("\ufeff")
    lines = head.replace("\r", "\n").split("\n", INSPECTED_LINES)
    if len(lines) > INSPECTED_LINES or (len(text.raw_head) == HEAD_BYTES and len(lines) > 1):
        lines.pop()  # it is not one whole line
    lines = [line.lstrip("\ufeff") for line in lines if line.strip("\ufeff \t,;")] or head.split(None, 1)[:1]
    is_plain = request.lang is not None and named in (None, "text")
    if request.lang is not None and named != "text" and re.match(wet.MAGIC, head):
        return wet.Wet()
    starts_as_json = re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', head) and not has_source_name(file)
    if named in ("json", "jsonl") or (named in (None, "counts") and starts_as_json):
        if layout := _json(head.lstrip(), [line.strip() for line in lines], named, file, request):
            return layout
    elif not lines and request.lang is None:
        return Json(Fields(settings.text_field))
    if is_plain and settings.document == "line" and is_source_code(file, lines, request):
        return Layout(unit="file")
    if lines and named != "text" and (layout := _table(head, lines, named, file, request)):
        return layout
    if request.lang is None:
        raise EquitokError(f"{file} is plain text, which has no language column. Give it as --lang LANG=PATH.")
    return Layout(unit={"line": "lines", "paragraph": "paragraphs", "file": "file"}[settings.document])


def _json(head: str, lines: list[str], named: str | None, file: str, request: Request) -> Layout | None:
    """Returns the layout of a JSON file, or None if the file only starts like JSON and is not named as such."""
    settings = request.settings
    is_code = settings.is_code(request.lang) and settings.format == "auto"
    if re.fullmatch(_COUNT_OBJECT, head) and request.takes_counts and named != "jsonl" and not is_code:
        return headerless.count_object(head, file, request)
    # A record spread over lines leaves its first line open, and its second does not start a record.
    spread = head.startswith("{") and lines[1:] and not lines[0].rstrip(", ").endswith("}") and lines[1][:1] != "{"
    is_array = head.startswith("[") and (named != "jsonl" or not lines[0].endswith("]"))
    unit = "json" if settings.format != "jsonl" and (settings.format == "json" or is_array or spread) else "lines"
    records = list(filter(None, cut(head.encode(), unit)[0].gather()[:50].to_pylist()))
    if not named and 2 * sum(record.lstrip().startswith(b"{") for record in records) <= len(records):
        return None
    parsed = (parse_record(record, settings.text_field) for record in records)
    names = list(dict.fromkeys(name for fields in parsed if isinstance(fields, dict) for name in fields))
    with suppress(EquitokError):
        return Json(find_fields(names, request, file), unit=unit)
    if is_code and named != "jsonl" and len(records) <= 1:  # such as package.json or .eslintrc
        return Layout(unit="file")
    # Later records may have the fields. Those that do not are rejected one by one.
    return Json(Fields(settings.text_field, settings.lang_field if request.lang is None else None), unit=unit)


def _table(head: str, lines: list[str], named: str | None, file: str, request: Request) -> Layout | None:
    """Returns the layout of a table, with or without a header, or None for prose."""
    settings = request.settings
    if settings.text_column is not None:
        return headerless.chosen_column(head, lines, named, file, request)
    if not named and settings.document != "line":
        return None
    is_like_header = re.fullmatch(r'[\w" .-]*([,;\t|][\w".-]+)+', lines[0][:4096].lstrip())
    if not (named or is_like_header or 2 * sum(map(_may_be_row, lines[:20])) > len(lines[:20])):
        return None
    rows, failure = _below_header(head, _HEADER_LINES if named else 1, named, file, request)
    if rows and (rows.header[1:] or named in ("csv", "tsv")):
        return rows
    layout = headerless.recognise(head, lines, named, file, request) if request.lang else None
    if named and not layout:
        raise EquitokError(f"{failure} If it has no header, give the column's number, or use --set format=counts.")
    return layout


def _may_be_row(line: str) -> bool:
    """Whether a line has a tab, or a digit at one end. This quick test spares most prose the slower ones."""
    return "\t" in line or line.lstrip(' "')[:1].isdigit() or line.rstrip(' ",;')[-1:].isdigit()


def _below_header(head: str, reach: int, named: str | None, file: str, request: Request) -> tuple[Rows | None, str]:
    """Looks for the header in the first `reach` lines. Returns the table's layout, or None and the reason."""
    lines, failure = io.StringIO(head, newline="").readlines(), ""
    for number, line in [pair for pair in enumerate(lines, 1) if pair[1].strip()][:reach]:
        for delimiter in sorted("\t,;|" if named == "tsv" else ",\t;|", key=lambda mark: mark not in line):
            header = tuple(next(csv.reader([line], delimiter=delimiter)))
            try:
                fields = find_fields(header, request, file)
            except EquitokError as error:
                failure = failure or str(error)
                continue
            # A row with a number in it is data, even if a cell says "text", unless it is a table's first line.
            may_be_data = bool(failure) or not named or header[0].isdecimal()
            has_number = may_be_data and any(cell.strip().isdecimal() for cell in header)
            rows_below = list(filter(None, csv.reader(lines[number:][:INSPECTED_LINES], delimiter=delimiter)))
            column = [cell for row in rows_below for cell in row[header.index(fields.text) :][:1]]
            if has_number or (
                column[1:] and not fields.count and headerless.is_row_of_data(header, fields.text, column)
            ):
                failure = failure or f"{file} starts with a row of data. Use --set text_field=N."
                continue
            if _are_full_rows(lines[: number - 1], delimiter, len(header)):
                failure = (
                    f"{file}:{number} may be a header, but the rows above it look like data. If they are titles, "
                    "put an empty row below them. Otherwise use --set text_field=N."
                )
                continue
            if not named and 2 * sum(len(row) > 1 for row in rows_below) < len(rows_below):  # prose has no columns
                continue
            quoted = is_quoted("".join(lines[number:]), delimiter, request)
            rows = Rows(delimiter=delimiter, quoted=quoted, header=header, header_lines=number, fields=fields)
            if any(map(str.strip, lines[: number - 1])):
                rows = replace(rows, note=f"info: {file} is read from its header in line {number}, without the titles.")
            return rows, ""
    return None, failure


def _are_full_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether a line directly above a would-be header, with no empty row between, fills its columns as data does."""
    above = takewhile(any, reversed(list(csv.reader(lines, delimiter=delimiter))))
    return any(sum(map(bool, row)) == width for row in above)
