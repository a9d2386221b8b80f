"""Calls the C core. It passes NumPy and Arrow memory without copying, and turns C's statuses into exceptions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from equitok._core import __file__ as _compiled
from equitok._core import ffi, lib
from equitok.core.errors import EquitokError, OutOfMemoryError

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = [
    "NULL",
    "Buffer",
    "Strings",
    "call",
    "create",
    "ffi",
    "lib",
    "lists",
    "memory_advice",
    "new",
    "pointer",
    "string",
    "view",
]

NULL = ffi.NULL
new = ffi.new
_STRINGS = ffi.typeof("eq_strings *")
lists: Any = module_from_spec(spec_from_file_location("equitok._lists", _compiled))  # type: ignore[arg-type]
"""The module of native/lists.c, which is compiled into the same shared library."""


def pointer(memory: Any, ctype: str = "uint8_t") -> Any:
    """Returns a C pointer into anything with the buffer protocol. It keeps `memory` alive."""
    return ffi.from_buffer(f"{ctype}[]", memory)


def string(text: Any) -> str:
    """Returns a C string as text."""
    return str(ffi.string(text).decode(errors="replace"))


def view(data: Any, count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Returns C memory as an array. The caller must keep the memory alive."""
    return np.frombuffer(ffi.buffer(data, count * np.dtype(dtype).itemsize), dtype)


class Strings:
    """An Arrow string or binary array as C sees it. It may be sliced, and nulls read as empty strings."""

    def __init__(self, data: Any, offsets: NDArray[np.int64]) -> None:
        self.data = np.frombuffer(data, np.uint8)
        self.offsets = offsets
        self._pointers = pointer(self.data), pointer(offsets, "int64_t")
        self.c = new("eq_strings *", [*self._pointers, len(offsets) - 1])

    @classmethod
    def of(cls, array: pa.Array | pa.ChunkedArray) -> Strings:
        """Returns the strings of an Arrow array, without a copy where its layout allows."""
        import pyarrow as pa

        wide = array.type in (pa.large_string(), pa.large_binary())
        narrow = array.type in (pa.string(), pa.binary())
        if isinstance(array, pa.ChunkedArray):
            return cls.of(array.chunk(0) if array.num_chunks == 1 else array.cast(pa.large_binary()).combine_chunks())
        if not (wide or narrow):
            return cls.of(array.cast(pa.large_binary()))
        if len(array) == 0:
            return cls(b"", np.zeros(1, np.int64))
        if array.null_count:
            array = array.fill_null("")
        _, offsets, data = array.buffers()
        ends = np.frombuffer(offsets, np.int64 if wide else np.int32, array.offset + len(array) + 1)[array.offset :]
        return cls(data or b"", ends.astype(np.int64, copy=False))


class Buffer:
    """Memory that C grows and Python then reads in place. Do not let C write to it again after a read."""

    def __init__(self) -> None:
        self.c = ffi.gc(new("eq_buffer *"), lib.eq_buffer_free)

    def numpy(self, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        """Returns the contents as an array, which keeps them alive."""
        if not self.c.size:
            return np.empty(0, dtype)
        # The destructor's closure ties this buffer's life to the array's.
        data = ffi.gc(self.c.data, lambda _, owner=self: None)
        return np.frombuffer(ffi.buffer(data, self.c.size), dtype)

    def arrow(self, offsets: NDArray[np.int64], *, binary: bool = False) -> pa.Array:
        """Returns the bytes as a large_string (or large_binary) array, cut at `offsets`."""
        import pyarrow as pa

        kind = pa.large_binary() if binary else pa.large_string()
        return pa.Array.from_buffers(kind, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(self.numpy())])


def _convert(value: Any, ctype: Any) -> Any:
    if ctype.kind != "pointer" or isinstance(value, ffi.CData | bytes):
        return value
    if value is None:
        return NULL
    if isinstance(value, Buffer | Strings):
        return value.c
    if isinstance(value, np.ndarray) and ctype.item.kind == "primitive" and value.itemsize != ffi.sizeof(ctype.item):
        raise TypeError(f"an array of {value.dtype} cannot stand for {ctype.cname}")
    return pointer(value, "uint8_t" if ctype.item.kind == "void" else ctype.item.cname)


def call(function: Any, *arguments: Any) -> None:
    """Calls a function that returns eq_status and takes an eq_error last, without the GIL.

    An argument may be a NumPy array or other buffer, an Arrow array (for `eq_strings *`), a `Buffer`, or None.
    """
    ctypes = ffi.typeof(function).args[:-1]
    held = [
        Strings.of(value) if ctype is _STRINGS and hasattr(value, "null_count") else value
        for value, ctype in zip(arguments, ctypes, strict=True)
    ]
    error = new("eq_error *")
    status = function(*map(_convert, held, ctypes), error)
    if status == lib.EQ_NO_MEMORY:
        raise OutOfMemoryError(f"Out of memory: {string(error.message)}.")
    if status != lib.EQ_OK:
        raise EquitokError(string(error.message))


def create(constructor: Any, destructor: Any, *arguments: Any) -> Any:
    """Calls `constructor(arguments..., &handle, error)`. The handle is freed when Python drops it."""
    handle = new(ffi.typeof(constructor).args[-2])
    call(constructor, *arguments, handle)
    return ffi.gc(handle[0], destructor)


@contextmanager
def memory_advice(advice: str) -> Iterator[None]:
    """Turns a failed allocation inside the block into an OutOfMemoryError whose message ends with `advice`."""
    try:
        yield
    except MemoryError as error:
        cause = str(error) if isinstance(error, OutOfMemoryError) else "Out of memory."
        raise OutOfMemoryError(f"{cause} {advice}") from error
