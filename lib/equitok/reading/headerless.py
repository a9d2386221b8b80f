"""Files that have columns but no header.

Two shapes are read without a setting: ids that rise by one before a tab, and lists that can only be word counts.
No other column or row is ever dropped on a guess.
"""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import filterfalse, pairwise

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.reading.counts import CountLines, CountObject
from equitok.reading.fields import Fields, find_fields
from equitok.reading.layouts import Layout
from equitok.reading.names import named_format, plain_name
from equitok.reading.records import Origin, Request, Spans
from equitok.reading.rows import Rows, is_quoted
from equitok.text.unspaced import are_mostly_unspaced

_ID = r"^ *([0-9]{1,18})\t"
_COUNT_LINES = {
    "ID<TAB>WORD<TAB>COUNT": r"^ *(?P<id>\d*)\t(?P<word>[^\t]+)\t(?P<count>\d+) *$",
    "WORD<TAB>COUNT": r"^(?P<word>[^\t]+)\t(?P<count>\d+) *$",
    "COUNT<TAB>WORD": r"^ *(?P<count>\d+)\t(?P<word>[^\t]+?) *$",
    "ID WORD COUNT": r"^ *(?P<id>\d+) +(?P<word>[^\t ]+) +(?P<count>\d+) *$",
    "COUNT WORD": r"^ *(?P<count>\d+) (?P<word>.+?) *$",
    "WORD COUNT": r"^(?P<word>.+?) +(?P<count>\d+) *$",
}
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*\s*")
_SENTENCE = re.compile(r"\S \S|[^\W\d]{2}.*[。！？，።։।؟]|[^\W\d]{4}.*[.!?]$|.{30}")
_COUNT_HEADER = re.compile(r"(?i)\b(counts?|freq(uency)?|occurrences)\b")
_MOST_TITLES = 6
_FEW_ROWS = 20


@dataclass(frozen=True, kw_only=True)
class Numbered(Layout):
    """Lines that start with an id and a tab. The rest of each line is a document, and so is a line with no id."""

    def parse(self, records: Spans, origin: Origin, request: Request) -> pa.RecordBatch:
        import pyarrow.compute as pc

        texts = pc.replace_substring_regex(records.gather(), _ID, "", max_replacements=1)
        return super().parse(Spans.of(texts), origin, request)


def recognise(head: str, lines: list[str], named: str | None, file: str, request: Request) -> Layout | None:
    """Returns the layout of a file with no header that starts with `lines`, or None if it has no columns.

    Raises EquitokError, and names the settings to choose from, if a column of numbers may mean several things.
    """
    ids = [found[1] for line in lines if (found := re.match(_ID + r"[^\t]*$", line))]
    if named != "counts" and len(ids) == len(lines) > 1 and _rise_by_one(ids):
        note = f"info: {file} is read without the ids at the start of its lines. To keep them, use --set format=text."
        if named or request.settings.quoting == "quoted":
            return replace(_cells(head, lines, "\t", request)[1], fields=Fields("2"), note=note)
        return Numbered(note=note)
    if request.takes_counts and named != "csv" and (counts := _count_lines(lines, named, file)):
        return counts
    for delimiter in ",;|" if request.takes_counts else "":
        rows, table = _cells(head, lines, delimiter, request)
        if len(table.header) == 2 and len(rows) == len(lines) > 1:
            words, numbers = map(list, zip(*rows, strict=True))
            if all(map(str.isdecimal, numbers)) and (named == "counts" or _are_counts(words, numbers)):
                note = f"info: {file} is read as word counts. If it is prose, use --set format=text."
                return replace(table, fields=Fields("1", count="2"), note=note)
    rows = [line.split("\t") for line in lines if re.match(r" *\S[^\t]*\t", line)]
    if named or 2 * len(rows) <= max(len(lines), 2):
        return None
    # Tokenizing cannot use counts, and whole lines lose nothing.
    if request.takes_counts and 2 * sum(any(map(_NUMBER.fullmatch, row)) for row in rows) > len(rows):
        raise _ambiguous(file, "has no header, and a column of numbers")
    return Layout(
        note=f"warning: {file} has columns, and each whole line is read as a document. To take one column, use "
        "--set text_field=N. If whole lines are right, --set format=text says so."
    )


