"""Reads what users have: corpora as batches of RECORDS, and small files as text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from equitok.reading.streams import read_lines, read_text

if TYPE_CHECKING:
    from equitok.reading.records import NO_LANGUAGE, RECORDS
    from equitok.reading.sources import Source, resolve
    from equitok.reading.splitting import Split, splits

__all__ = ["NO_LANGUAGE", "RECORDS", "Source", "Split", "read_lines", "read_text", "resolve", "splits"]

# Imported on first use, so that reading a small file loads neither Arrow nor the settings.
_HOMES = {
    "NO_LANGUAGE": "records",
    "RECORDS": "records",
    "Source": "sources",
    "resolve": "sources",
    "Split": "splitting",
    "splits": "splitting",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
