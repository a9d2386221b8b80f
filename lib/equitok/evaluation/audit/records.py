"""What the audit's passes run on: a backend's dataset, or a little text that is in memory."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from equitok.text.batches import Task


class Records(Protocol):
    """The part of `equitok.backend.dataset.Dataset` that the audit uses. It starts as `equitok.reading.RECORDS`."""

    def map(self, task: Task, schema: pa.Schema) -> Records: ...

    def sum_counts(self) -> Records: ...

    def collect(self) -> pa.Table: ...


@dataclass(frozen=True)
class OnePartition:
    """A table as records, worked on by the calling thread."""

    table: pa.Table

    def map(self, task: Task, schema: pa.Schema) -> OnePartition:
        return OnePartition(pa.Table.from_batches(task(iter(self.table.combine_chunks().to_batches())), schema))

    def sum_counts(self) -> OnePartition:
        """Changes nothing, since the one task has already added up its own counts."""
        return self

    def collect(self) -> pa.Table:
        return self.table
