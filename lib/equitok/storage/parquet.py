"""Reads a Parquet file, or the row groups that belong to a range of its bytes, in batches of a few megabytes."""

import io
from collections.abc import Iterator, Sequence
from typing import IO, Any

import pyarrow as pa

_BATCH_BYTES = 2 << 20
_MOST_ROWS = 1 << 14


def open_parquet(stream: IO[bytes]) -> Any:
    """Returns a `pyarrow.parquet.ParquetFile` whose columns have Parquet's plain types.

    Writers store an Arrow schema too. That of deltalake names string views, which old pyarrow refuses and Spark
    lacks. pyarrow has no option to ignore that schema, so it is shown a footer in which the key has another name.
    """
    import pyarrow.parquet as pq

    end = stream.seek(max(0, stream.seek(0, io.SEEK_END) - 8))
    stream.seek(max(0, end - int.from_bytes(stream.read(4), "little")))
    metadata = pq.read_metadata(io.BytesIO(b"PAR1" + stream.read().replace(b"ARROW:schema", b"ARROW:hidden")))
    return pq.ParquetFile(stream, metadata=metadata, buffer_size=_BATCH_BYTES, pre_buffer=False)


def is_in_part(group: int, groups: int, size: int, part: range) -> bool:
    """Whether a row group belongs to a `part` of a file's `size` bytes, over which its `groups` are spread evenly."""
    return size * (2 * group + 1) // (2 * groups) in part


def batches_in(
    parquet: Any, columns: Sequence[str], size: int, part: range | None
) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Yields batches of some columns of a file of `size` bytes, each with the number of its first row.

    With a `part` of those bytes, only the row groups that belong to it are read.
    """
    end = 0
    for number in range(parquet.num_row_groups):
        group, row = parquet.metadata.row_group(number), end
        end += group.num_rows
        if part is None or is_in_part(number, parquet.num_row_groups, size, part):
            count = min(_MOST_ROWS, max(1, group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1)))
            for batch in parquet.iter_batches(count, [number], columns, use_threads=False):
                yield row, batch
                row += len(batch)
