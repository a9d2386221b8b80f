"""`Vocabulary`: the tokens, and their merges or scores. It is what a trainer learns."""

from __future__ import annotations

import codecs
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_HIDDEN = [byte for byte in range(256) if byte not in _PRINTABLE]

BYTE_ORDER = (*_PRINTABLE, *_HIDDEN)
"""The byte that each of the first 256 ids stands for. It is the order of `tokenizers`, and decides ties."""

_SPELLING = {byte: byte for byte in _PRINTABLE} | {byte: 256 + rank for rank, byte in enumerate(_HIDDEN)}
_LETTERS = "".join(chr(_SPELLING[byte]) for byte in range(256))
_UNSPELLING = codecs.charmap_build(_LETTERS)

ALPHABET = frozenset(_LETTERS)
"""The characters that spellings are made of."""


def spell(token: bytes) -> str:
    """A token as byte-level tokenizer.json files write it: one printable character per byte."""
    return codecs.charmap_decode(token, "strict", _LETTERS)[0]


def unspell(spelling: str) -> bytes:
    """Undoes `spell`. Raises UnicodeEncodeError for a character outside `ALPHABET`."""
    return codecs.charmap_encode(spelling, "strict", _UNSPELLING)[0]


@dataclass
class Vocabulary:
    """`tokens[id]` is the bytes that a token matches, after the scheme's steps: a space is a space, never U+2581.

    It is empty for an id that the model does not match in text: an added token, a fallback byte, or one in `names`.
    """

    tokens: list[bytes] = field(default_factory=lambda: [bytes([byte]) for byte in BYTE_ORDER])
    merges: list[tuple[int, int]] = field(default_factory=list)
    """Pairs of ids, by rank. Only BPE has them."""
    scores: list[float] = field(default_factory=list)
    """One score for each id, or an empty list. Unigram has scores, and so has BPE from SentencePiece or tiktoken.
    There, any two tokens merge if they spell a third, the highest score first, and `merges` is derived from that."""
    fallback: dict[int, int] = field(default_factory=dict)
    """For each byte, the id of the token that files spell like `<0x41>`."""
    unknown: int | None = None
    """The id for text that has no token and no fallback. If it is None, such text is dropped."""
    names: dict[int, str] = field(default_factory=dict)
    """The spellings, by id, of the tokens that a file lists and that no text can give, such as an unused piece."""

    @classmethod
    def of_scores(cls, tokens: Iterable[bytes], scores: Iterable[float]) -> Vocabulary:
        """A Unigram vocabulary: the 256 fallback bytes, in order, and then `tokens`, each valid UTF-8."""
        fallback = {byte: byte for byte in range(256)}
        return cls([*[b""] * 256, *tokens], [], [*[0.0] * 256, *scores], fallback)

    @cached_property
    def ids(self) -> dict[bytes, int]:
        """The id of each token that text can match."""
        return {token: index for index, token in enumerate(self.tokens) if token}

    def spellings(self) -> list[str]:
        """Returns `spell` of every token. It decodes them all in one call, which is faster."""
        letters, ends = spell(b"".join(self.tokens)), accumulate(map(len, self.tokens), initial=0)
        return [letters[start:end] for start, end in pairwise(ends)]

    def add(self, token: bytes, score: float | None = None) -> int:
        """Returns the id of `token`, which is new unless the vocabulary already spells it.

        If the vocabulary has scores, the default `score` is below all others, so that the new token merges last.
        """
        index = self.ids.setdefault(token, len(self.tokens))
        if index == len(self.tokens):
            self.tokens.append(token)
            if self.scores:
                # SentencePiece keeps scores in 32 bits.
                below = min(self._least_score - 1, float(np.nextafter(np.float32(self._least_score), -np.inf)))
                self.scores.append(below if score is None else score)
                self._least_score = min(self._least_score, self.scores[-1])
        return index

    @cached_property
    def _least_score(self) -> float:
        return min(self.scores)

    def reserve(self) -> int:
        """Returns a new id that text does not match."""
        self.tokens.append(b"")
        if self.scores:
            self.scores.append(0.0)
        return len(self.tokens) - 1

    def merge(self, left: int, right: int) -> int:
        """Appends a merge of two ids, and returns the id of the token that it makes."""
        self.merges.append((left, right))
        return self.add(self.tokens[left] + self.tokens[right])

    def add_atoms(self, characters: Iterable[str]) -> None:
        """Makes each character one token, by merging its bytes from the left. Do this before any other merge."""
        for character in characters:
            encoded = character.encode()
            for end in range(2, len(encoded) + 1):
                if encoded[:end] not in self.ids:
                    self.merge(self.ids[encoded[: end - 1]], self.ids[encoded[end - 1 : end]])

    def copy(self) -> Vocabulary:
        """Returns a vocabulary that can be changed without changing this one."""
        return Vocabulary(*(copy(getattr(self, part.name)) for part in fields(self)))

    def select(self, kept: Iterable[int]) -> Vocabulary:
        """Returns the vocabulary of these ids alone, numbered in this order. Merges that lose a token go too."""
        new = {old: index for index, old in enumerate(kept)}
        tokens = self.tokens
        merges = [
            (new[left], new[right])
            for left, right in self.merges
            if left in new and right in new and self.ids[tokens[left] + tokens[right]] in new
        ]
        return Vocabulary(
            [tokens[old] for old in new],
            merges,
            [self.scores[old] for old in new] if self.scores else [],
            {byte: new[old] for byte, old in self.fallback.items() if old in new},
            None if self.unknown is None else new.get(self.unknown),
            {new[old]: name for old, name in self.names.items() if old in new},
        )