def count_object(head: str, file: str, request: Request) -> CountObject:
    """Returns the layout of a JSON object of numbers. Raises EquitokError unless they can only be word counts."""
    pairs = re.findall(r'"((?:[^"\\]|\\.)*)"\s*:\s*(\d+)', head)
    # An escape stands for one letter, so it must not make a word look as long as a sentence.
    words, counts = (
        [re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescaped, word) for word, _ in pairs],
        [count for _, count in pairs],
    )
    if named_format(file, request) != "counts" and (request.beside_documents or not _are_counts(words, counts)):
        raise EquitokError(
            f"{file} is an object of numbers, which may or may not be word counts. If they are, give it the extension "
            ".counts, or use --set format=counts. Otherwise leave the file out, with a glob such as *.jsonl."
        )
    return CountObject(unit="file")


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1][1:], 16)).encode(errors="replace").decode() if len(escape[1]) > 1 else escape[1]


def is_row_of_data(header: tuple[str, ...], label: str, column: list[str]) -> bool:
    """Whether a would-be header is a sentence with a `label` such as "Text". `column` has the cells below it."""
    are_labels = not any(" " in cell for cell in column) and 2 * len(set(column)) <= len(column) + 2
    is_sentence = any(cell.rstrip().endswith(tuple(".!?。！？")) for cell in header)
    return are_labels and any(map(_SENTENCE.search, header)) and (is_sentence or label in column)


def _ambiguous(file: str, finding: str) -> EquitokError:
    return EquitokError(
        f"{file} {finding}. Use --set text_field=N to read column N as documents, --set format=counts to read word "
        "counts, or --set format=text to read whole lines."
    )


def _rise_by_one(cells: list[str]) -> bool:
    return len({int(cell[:18]) - row for row, cell in enumerate(cells)}) == 1


def _may_be_ids(cells: list[str]) -> bool:
    """Whether the numbers rise all the way, as ids do after some rows were removed."""
    return len(cells) > 2 and all(int(first[:18]) < int(second[:18]) for first, second in pairwise(cells))


