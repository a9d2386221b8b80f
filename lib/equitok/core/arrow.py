"""Operations that PyArrow does slowly, or that version 14 lacks. Clusters with Spark 3.5 come with that version."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa


def repeated(name: str, count: int) -> pa.Array:
    """Returns `count` copies of a string. `pa.repeat` is slower, and imports pandas to convert its value."""
    data = name.encode()
    offsets = np.arange(count + 1, dtype=np.int32) * len(data)
    return pa.Array.from_buffers(pa.string(), count, [None, pa.py_buffer(offsets), pa.py_buffer(data * count)])


def cast_batch(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Returns the batch's columns that the schema names, with its types."""
    if batch.schema.equals(schema, check_metadata=True):
        return batch
    return pa.RecordBatch.from_arrays([batch[field.name].cast(field.type) for field in schema], schema=schema)


def with_column(batch: pa.RecordBatch, name: str, values: pa.Array) -> pa.RecordBatch:
    """Returns the batch with `values` in place of the column `name`, or as a new last column."""
    return pa.RecordBatch.from_pydict(dict(zip(batch.schema.names, batch.columns, strict=True)) | {name: values})


def concat_batches(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    """Returns the rows of one or more batches of the same schema, as one batch."""
    columns = zip(*(batch.columns for batch in batches), strict=True)
    return pa.RecordBatch.from_arrays([pa.concat_arrays(parts) for parts in columns], schema=batches[0].schema)
