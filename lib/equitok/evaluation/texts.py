"""Reads what a tokenizer is measured on: test text, and gold files of words with their morphemes."""

from __future__ import annotations

import csv
import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import permutations
from pathlib import PurePosixPath

from equitok import reading
from equitok.core.errors import EquitokError
from equitok.evaluation.provenance import Role

_MOST_TITLES, _MOST_COLUMNS, _INSPECTED_ROWS = 6, 6, 50
_SENTENCE = 20
"""Two texts may have a line of fewer characters in common by chance."""

ROLE_NOTES: Mapping[Role, str] = {
    "unseen": "is not among the files that trained or steered the tokenizer",
    "steered": "steered training, so its figures flatter the tokenizer",
    "trained": "was part of the training text, so its figures flatter the tokenizer",
    "unknown": "may or may not have been used in training: there is no run to tell",
}


@dataclass(frozen=True)
class Text:
    """One language's documents, the name of their file, and the part that they had in training."""

    lines: Sequence[str]
    origin: str
    role: Role = "unknown"
    aligned: bool = True
    """Whether it may be parallel text. It is taken as parallel if another language's text has as many lines."""
    private: bool = False
    """Whether some of it comes from the corpus, whatever its role. A report quotes it no more than training text."""

    @classmethod
    def read(cls, path: str | os.PathLike[str], text_field: str = "text", lang: str = "the text") -> Text:
        """Returns the text of anything that `--lang` takes. Raises EquitokError if it has none, or a bad record.

        >>> Text.read("flores/dev.jsonl", text_field="sentence")  # doctest: +SKIP
        """
        lines = reading.read_documents(path, text_field, lang)
        while lines and not lines[-1]:
            lines.pop()
        if not any(line.strip() for line in lines):
            raise EquitokError(f"{path} has no text to measure. Give a file with a sentence on each line.")
        return cls(lines, PurePosixPath(os.fspath(path)).name)

    def beside(self, excerpt: Set[str], role: Role) -> Text:
        """Returns the text with its `role`, and with what an `excerpt` of the corpus shows about it.

        The excerpt is a sample, so a text that shares one sentence with it probably shares more with the corpus.
        """
        own = set(self.lines) - {""}
        shared = own & excerpt
        is_copy = 2 * len(shared) > min(len(own), len(excerpt))
        return replace(
            self, role="trained" if is_copy else role, private=any(len(line) >= _SENTENCE for line in shared)
        )


def text_keys(paths: Mapping[str, str | os.PathLike[str]], text_field: str) -> dict[str, str]:
    """Returns, per language, a hash of the documents at its path, for the key of a stage that reads them."""
    documents = {lang: reading.read_documents(path, text_field, lang, quiet=True) for lang, path in paths.items()}
    return {lang: hashlib.sha256(json.dumps(lines).encode()).hexdigest() for lang, lines in documents.items()}


def read_gold(path: str | os.PathLike[str]) -> list[list[str]]:
    """Returns each word's morphemes, from rows of a word and its morphemes with spaces between them.

    The file may be TSV or CSV, with titles and a header above the rows and with other columns beside them. Raises
    EquitokError, naming the line, if morphemes do not spell their word.
    """
    lines = [(number, line) for number, line in enumerate(reading.read_lines(path), 1) if line.strip(" \t,;|")]
    first_rows = (
        (start, delimiter, columns)
        for start, (_, line) in enumerate(lines[:_MOST_TITLES])
        for delimiter in "\t,;|"
        for columns in permutations(range(min(len(_cells(line, delimiter)), _MOST_COLUMNS)), 2)
        if _morphemes(line, delimiter, columns)
    )
    # A word of one morpheme fits its two columns either way round, so the reading that fits most rows is taken.
    start, delimiter, columns = max(
        first_rows,
        key=lambda found: sum(bool(_morphemes(line, *found[1:])) for _, line in lines[:_INSPECTED_ROWS]),
        default=(0, "\t", (0, 1)),
    )
    gold = []
    for index, (number, line) in enumerate(lines):
        if morphemes := _morphemes(line, delimiter, columns):
            gold.append(morphemes)
        elif index >= start or not _is_heading(line, delimiter, columns):
            raise EquitokError(
                f"{path}, line {number}: expected a word, a tab or comma, and morphemes that spell the word, "
                f"as in 'cats<TAB>cat s'. Found {line[:60]!r}."
            )
    if not gold:
        raise EquitokError(f"{path} has no words. Give lines such as 'cats<TAB>cat s'.")
    return gold


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter != "\t":
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    # In TSV a quote may be part of a word, so only a pair round a whole field is taken off.
    cells = map(str.strip, line.strip().split("\t"))
    return [cell[1:-1].replace('""', '"') if cell[1:] and cell[0] == cell[-1] == '"' else cell for cell in cells]


def _morphemes(line: str, delimiter: str, columns: tuple[int, ...]) -> list[str]:
    """Returns a line's morphemes, or [] if they do not spell its word. `columns` are the word's and the morphemes'."""
    cells = _cells(line, delimiter)
    word, analysis = (cells[column] if column < len(cells) else "" for column in columns)
    return analysis.split() if "".join(analysis.split()) == word else []


def _is_heading(line: str, delimiter: str, columns: tuple[int, ...]) -> bool:
    """Whether a line is a title or a header. A row whose morphemes nearly spell its word is a typo instead."""
    cells = _cells(line, delimiter)
    if max(columns) >= len(cells) or re.search(r"(?i)morph|segment|analys|split", cells[columns[1]]):
        return True
    return SequenceMatcher(None, cells[columns[0]], cells[columns[1]].replace(" ", "")).ratio() < 0.6