def _are_counts(words: list[str], counts: list[str], *, has_header: bool = False) -> bool:
    """Whether these can only be words and their counts, and not sentences, labels, ids or years."""
    words, numbers = list(filterfalse(CountLines.is_total, words)), [int(count[:18]) for count in counts]
    is_by_frequency = len(numbers) > 2 and numbers[:-1] == sorted(numbers[:-1], reverse=True)  # a total may end it
    return (
        sum(bool(_SENTENCE.search(word)) for word in words) <= max(len(words) // 20, len(words) > 4)
        and 20 * len(set(words)) >= 19 * len(words)
        and 2 * len(list(filter(_NUMBER.fullmatch, words))) <= len(words)
        and min(numbers) > 0
        and not (len(numbers) > 2 and _rise_by_one(counts))
        and not all(1000 < number < 2100 for number in numbers)
        and (has_header or is_by_frequency or not _has_other_reading(words, counts))
    )


def _has_other_reading(words: list[str], counts: list[str]) -> bool:
    """Whether the words may be clauses, or the numbers ids, ratings or codes. A list of a few rows shows no pattern."""
    widths = {len(count) for count in counts}
    are_ratings = all(int(count[:18]) <= 10 for count in counts) and 2 * counts.count("1") < len(counts)
    are_codes = len(widths) == 1 and min(widths) > 3
    has_pattern = len(counts) >= _FEW_ROWS and (_may_be_ids(counts) or are_ratings or are_codes)
    return has_pattern or are_mostly_unspaced(words)


def _count_lines(lines: list[str], named: str | None, file: str) -> CountLines | None:
    """Returns the layout of a list of words and counts, or None if most lines are not of that shape.

    Raises EquitokError if the lines may be something else too, and neither the name nor a setting says counts.
    """
    for shape, pattern in _COUNT_LINES.items():
        found = [re.match(pattern, line, re.ASCII) for line in lines]
        rows = list(filter(None, found))
        if 2 * len(rows) <= len(lines):
            continue
        titles = lines[: min(found.index(rows[0]), _MOST_TITLES)]
        left_out = f", leaving out {', '.join(map(repr, titles))}" * bool(titles)
        taken = f"{'warning' if titles else 'info'}: {file} is read as word counts ({shape}){left_out}."
        if named == "counts" or (shape == "COUNT WORD" and re.fullmatch(r"lexicon_.+\.txt", plain_name(file))):
            return CountLines(pattern, tuple(titles), note=taken * bool(titles))
        words, counts = [row["word"] for row in rows], [row["count"] for row in rows]
        phrases = sum(" " in word.strip() for word in words)
        if len(rows) < 2 or 2 * len(set(words)) <= len(words) or 2 * phrases > len(words):
            continue
        ids = [row["id"] for row in rows if row.groupdict().get("id")]
        has_header = titles and _COUNT_HEADER.search(titles[-1]) and len(titles[-1].split()) <= 4
        if (
            len(rows) + len(titles) * bool(has_header) < len(lines)
            or not _are_counts(words, counts, has_header=bool(has_header))
            or (ids and not _rise_by_one(ids))
            or (shape == "COUNT<TAB>WORD" and not has_header and _may_be_ids(counts))
        ):
            raise _ambiguous(file, f"has no header, and its lines may or may not be word counts ({shape})")
        return CountLines(pattern, tuple(titles), note=f"{taken} If it is prose, use --set format=text.")
    return None


def _cells(head: str, lines: list[str], delimiter: str, request: Request) -> tuple[list[list[str]], Rows]:
    """Returns the rows that have the commonest width, and a layout that takes the first column as the text."""
    quoted = is_quoted(head, delimiter, request)
    rows = list(csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE))
    width = Counter(map(len, rows)).most_common(1)[0][0]
    header = tuple(str(number + 1) for number in range(width))
    table = Rows(delimiter=delimiter, quoted=quoted, header=header, header_lines=0, fields=Fields("1"))
    return [row for row in rows if len(row) == width], table


def chosen_column(head: str, lines: list[str], named: str | None, file: str, request: Request) -> Layout:
    """Returns the layout for a `text_field` that is a number. Raises EquitokError if the table has no such column."""
    for delimiter in ",;\t|" if named == "csv" else "\t,;|":
        rows, table = _cells(head, lines, delimiter, request)
        # Prose has commas too, so in a file that is not named as a table they count only if every line agrees.
        if table.header[1:] and (named or delimiter == "\t" or 10 * len(rows) >= 9 * len(lines)):
            break
    else:
        if named not in ("csv", "tsv"):
            wanted = request.settings.text_field
            note = f"warning: {file} has no columns, so text_field={wanted} does not apply. Each line is a document."
            return Layout(note=note * (wanted != "1"))
        table = _cells(head, lines, "\t" if named == "tsv" else ",", request)[1]
    first = [cell.strip() for cell in next(csv.reader(lines[:1], delimiter=table.delimiter))]
    counted = [str(number) for number in range(len(first))]
    is_header = first in (counted, ["", *counted[:-1]]) or (request.settings.text_column or 0) > len(first)
    if is_header and request.settings.text_field in first:  # such as pandas writes for columns with no names
        table = replace(table, header=tuple(first), header_lines=1)
    names = table.header
    if named == "counts":
        names = (*names[:-1], "count")
    return replace(table, header=names, fields=find_fields(names, request, file))
