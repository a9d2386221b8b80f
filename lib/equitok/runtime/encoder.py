"""Wraps the C encoder for use from many threads. Each call borrows one from a pool, and all share one word cache."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from equitok.core.native import Buffer, Strings, call, create, ffi, lib, lists, new
from equitok.formats.triefile import TrieFile
from equitok.text.normalizer import Normalizer
from equitok.text.splitter import kernels
from equitok.text.trie import Trie

Ids = NDArray[np.uint32]

_SHORT = 1 << 16
_FREQUENT_IDS = tuple(range(1 << 14))
"""Returned lists reuse these int objects. For a rarer id, making a new int is quicker than fetching an old one."""


class Encoder:
    """Encodes texts that have no added tokens left in them."""

    def __init__(self, trie: TrieFile, keep: Trie | None = None, normalizer: Normalizer | None = None) -> None:
        """Text that matches `keep` is not rewritten. Only a model with no rewriter or spacing takes a `normalizer`."""
        self._trie, self._keep, self._normalizer = trie, keep, normalizer and normalizer.c
        self._simd = kernels.simd()
        self._cache = ffi.gc(new("eq_word_cache *"), lib.eq_word_cache_free)
        self._idle: list[Any] = []  # pop and append are atomic
        self._under_lock = self._take()  # not in the pool: it is only used with the GIL held, so threads can share it
        address = int(ffi.cast("uintptr_t", self._under_lock))
        self.encode_sentence: Callable[[object], list[int] | None] = partial(lists.encode, address, _FREQUENT_IDS)
        """Returns the ids of a short str or bytes, and None for anything else. It must not outlive this encoder."""

    def _take(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            parts = self._trie.c, self._keep.c if self._keep else None, self._normalizer, self._cache, self._simd
            return create(lib.eq_encoder_new, lib.eq_encoder_free, *parts)

    @contextmanager
    def _borrowed(self) -> Iterator[Any]:
        worker = self._take()
        try:
            yield worker
        finally:
            self._idle.append(worker)

    def expect(self, size: int) -> None:
        """Sizes the word cache for this many bytes."""
        with self._borrowed() as encoder:
            call(lib.eq_encoder_expect, encoder, size)

    def encode(self, data: Any, step: int = lib.EQ_FROM_REWRITE) -> Ids:
        """Returns the ids of one text. `step` is the first `eq_step` that the text still needs."""
        ids, text = Buffer(), np.frombuffer(data, np.uint8)
        with self._borrowed() as encoder:
            call(lib.eq_encode, encoder, step, text, len(text), ids)
        return ids.numpy(np.uint32)

    def encode_list(self, data: Any, step: int = lib.EQ_FROM_REWRITE) -> list[int]:
        """Returns the ids as a list. A short text skips `encode`, whose overhead exceeds the work itself."""
        if step == lib.EQ_FROM_REWRITE and (ids := self.encode_sentence(data)) is not None:
            return ids
        if type(data) is bytes and len(data) < _SHORT:
            worker = self._take()
            if (count := lib.eq_encode_short(worker, step, data, len(data))) >= 0:
                listed: list[int] = ffi.unpack(lib.eq_encoder_ids(worker), count)
                self._idle.append(worker)
                return listed
        return cast("list[int]", self.encode(data, step).tolist())

    def feed(self, stream: Any, data: bytes, last: bool) -> tuple[list[int], int]:
        """Takes an `eq_stream *` and prepared text. Returns the ids that no later text can change, and bytes used."""
        ids, consumed = Buffer(), new("size_t *")
        with self._borrowed() as encoder:
            call(lib.eq_encode_feed, encoder, stream, data, len(data), last, ids, consumed)
        return ids.numpy(np.uint32).tolist(), consumed[0]

    def encode_words(
        self, words: Strings, rows: NDArray[np.int64], fixed: NDArray[np.int32] | None = None
    ) -> tuple[Ids, NDArray[np.int64]]:
        """As `encode_each`, for texts that are split already: text i is the words from rows[i] to rows[i + 1]."""
        ids, offsets = Buffer(), np.empty_like(rows)
        with self._borrowed() as encoder:
            call(lib.eq_encode_words, encoder, words, rows, len(rows) - 1, fixed, ids, offsets)
        return ids.numpy(np.uint32), offsets

    def encode_each(
        self, texts: Strings, fixed: NDArray[np.int32] | None = None, step: int = lib.EQ_FROM_REWRITE
    ) -> tuple[Ids, NDArray[np.int64]]:
        """Returns all ids, and the offsets that divide them by text. If fixed[i] >= 0, text i is just that id."""
        ids, offsets = Buffer(), np.empty_like(texts.offsets)
        with self._borrowed() as encoder:
            call(lib.eq_encode_each, encoder, step, texts, fixed, ids, offsets)
        return ids.numpy(np.uint32), offsets

    def encode_fused(self, data: Any, automaton: Any) -> tuple[Ids, NDArray[np.int64]]:
        """Returns the ids, and a row of (start, end, value) for each match of the automaton."""
        ids, matches, text = Buffer(), Buffer(), np.frombuffer(data, np.uint8)
        with self._borrowed() as encoder:
            call(lib.eq_encode_fused, encoder, automaton, text, len(text), ids, matches)
        return ids.numpy(np.uint32), matches.numpy(np.int64).reshape(-1, 3)
