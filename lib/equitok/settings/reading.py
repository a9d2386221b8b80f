"""Settings for reading the corpus."""

import codecs
from typing import Literal

from pydantic import Field, field_validator

from equitok.settings.group import Group


class ReadingSettings(Group):
    format: Literal["auto", "text", "jsonl", "json", "csv", "tsv", "parquet", "arrow", "delta", "counts"] = "auto"
    """The input's format, where its name and first bytes mislead."""
    text_field: str = Field("text", min_length=1)
    """The field or column that holds the text. In JSON it may lead through objects, as in `meta.body`."""
    lang_field: str = Field("lang", min_length=1)
    """The field or column that holds the language, in input given with `--table`."""
    document: Literal["line", "paragraph", "file"] = "line"
    """What one document of a plain text file is. Blank lines separate paragraphs."""
    encoding: str | dict[str, str] = "utf-8"
    """The encoding of files that are not UTF-16 and have no byte order mark: one name, or one per language."""
    invalid_utf8: Literal["reject", "replace", "fail"] = "reject"
    """Whether bytes that do not decode reject their record, become U+FFFD, or stop the run."""
    quoting: Literal["auto", "quoted", "none"] = "auto"
    """Whether double quotes enclose fields in CSV and TSV, or are only text."""
    max_document_bytes: int = Field(256 << 20, ge=1, le=1 << 30)
    """A longer record stops the run."""

    @field_validator("encoding")
    @classmethod
    def _known_encodings(cls, value: str | dict[str, str]) -> str | dict[str, str]:
        for name in [value] if isinstance(value, str) else value.values():
            try:
                "a".encode(name)
            except LookupError:
                raise ValueError(f"{name!r} is not a text encoding. Use a name such as cp1256 or latin-1") from None
        return value

    def encoding_of(self, lang: str | None) -> str:
        name = self.encoding if isinstance(self.encoding, str) else self.encoding.get(lang or "", "utf-8")
        return codecs.lookup(name).name.removesuffix("-sig")
