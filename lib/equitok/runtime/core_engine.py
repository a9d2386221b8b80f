"""Runs a model in the C core, after the steps that only Python can do, such as finding added tokens."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.native import Buffer, Strings, call, lib
from equitok.formats.triefile import TrieFile
from equitok.runtime import stream_steps
from equitok.runtime.batches import Encoded
from equitok.runtime.encoder import Encoder, Ids
from equitok.runtime.engine import Sink, Spans
from equitok.runtime.preparation import Steps
from equitok.runtime.truth import TruthSet
from equitok.text.added_tokens import Pieces
from equitok.text.alignment import Alignment
from equitok.text.strings import pack, single
from equitok.text.trie import Trie

_STRAY_BYTE = re.compile("([\udc80-\udcff])")


class CoreEngine:
    """The `Engine` for BPE, Unigram and longest match."""

    def __init__(self, trie: TrieFile) -> None:
        outline, rewrites = trie.outline, trie.forward is not None
        self._trie, self._scheme = trie, outline.scheme
        self._keep = Trie(list(outline.added)) if rewrites and outline.added else None
        self._steps = [Steps.of(outline, rewrites=rewrites, allow_special=allow) for allow in (False, True)]
        self._encoder = Encoder(trie, self._keep, self._scheme.normalizer if self._steps[0].core_normalizes else None)
        self._direct = [not (steps or self._scheme.split.chain) for steps in self._steps]
        """Indexed by `allow_special`: whether text can go straight to C, with no step in Python first."""
        self.shortcuts = [self._encoder.encode_sentence if direct else None for direct in self._direct]
        # Decoding removes the space that encoding put first, except in a byte-level model, as in `tokenizers`.
        self._strips = self._scheme.spacing.prefix != "never" and not outline.byte_level

    def expect(self, size: int) -> None:
        self._encoder.expect(size)

    def encode_list(self, data: bytes, allow_special: bool) -> list[int]:
        if self._direct[allow_special] or (not self._scheme.split.chain and self._steps[allow_special].skip(data)):
            return self._encoder.encode_list(data)
        ids: list[int] = self.encode(data, allow_special).tolist()
        return ids

    def encode(self, data: Any, allow_special: bool) -> Ids:
        return (
            self._encoder.encode(data)
            if self._direct[allow_special]
            else self.encode_each(single(data), allow_special)[0]
        )

    def encode_each(self, texts: Strings, allow_special: bool) -> Encoded:
        if self._direct[allow_special]:
            return self._encoder.encode_each(texts)
        steps = self._steps[allow_special]
        pieces = steps.apply(texts)
        if self._scheme.split.chain:
            ids, ends = self._encode_by_chain(pieces if steps.spacing else pieces.space(self._scheme.spacing))
        else:
            ids, ends = self._encoder.encode_each(
                pieces.strings, pieces.ids, lib.EQ_FROM_SPLIT if steps.spacing else lib.EQ_FROM_REWRITE
            )
        return ids, ends[pieces.rows]

    def _encode_by_chain(self, pieces: Pieces) -> Encoded:
        texts = self._trie.forward.apply(pieces.strings, self._keep) if self._trie.forward else pieces.strings
        return self._encoder.encode_words(*self._scheme.split.split_each(texts), pieces.ids)

    def encode_words(self, words: Sequence[bytes]) -> list[list[int]]:
        if self._trie.outline.byte_level:
            ids, ends = self._encoder.encode_each(pack(words), step=lib.EQ_FROM_MATCH)
            return [ids[start:end].tolist() for start, end in pairwise(ends.tolist())]
        return [self._encode_characters(word) for word in words]

    def _encode_characters(self, word: bytes) -> list[int]:
        vocabulary, ids = self._trie.outline.vocabulary, []
        for place, part in enumerate(_STRAY_BYTE.split(word.decode(errors="surrogateescape"))):
            if place % 2 == 0:
                ids += self._encoder.encode_list(part.encode(), lib.EQ_FROM_MATCH)
            elif (index := vocabulary.fallback.get(ord(part) & 0xFF, vocabulary.unknown)) is not None:
                ids.append(index)
        return ids

    def encode_with_offsets(self, data: bytes, allow_special: bool) -> tuple[list[int], Spans]:
        ids, steps, outline = self.encode(data, allow_special), self._steps[allow_special], self._trie.outline
        if not len(ids):
            return [], []
        matched = Alignment.of(data).normalize(steps.normalizer, steps.before).rewrite(self._trie.forward, self._keep)
        sizes = self._trie.sizes[ids]
        if not outline.scheme.spacing and outline.vocabulary.unknown is None and sizes.sum() == len(matched.data):
            ends = np.cumsum(sizes)
            return ids.tolist(), matched.cover(ends - sizes, ends, len(data.decode()))
        texts, unknown = self._trie.texts, outline.vocabulary.unknown
        tokens = [None if index == unknown else texts[index] for index in ids.tolist()]
        places = matched.locate(tokens, outline.byte_level, outline.scheme.spacing.collapse != "never")
        return ids.tolist(), matched.cover(*places, len(data.decode()))

    def encode_with_matches(self, data: Any, truth: TruthSet, allow_special: bool) -> tuple[Ids, NDArray[np.int64]]:
        if self._direct[allow_special]:
            return self._encoder.encode_fused(data, truth.automaton)
        return self.encode(data, allow_special), truth.find_to_numpy(data)  # C only sees the prepared text

    def sink(self, ids: list[int], allow_special: bool) -> Sink:
        return stream_steps.chain(self._trie, self._encoder, self._steps[allow_special], self._keep, ids)

    def decode_each(self, ids: Ids, ends: NDArray[np.int64]) -> Strings:
        data = join(self._trie, ids)
        if len(ends) == 2:
            texts = Strings(data, np.array([self._strips and data[:1].tobytes() == b" ", len(data)], np.int64))
        else:
            offsets = np.append(0, np.cumsum(self._trie.sizes[ids]))[ends]
            firsts = offsets[:-1][(np.diff(offsets) > 0) & self._strips]
            prefixes = firsts[data[firsts] == ord(" ")]
            texts = Strings(
                np.delete(data, prefixes) if len(prefixes) else data, offsets - np.searchsorted(prefixes, offsets)
            )
        return self._trie.backward.apply(texts) if self._trie.backward else texts

    def restorer(self) -> _Restorer:
        return _Restorer(self._trie, self._strips)


def join(trie: TrieFile, ids: Ids) -> NDArray[np.uint8]:
    """Returns the tokens' bytes, still rewritten. Raises EquitokError for an id out of range."""
    data = Buffer()
    call(lib.eq_model_decode, trie.c, ids, len(ids), data)
    return data.numpy()


class _Restorer:
    def __init__(self, trie: TrieFile, strips: bool) -> None:
        self._trie, self._prefix = trie, b" " * strips
        self._backward = trie.backward.stream() if trie.backward else None

    def feed(self, ids: Ids) -> bytes:
        data = join(self._trie, ids).tobytes()
        if data:
            data, self._prefix = data.removeprefix(self._prefix), b""
        return self._backward.feed(data) if self._backward else data

    def finish(self) -> bytes:
        return self._backward.finish() if self._backward else b""
