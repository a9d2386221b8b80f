"""Decides which strings may be Unigram tokens."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.text.splitter import SplitRule, scan
from equitok.trainers.rules import TokenRules
from equitok.trainers.unigram.paths import MAX_TOKEN_CHARS

ASCII = [*"\t\n\r", *map(chr, range(32, 127))]
"""These are always tokens. Otherwise the text `<0x41>` would cost less as the byte of that name than as characters."""

_NEVER = (
    r"[\x00\x{2581}]",  # a SentencePiece model cannot store these characters
    "<0x",  # the fallback bytes are spelled like this
    r"(?:[^ ]+ +){4}[^ ]",  # more than four words are usually boilerplate
)
_IN_PLACE_OF_A_SPLIT_RULE = (
    r"\pN.|.\pN",  # a digit stands alone
    r"[\r\n][^\r\n]",  # nothing crosses into the next line
    r"[\pL\pM].*[\r\n]",  # a word is the same token whether or not a line end follows it
)


def _matching(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(texts, f"(?s){pattern}"), bool)


def crosses_words(tokens: pa.Array) -> NDArray[np.bool_]:
    """Returns for each token whether it has a space after something visible, and so is a phrase."""
    return _matching(tokens, r"\S ")


def characters_of(tokens: pa.Array) -> pa.Array:
    """Returns the distinct characters of the tokens, in order."""
    return pa.array(map(chr, np.flatnonzero(scan.code_point_counts(tokens))), pa.large_string())


def sorted_union(*parts: pa.Array | Iterable[str]) -> pa.Array:
    """Returns the distinct strings of all parts, in byte order."""
    arrays = [part if isinstance(part, pa.Array) else pa.array(list(part), pa.large_string()) for part in parts]
    return pc.unique(pa.concat_arrays(arrays)).sort()


def is_among(texts: pa.Array, others: pa.Array) -> NDArray[np.bool_]:
    """Returns for each text whether it is one of the others."""
    return np.asarray(pc.is_in(texts, others), bool)


@dataclass(frozen=True)
class UnigramRules:
    """The run's `TokenRules`, applied to many strings at once, with the limits that a Unigram tokenizer adds.

    No token holds a reserved spelling or a forbidden character. None reaches over the edge of a required word, so that
    the shortest path takes that word whole.
    """

    common: TokenRules
    inside_words: bool = False
    split: SplitRule | None = None
    """The tokenizer's split rule, if it has one. Tokens are then learned from its pieces."""

    def allowed(self, texts: pa.Array) -> NDArray[np.bool_]:
        """Returns for each text whether it may be a token."""
        common = self.common
        never = [*_NEVER, *(() if self.split else _IN_PLACE_OF_A_SPLIT_RULE), *map(_literal, common.reserved)]
        if self.inside_words:
            never.append(r"\S ")
        if common.keep_ascii:
            never.append(r"^[\x00-\x7f]*$")
        chars, sizes = scan.count_chars(texts), pc.binary_length(texts).to_numpy()
        fits = (chars == 1) | ((chars > 1) & (chars <= MAX_TOKEN_CHARS) & (sizes <= common.max_bytes))
        allowed = np.asarray(fits & ~_matching(texts, "|".join(never)), bool)
        if common.forbidden or common.required:
            rest = pc.filter(texts, allowed).to_pylist()
            barred = {each for each in set("".join(rest)) if not each.isascii() and common.forbidden_by(each.encode())}
            allowed[allowed.copy()] = [
                barred.isdisjoint(text) and not common.forbidden_by(text.encode()) and not self._overlaps_required(text)
                for text in rest
            ]
        return allowed

    @cached_property
    def _required_parts(self) -> tuple[set[str], set[str], set[str]]:
        """The required words, their beginnings and their endings."""
        cuts = [(word, at) for word in self.common.required for at in range(len(word))]
        return set(self.common.required), {word[: at + 1] for word, at in cuts}, {word[at:] for word, at in cuts}

    def _overlaps_required(self, text: str) -> bool:
        words, beginnings, endings = self._required_parts
        if not words or text.removeprefix(" ") in words:
            return False
        gaps = [at for at, character in enumerate(text) if unicodedata.category(character)[0] not in "LM"]
        return (
            any(text[at + 1 :] in beginnings for at in gaps if text[: at + 1] != " ")
            or any(text[:at] in endings for at in gaps)
            or any(text[start + 1 : end] in words for start in gaps for end in gaps)
        )

    def filter(self, texts: pa.Array) -> pa.Array:
        """Returns the texts that may be tokens."""
        return pc.filter(texts, self.allowed(texts))


def _literal(text: str) -> str:
    return re.sub(r"(?s).", lambda found: rf"\x{{{ord(found[0]):x}}}", text)
