"""Reads and rewrites safetensors files a block at a time.

The safetensors package writes a file only from tensors that are all in memory, and has no bfloat16 without torch.
The format is the length of a JSON header in eight bytes, that header, and then the tensors' bytes.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.storage.locations import Location

FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
"""The NumPy type that holds each kind of float. bfloat16 is held as its bits."""

_METADATA = "__metadata__"
_BLOCK_BYTES = 8 << 20
_LONGEST_HEADER = 100_000_000  # the format's own limit

Replacement = Callable[["Tensor"], Iterable[NDArray[Any]]]
"""Takes a tensor, and yields the blocks of rows that stand in for it."""


@dataclass(frozen=True)
class Tensor:
    """Where a tensor lies: `start` and `size` are in bytes, from the start of `file`."""

    file: Location
    name: str
    dtype: str
    shape: tuple[int, ...]
    start: int
    size: int

    @property
    def token_axis(self) -> int:
        """The axis along which a tensor of embeddings has its tokens. BART stores its bias as a matrix of one row."""
        return int(len(self.shape) == 2 and self.shape[0] == 1)

    @property
    def rows(self) -> int:
        """The length of `token_axis`."""
        return self.shape[self.token_axis]

    def blocks(self) -> Iterator[bytes]:
        """Yields the tensor's bytes, a few megabytes at a time."""
        with self.file.open("rb") as source:
            source.seek(self.start)
            for done in range(0, self.size, _BLOCK_BYTES):
                yield source.read(min(_BLOCK_BYTES, self.size - done))

    def read(self) -> NDArray[Any]:
        """Returns a tensor of floats as a matrix of its type in `FLOATS`. A vector becomes one column."""
        data = np.empty(self.size, np.uint8)
        for number, block in enumerate(self.blocks()):
            data[number * _BLOCK_BYTES :][: len(block)] = np.frombuffer(block, np.uint8)
        return data.view(FLOATS[self.dtype]).reshape(self.rows, -1)


@dataclass(frozen=True)
class Shard:
    """One safetensors file. `tensors` are in the order of their bytes."""

    file: Location
    tensors: tuple[Tensor, ...]
    metadata: dict[str, str] | None

    @classmethod
    def open(cls, file: Location) -> Shard:
        """Reads the header. Raises EquitokError if the file is in another format, or is cut short."""
        with file.open("rb") as source:
            length = int.from_bytes(source.read(8), "little")
            text = source.read(length) if length <= _LONGEST_HEADER else b""
            source.seek(0, os.SEEK_END)
            size = source.tell()
        try:
            header = json.loads(text)
            metadata = header.pop(_METADATA, None)
            tensors = [_tensor(file, name, entry, 8 + length) for name, entry in header.items()]
        except (AttributeError, KeyError, TypeError, ValueError):
            raise EquitokError(
                f"{file} is not a safetensors file. If it is a Git LFS pointer, run `git lfs pull`."
            ) from None
        needed = max((tensor.start + tensor.size for tensor in tensors), default=0)
        if size < needed:
            raise EquitokError(f"{file} is cut short: it has {size:,} of {needed:,} bytes. Download it again.")
        return cls(file, tuple(sorted(tensors, key=lambda tensor: tensor.start)), metadata)

    def rewritten(self, rows: int, replacements: Mapping[str, Replacement]) -> Iterator[bytes]:
        """Yields the bytes of a copy in which each tensor named in `replacements` has `rows` rows."""
        header: dict[str, Any] = {} if self.metadata is None else {_METADATA: self.metadata}
        end = 0
        for tensor in self.tensors:
            shape, size = tensor.shape, tensor.size
            if tensor.name in replacements:
                shape = (*shape[: tensor.token_axis], rows, *shape[tensor.token_axis + 1 :])
                size = size // tensor.rows * rows
            header[tensor.name] = {"dtype": tensor.dtype, "shape": shape, "data_offsets": [end, end + size]}
            end += size
        text = json.dumps(header, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 8)  # keeps the tensors aligned
        yield len(text).to_bytes(8, "little") + text
        for tensor in self.tensors:
            replace = replacements.get(tensor.name)
            yield from (block.tobytes() for block in replace(tensor)) if replace else tensor.blocks()


def _tensor(file: Location, name: str, entry: dict[str, Any], data_start: int) -> Tensor:
    start, end = entry["data_offsets"]
    tensor = Tensor(file, name, entry["dtype"], tuple(entry["shape"]), data_start + start, end - start)
    if tensor.dtype in FLOATS and tensor.size != prod(tensor.shape) * np.dtype(FLOATS[tensor.dtype]).itemsize:
        raise ValueError(name)
    return tensor


def to_floats(stored: NDArray[Any]) -> NDArray[np.float32]:
    """Returns the values of an array of one of the `FLOATS` types."""
    if stored.dtype == FLOATS["BF16"]:
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float32)


def from_floats(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Returns `values` in one of the `FLOATS` types, rounded to the nearest and ties to even."""
    if dtype == FLOATS["BF16"]:
        bits = values.astype(np.float32).view(np.uint32)
        values = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return values.astype(dtype)
