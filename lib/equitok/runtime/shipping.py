"""Sends a tokenizer to executors that share no disk with the driver, and loads it once in each Python worker."""

import hashlib
import io
import pickle
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from equitok.formats.triefile import TrieFile
from equitok.runtime.tokenizer import Tokenizer

_KEPT_IN_A_WORKER = 8


@dataclass(frozen=True)
class ShippedTokenizer:
    """A whole tokenizer as bytes, to be held by a task. Two with the same digest are equal."""

    digest: str
    content: bytes = field(compare=False, repr=False)

    def load(self) -> Tokenizer:
        """Returns the tokenizer. Workers outlive their tasks, so later tasks get the same one, with its warm cache."""
        return _load(self)


@lru_cache(maxsize=_KEPT_IN_A_WORKER)
def _load(shipped: ShippedTokenizer) -> Tokenizer:
    tokenizer: Tokenizer = pickle.loads(zlib.decompress(shipped.content))
    return tokenizer


class _WholePickler(pickle.Pickler):
    """A trie that was opened from a file would otherwise be pickled as that file's path."""

    def reducer_override(self, value: Any) -> Any:
        return (TrieFile, (value.image.tobytes(),)) if isinstance(value, TrieFile) else NotImplemented


def ship(tokenizer: Tokenizer) -> ShippedTokenizer:
    """Returns the tokenizer as it is now, in a form that refers to no file."""
    buffer = io.BytesIO()
    _WholePickler(buffer).dump(tokenizer)
    return ShippedTokenizer(hashlib.sha256(buffer.getbuffer()).hexdigest(), zlib.compress(buffer.getbuffer(), 1))
