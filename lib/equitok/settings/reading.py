"""Settings for reading the corpus."""

import codecs
import re
from typing import Literal

from pydantic import ByteSize, Field, field_validator

from equitok.settings.group import Group

OTHERS = "*"
"""In a table of encodings, the key for the languages that it does not name."""


class ReadingSettings(Group):
    format: Literal["auto", "text", "jsonl", "json", "csv", "tsv", "parquet", "arrow", "delta", "counts"] = "auto"
    """The input's format, where its name and first bytes mislead."""
    text_field: str = Field("text", min_length=1)
    """The field or column that holds the text. It may be nested, as in `meta.body`. A number from 1 names a
    column of a table with no header."""
    lang_field: str = Field("lang", min_length=1)
    """The field or column that holds the language, in input given with `--table`."""
    document: Literal["line", "paragraph", "file"] = "line"
    """What one document of a plain text file is. Blank lines separate paragraphs. Under `line`, a file of source
    code is still one document."""
    encoding: str | dict[str, str] = "utf-8"
    """The encoding of files that are not UTF-16 and have no byte order mark: one name, or one per language,
    with `*` for the others."""
    invalid_utf8: Literal["reject", "replace", "fail"] = "reject"
    """Whether bytes that do not decode reject their record, become U+FFFD, or stop the run."""
    quoting: Literal["auto", "quoted", "none"] = "auto"
    """Whether double quotes enclose fields in CSV and TSV, or are only text."""
    max_document_bytes: int = Field(256 << 20, ge=1, le=1 << 30)
    """A longer record stops the run."""
    read_limit: ByteSize | None = Field(default=None, gt=0, lt=2**63)
    """Read only about this much of each language's stored bytes, as in `500MB` or `2GiB`. Whole files or splits
    are chosen by `seed` and their names, so the choice is the same wherever the corpus lies."""

    @field_validator("text_field", "lang_field", mode="before")
    @classmethod
    def _numbers_as_names(cls, value: object) -> object:
        if re.fullmatch(r"-\d+", str(value)):
            raise ValueError(f"There is no column {value}. Columns are counted from 1.")
        return str(value) if type(value) is int else value

    @field_validator("encoding")
    @classmethod
    def _known_encodings(cls, value: str | dict[str, str]) -> str | dict[str, str]:
        for name in [value] if isinstance(value, str) else value.values():
            try:
                "a".encode(name)
            except LookupError:
                raise ValueError(f"{name!r} is not a text encoding. Use a name such as cp1256 or latin-1") from None
        return value

    @property
    def text_column(self) -> int | None:
        """`text_field`, if it is a number."""
        return int(self.text_field) if self.text_field.isdecimal() else None

    def is_code(self, lang: str | None) -> bool:
        """Whether a language is source code, which it is if it is named `code` or `code-*`."""
        return (lang or "").partition("-")[0] == "code"

    def reading_key(self) -> dict[str, object]:
        """Returns these settings by name, for the key under which finished work is recorded."""
        return self.part(ReadingSettings)

    def encoding_of(self, lang: str | None) -> str:
        """Returns the codec for a language's files, or with None for a table of several languages."""
        names = {OTHERS: self.encoding} if isinstance(self.encoding, str) else self.encoding
        return codecs.lookup(names.get(lang or OTHERS, names.get(OTHERS, "utf-8"))).name.removesuffix("-sig")
