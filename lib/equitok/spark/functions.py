"""Column functions that encode text, count its tokens and decode ids inside a Spark query.

They run on every supported Spark and over Spark Connect. The executors need Equitok, and none of the tokenizer's files.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column
from pyspark.sql import functions as sql
from pyspark.sql.pandas.functions import pandas_udf
from pyspark.sql.types import ArrayType, DataType, IntegerType, StringType

from equitok.core.errors import EquitokError
from equitok.runtime import Tokenizer
from equitok.runtime.shipping import ShippedTokenizer, ship

__all__ = ["count_tokens", "decode", "encode"]

_Kernel = Callable[[Tokenizer, pa.Array], pa.Array]
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def encode(
    tokenizer: Tokenizer | str | os.PathLike[str], column: Column | str, *, allow_special: bool = False
) -> Column:
    """Returns a column of array<int>: the ids that `Tokenizer.encode` gives each text, or null for null.

    `tokenizer` is a Tokenizer, or a path, URI or hub name for `Tokenizer.load`. It is read here, on the driver, and
    sent to the executors. `column` is a string or binary column, or its name. A special token in a text is ordinary
    text unless `allow_special`. Raises EquitokError if the tokenizer cannot be loaded. The query fails if the column
    is of another type.

        frame.withColumn("ids", encode("s3a://bucket/run", "text"))
    """
    return _apply("encode", partial(_encode, allow_special), ArrayType(IntegerType()), tokenizer, column)


def count_tokens(
    tokenizer: Tokenizer | str | os.PathLike[str], column: Column | str, *, allow_special: bool = False
) -> Column:
    """Returns a column of int: how many ids `encode` gives each text, or null for null. Takes and raises as it does.

    The ids never leave the Python worker, so this is faster than `size(encode(...))`.

        frame.where(count_tokens(tokenizer, "text") <= 4096)
    """
    return _apply("count_tokens", partial(_count, allow_special), IntegerType(), tokenizer, column)


def decode(
    tokenizer: Tokenizer | str | os.PathLike[str], column: Column | str, *, skip_special: bool = False
) -> Column:
    """Returns a column of string: the text that `Tokenizer.decode` gives each array of ids, or null for null.

    `tokenizer` is as for `encode`, and `column` holds arrays of integers. `skip_special` leaves out special tokens.
    The query fails if an id is null or out of range.

        frame.select(decode(tokenizer, "ids").alias("text"))
    """
    return _apply("decode", partial(_decode, skip_special), StringType(), tokenizer, column)


def _apply(
    name: str, kernel: _Kernel, result: DataType, tokenizer: Tokenizer | str | os.PathLike[str], column: Column | str
) -> Column:
    shipped = ship(tokenizer if isinstance(tokenizer, Tokenizer) else Tokenizer.load(tokenizer))
    # Before 4.1, Spark hands a function its Arrow batches only as pandas series.
    udf: Any = getattr(sql, "arrow_udf", pandas_udf)
    run = _on_pandas if udf is pandas_udf else _on_arrow

    def function(values):  # type: ignore[no-untyped-def]  # with no hints, every Spark takes it for a scalar function
        return run(kernel, shipped, values)

    function.__name__ = name
    made: Column = udf(function, result)(column)
    return made


def _on_arrow(kernel: _Kernel, shipped: ShippedTokenizer, values: pa.Array) -> pa.Array:
    return kernel(shipped.load(), values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values)


def _on_pandas(kernel: _Kernel, shipped: ShippedTokenizer, values: Any) -> Any:
    return _on_arrow(kernel, shipped, pa.array(values, from_pandas=True)).to_pandas()


def _nulls(values: pa.Array) -> pa.Array | None:
    return values.is_null() if values.null_count else None


def _encoded(allow_special: bool, tokenizer: Tokenizer, texts: pa.Array) -> pa.Array:
    if texts.null_count == len(texts):
        texts = pa.nulls(len(texts), pa.string())
    if texts.type not in _TEXT_TYPES:
        raise EquitokError(f"Text to encode is a column of string or binary, not of {texts.type}. Cast it first.")
    return tokenizer.encode_arrow(texts, 1, allow_special=allow_special)  # a task has one core


def _encode(allow_special: bool, tokenizer: Tokenizer, texts: pa.Array) -> pa.Array:
    ids = _encoded(allow_special, tokenizer, texts)
    return pa.ListArray.from_arrays(ids.offsets.cast(pa.int32()), ids.values.view(pa.int32()), mask=_nulls(texts))


def _count(allow_special: bool, tokenizer: Tokenizer, texts: pa.Array) -> pa.Array:
    counts = np.diff(_encoded(allow_special, tokenizer, texts).offsets.to_numpy()).astype(np.int32)
    return pa.array(counts, mask=texts.is_null().to_numpy(zero_copy_only=False))


def _decode(skip_special: bool, tokenizer: Tokenizer, ids: pa.Array) -> pa.Array:
    if ids.null_count == len(ids):
        return pa.nulls(len(ids), pa.string())
    is_list = pa.types.is_list(ids.type) or pa.types.is_large_list(ids.type)
    if is_list and ids.flatten().null_count:
        raise EquitokError("An array of ids to decode holds a null. Remove those with array_compact.")
    if not is_list or (len(ids.flatten()) and not pa.types.is_integer(ids.type.value_type)):
        raise EquitokError(f"Ids to decode are a column of arrays of integers, not of {ids.type}.")
    texts = tokenizer.decode_arrow(ids.cast(pa.large_list(pa.int64())), skip_special=skip_special).cast(pa.string())
    return pc.if_else(ids.is_null(), None, texts) if ids.null_count else texts
