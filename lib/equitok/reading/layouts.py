"""A layout says how a file of text is cut into records, and what they hold. The simplest is plain text."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from equitok.reading.blocks import blocks
from equitok.reading.records import Origin, Request, Spans, finish
from equitok.storage.streams import Text


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Plain text. The other formats override `parse`, or `read`."""

    unit: str = "lines"
    """What `blocks.cut` cuts the file into."""
    note: str = ""
    """Tells the user how the file was read, if there was another way to read it."""

    @property
    def is_splittable(self) -> bool:
        """Whether the file may be read starting from any line."""
        return self.unit == "lines"

    def read(self, text: Text, file: str, request: Request) -> Iterator[pa.RecordBatch]:
        """Returns the RECORDS of the whole file."""
        return (self.parse(*block, request) for block in blocks(text.readinto, self.unit, file, request))

    def parse(self, records: Spans, origin: Origin, request: Request) -> pa.RecordBatch:
        """Returns the RECORDS of one block."""
        if self.unit != "lines" and (b"\r" in (data := bytes(records.data)) or b"\xef\xbb\xbf" in data):
            import pyarrow.compute as pc

            records = Spans.of(pc.replace_substring_regex(records.gather(), r"(?:\r\n?|\n)(?:\xef\xbb\xbf)*", "\n"))
        return finish(records, origin, request, strip_marks=True)
