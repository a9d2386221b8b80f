"""Reads every input, in every form, as Arrow batches of RECORDS."""

from equitok.reading.documents import read_documents, remembering_documents
from equitok.reading.records import RECORDS
from equitok.reading.sources import Source, resolve
from equitok.reading.splitting import Split, splits
from equitok.storage.streams import read_lines, read_text

__all__ = [
    "RECORDS",
    "Source",
    "Split",
    "read_documents",
    "read_lines",
    "read_text",
    "remembering_documents",
    "resolve",
    "splits",
]
