"""The engine that hands a model to the tokenizers package, when the C core cannot run it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.core.native import Strings
from equitok.formats.tokenizers_package import Stock
from equitok.formats.triefile import TrieFile
from equitok.formats.writing import to_documents
from equitok.runtime.batches import Encoded
from equitok.runtime.encoder import Ids
from equitok.runtime.engine import Shortcut, Sink, Spans
from equitok.runtime.preparation import check_utf8
from equitok.runtime.stream_steps import Whole
from equitok.runtime.truth import TruthSet
from equitok.text.strings import pack


def _text(data: Any) -> str:
    check_utf8(data)
    return str(memoryview(data), "utf-8")


class StockEngine:
    """The `Engine` for WordPiece and anything else. Its stream encodes a text only once it has all of it."""

    def __init__(self, trie: TrieFile) -> None:
        self._stock = Stock(to_documents(trie.outline).tokenizer)
        self.shortcuts: list[Shortcut | None] = [None, None]

    def expect(self, size: int) -> None:
        pass  # tokenizers sizes its own cache

    def encode_list(self, data: bytes, allow_special: bool) -> list[int]:
        return self._stock.encode([_text(data)], allow_special)[0]

    def encode(self, data: Any, allow_special: bool) -> Ids:
        return np.array(self.encode_list(data, allow_special), np.uint32)

    def encode_each(self, texts: Strings, allow_special: bool) -> Encoded:
        each = [_text(texts.data[start:end]) for start, end in pairwise(texts.offsets.tolist())]
        lists = self._stock.encode(each, allow_special)
        return np.fromiter(chain.from_iterable(lists), np.uint32), np.cumsum([0, *map(len, lists)], dtype=np.int64)

    def encode_words(self, words: Sequence[bytes]) -> list[list[int]]:
        return self._stock.encode([word.decode(errors="replace") for word in words], False)

    def encode_with_offsets(self, data: bytes, allow_special: bool) -> tuple[list[int], Spans]:
        text = _text(data)
        ids, spans = self._stock.offsets(text, allow_special) or self._search(text, allow_special)
        starts = [0, *(start for start, _ in spans[1:]), len(text)]
        return ids, [
            (start, max(end, after)) for (_, end), (start, after) in zip(spans, pairwise(starts), strict=False)
        ]

    def _search(self, text: str, allow_special: bool) -> tuple[list[int], Spans]:
        """tokenizers 1 gives no offsets, so each token is given the span of the word that it is in."""
        ids, words = self._stock.encode([text], allow_special)[0], list(re.finditer(r"\s*\S+|\s+", text))
        apart = self._stock.encode([word[0] for word in words], allow_special)
        if [*chain.from_iterable(apart)] != ids:
            raise EquitokError("This tokenizer's offsets need a version of the tokenizers package before 1.")
        return ids, [word.span() for word, own in zip(words, apart, strict=True) for _ in own]

    def encode_with_matches(self, data: Any, truth: TruthSet, allow_special: bool) -> tuple[Ids, NDArray[np.int64]]:
        return self.encode(data, allow_special), truth.find_to_numpy(data)

    def sink(self, ids: list[int], allow_special: bool) -> Sink:
        return Whole(lambda data: ids.extend(self.encode_list(data, allow_special)))

    def decode_each(self, ids: Ids, ends: NDArray[np.int64]) -> Strings:
        return pack([self._stock.decode(ids[start:end].tolist()).encode() for start, end in pairwise(ends.tolist())])

    def restorer(self) -> _Restorer:
        return _Restorer(self._stock.decode)


class _Restorer:
    """Decodes new ids together with the previous ones, since a token's text can depend on the token before it."""

    def __init__(self, decode: Callable[[list[int]], str]) -> None:
        self._decode = decode
        self._context: list[int] = []
        self._pending: list[int] = []

    def feed(self, ids: Ids, *, last: bool = False) -> bytes:
        self._pending += ids.tolist()
        known, text = self._decode(self._context), self._decode(self._context + self._pending)
        if not last and (text.endswith("\ufffd") or len(text) <= len(known) or not text.startswith(known)):
            return b""
        self._context, self._pending = self._pending, []
        return text[len(known) :].encode()

    def finish(self) -> bytes:
        return self.feed(np.empty(0, np.uint32), last=True)
