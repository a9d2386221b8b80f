"""A set of strings, searched for leftmost-longest matches in C."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.errors import EquitokError
from equitok.native import Buffer, Strings, call, lib, new, pointer


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise EquitokError(
            f"The text has a lone surrogate, U+{ord(text[error.start]):04X}, at character {error.start}, so it is not "
            "Unicode. Replace it first: text.encode(errors='replace')."
        ) from None


def as_bytes(text: Any) -> Any:
    """A str as UTF-8, and anything with the buffer protocol as its bytes, without a copy."""
    if isinstance(text, str):
        return utf8(text)
    try:
        return text if isinstance(text, bytes) else np.frombuffer(text, np.uint8)
    except TypeError:
        raise TypeError(f"A text is a str or bytes, not {type(text).__name__}. For many, use encode_batch.") from None


def pack(items: Sequence[bytes]) -> Strings:
    """Byte strings laid end to end, as in an Arrow array, without loading pyarrow."""
    offsets = np.zeros(len(items) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, items), np.int64, len(items)), out=offsets[1:])
    return Strings(b"".join(items), offsets)


def single(data: Any) -> Strings:
    """Anything with the buffer protocol as one string, without a copy."""
    return Strings(data, np.array([0, memoryview(data).nbytes], np.int64))


class Trie:
    """A key's value is its index in `keys`."""

    def __init__(self, keys: Sequence[str]) -> None:
        self.keys = tuple(keys)
        image = Buffer()
        call(lib.eq_trie_build, pack([utf8(key) for key in keys]), image)
        self.image = image.numpy()
        self.c = new("eq_trie *")
        call(lib.eq_trie_open, self.c, self.image, len(self.image))

    def __reduce__(self) -> tuple[Any, ...]:
        return Trie, (self.keys,)

    def find(self, texts: Strings) -> NDArray[np.int64]:
        """A row of (start, end, value) for each match. Positions are in `texts.data`."""
        matches = Buffer()
        call(lib.eq_trie_find, self.c, texts, matches)
        return matches.numpy(np.int64).reshape(-1, 3)

    def occurs_in(self, data: bytes) -> bool:
        return bool(lib.eq_trie_occurs(self.c, data, len(data)))

    def settled(self, data: bytes) -> int:
        """How many bytes have the same matches whatever follows them."""
        return int(lib.eq_trie_settled(self.c, pointer(data), len(data)))
