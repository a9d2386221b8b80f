"""Converts Python's text and bytes to `Strings`, and `Strings` to Arrow arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from equitok.core.errors import EquitokError
from equitok.core.native import Strings

if TYPE_CHECKING:
    import pyarrow as pa


def utf8(text: str) -> bytes:
    """Returns the text's bytes. Raises EquitokError, with its position, for a lone surrogate."""
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise EquitokError(
            f"The text has a lone surrogate, U+{ord(text[error.start]):04X}, at character {error.start}, so it is not "
            "Unicode. Replace it first: text.encode(errors='replace')."
        ) from None


def as_bytes(text: Any) -> Any:
    """Returns a str as UTF-8, and the bytes of anything with the buffer protocol without copying them."""
    if isinstance(text, str):
        return utf8(text)
    try:
        return text if isinstance(text, bytes) else np.frombuffer(text, np.uint8)
    except TypeError:
        raise TypeError(f"A text is a str or bytes, not {type(text).__name__}. For many, use encode_batch.") from None


def pack(items: Sequence[bytes]) -> Strings:
    """Lays byte strings end to end, as an Arrow array does, without loading pyarrow."""
    offsets = np.zeros(len(items) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, items), np.int64, len(items)), out=offsets[1:])
    return Strings(b"".join(items), offsets)


def single(data: Any) -> Strings:
    """Wraps anything with the buffer protocol as one string, without a copy."""
    return Strings(data, np.array([0, memoryview(data).nbytes], np.int64))


def to_arrow(strings: Strings, *, binary: bool = False) -> pa.Array:
    """Returns large_string, or with `binary` large_binary, without a copy."""
    import pyarrow as pa

    buffers = [None, pa.py_buffer(strings.offsets), pa.py_buffer(strings.data)]
    return pa.Array.from_buffers(pa.large_binary() if binary else pa.large_string(), len(strings.offsets) - 1, buffers)
