"""The interface between a `Tokenizer` and the engine that runs its model: the C core, or the tokenizers package."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from equitok.core.native import Strings
from equitok.runtime.batches import Encoded
from equitok.runtime.encoder import Ids
from equitok.runtime.truth import TruthSet

Spans = list[tuple[int, int]]
Shortcut = Callable[[object], list[int] | None]


class Sink(Protocol):
    """A step of streamed encoding. It holds back the bytes that depend on what follows, and passes on the rest."""

    def write(self, data: bytes) -> None:
        """Takes the next whole characters."""

    def flush(self) -> None:
        """Ends a text. Another may follow."""


class Restorer(Protocol):
    """Decodes ids that come a few at a time."""

    def feed(self, ids: Ids) -> bytes:
        """Returns the bytes that later ids cannot change."""

    def finish(self) -> bytes:
        """Returns the rest."""


class Engine(Protocol):
    """Encodes and decodes. Texts are UTF-8 and ids are in range. `Tokenizer` documents the results of these calls."""

    shortcuts: list[Shortcut | None]
    """A faster `encode_list`, or None, indexed by `allow_special`. It returns None for a text that it does not take."""

    def expect(self, size: int) -> None:
        """Prepares for this many bytes, which will come in several calls."""

    def encode_list(self, data: bytes, allow_special: bool) -> list[int]:
        """Returns one text's ids as a list."""

    def encode(self, data: Any, allow_special: bool) -> Ids:
        """Returns the ids of one text, in any buffer, as an array."""

    def encode_each(self, texts: Strings, allow_special: bool) -> Encoded:
        """Returns all the ids, and the offsets that cut them into texts."""

    def encode_words(self, words: Sequence[bytes]) -> list[list[int]]:
        """Returns each word's ids under the model alone."""

    def encode_with_offsets(self, data: bytes, allow_special: bool) -> tuple[list[int], Spans]:
        """Returns the ids and their spans of characters."""

    def encode_with_matches(self, data: Any, truth: TruthSet, allow_special: bool) -> tuple[Ids, NDArray[np.int64]]:
        """Returns the ids and the rows of `truth.find_to_numpy`."""

    def sink(self, ids: list[int], allow_special: bool) -> Sink:
        """Returns the first step of a stream that appends to `ids`."""

    def decode_each(self, ids: Ids, ends: NDArray[np.int64]) -> Strings:
        """Decodes many texts. The ids of text i are those from ends[i] up to ends[i + 1]."""

    def restorer(self) -> Restorer:
        """Returns a decoder for one text whose ids come a few at a time."""
