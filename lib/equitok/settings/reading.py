"""Settings for reading the corpus."""

from typing import Literal

from equitok.settings.group import Group


class ReadingSettings(Group):
    format: Literal["auto", "text", "jsonl", "json", "csv", "tsv", "parquet", "delta", "counts"] = "auto"
    """The input's format, where its name and first bytes mislead."""
    text_field: str = "text"
    """The field or column that holds the text."""
    lang_field: str = "lang"
    """The field or column that holds the language, in input given with `--table`."""
