"""Lists any input, plans splits of it, and reads those as Arrow batches of RECORDS."""

from equitok.reading.documents import read_documents, remembering_documents
from equitok.reading.read_limit import unread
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
    "unread",
]
