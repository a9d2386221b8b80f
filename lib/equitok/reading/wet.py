"""Common Crawl's WET files: WARC records (ISO 28500) that hold the text of web pages. A page is one document."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.reading.blocks import BLOCK_BYTES
from equitok.reading.layouts import Layout
from equitok.reading.records import RAW_BYTES, Origin, Request, Spans, finish
from equitok.storage.streams import HEAD_BYTES, Text, damaged

MAGIC = r"\s*WARC/\d\.\d+\r?\n[\w-]+:"
_WITHOUT_TEXT = (b"warcinfo", b"metadata", b"request", b"revisit")


@dataclass(frozen=True, kw_only=True)
class Wet(Layout):
    """The layout of a WET file."""

    unit: str = "pages"

    def read(self, text: Text, file: str, request: Request) -> Iterator[pa.RecordBatch]:
        pages, size = {}, 0
        for place, page in _pages(text, file, request):
            pages[place] = page
            if (size := size + len(page)) >= BLOCK_BYTES:
                yield _records(pages, file, request)
                pages, size = {}, 0
        if pages:
            yield _records(pages, file, request)


def _pages(text: Text, file: str, request: Request) -> Iterator[tuple[str, bytes]]:
    """Yields the place in the file, and the text, of each page."""
    lines = iter(lambda: text.bytes.readline(HEAD_BYTES), b"")
    for number, version in enumerate(filter(bytes.strip, lines), 1):
        place, headers = f"{file}, record {number}", {}
        while line := next(lines, b"").strip():
            name, _, value = line.lower().partition(b":")
            headers[name] = value.strip()
        length = headers.get(b"content-length", b"")
        if b"WARC/" not in version[:8] or not length.isdigit():
            raise damaged(file, ValueError(f"record {number} has no WARC header with a Content-Length"))
        if (size := int(length[:19])) > request.settings.max_document_bytes:
            raise request.too_long(place)
        if len(body := text.bytes.read(size)) < size:
            raise damaged(file, ValueError(f"record {number} is shorter than its Content-Length"))
        if headers.get(b"warc-type") == b"conversion":
            yield place, body
        elif headers.get(b"warc-type") not in _WITHOUT_TEXT:
            raise EquitokError(
                f"{file} is a WARC file of raw web pages. Give their text, such as the crawl's WET files."
            )


def _records(pages: dict[str, bytes], file: str, request: Request) -> pa.RecordBatch:
    places, bodies = list(pages), list(pages.values())
    origin = Origin(file, places.__getitem__, lambda row: bodies[row][:RAW_BYTES])
    return finish(Spans.of(pa.array(bodies, pa.large_binary())), origin, request)
