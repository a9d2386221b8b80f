"""Which strings may be learned as tokens, and which must become tokens. Every trainer follows the same rules."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from equitok.text.rewriter import RewriteTable
from equitok.text.splitter import SplitRule
from equitok.text.strings import pack, single

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_INSIDE_WORDS = frozenset(("Lu", "Ll", "Lt", "Lm", "Lo", "Mn", "Mc", "Me", "Co"))


@dataclass(frozen=True)
class TokenRules:
    """The limits on a learned token, and the tokens to make whatever their counts. Texts are as rewritten.

    The merge picker applies the first four limits in C. Unigram adds those of its file format.
    """

    max_bytes: int = 1024
    whole_characters: bool = False
    """A token is whole characters, or a part of a single one."""
    keep_ascii: bool = False
    """No learned token is all ASCII, so that ASCII text keeps the ids that a base tokenizer gave it."""
    reserved: tuple[str, ...] = ()
    """The spellings of special and added tokens, which no learned token may have."""
    forbidden: tuple[re.Pattern[str], ...] = ()
    """The setting `forbidden_tokens`."""
    rewrite: RewriteTable | None = None
    """The table that the text was rewritten with. It is undone before a forbidden pattern is searched for."""

    required: tuple[str, ...] = ()
    """Words that must each be one token, alone and after a space. A trainer that cannot do that raises an error."""
    wanted: tuple[tuple[str, ...], ...] = ()
    """Groups of strings that become tokens as far as there is room, the most important group first.

    A group, such as the ten digits of a script, is added whole or not at all.
    """
    common_counts: Mapping[str, int] = field(default_factory=dict)
    """For each guided language, a count. Its words that occur this often are merged as soon as guidance ends."""
    phrases: tuple[str, ...] = ()
    """Listed phrases that should each be one token, alone and after a space, the most important first."""

    def allows(self, token: bytes) -> bool:
        """Whether a token may have this spelling. `keep_ascii` is not applied, as a required word overrides it."""
        return (
            len(token) <= self.max_bytes
            and not (self.whole_characters and _holds_parts_of_two_characters(token))
            and token not in self._reserved
            and self.forbidden_by(token) is None
        )

    def possible(self, split: SplitRule, texts: Sequence[str]) -> set[str]:
        """Returns those of the texts that are allowed and that the split rule leaves in one piece."""
        _, starts = split.split_each(pack([text.encode() for text in texts]))
        pieces = zip(texts, np.diff(starts).tolist(), strict=True)
        return {text for text, count in pieces if count == 1 and self.allows(text.encode())}

    def forbidden_by(self, token: bytes) -> str | None:
        """Returns the first forbidden pattern in the token's text, which is decoded with errors="replace"."""
        if not self.forbidden:
            return None
        if self.rewrite is not None:
            token = self.rewrite.backward.apply(single(token)).data.tobytes()
        text = token.decode(errors="replace")
        return next((pattern.pattern for pattern in self.forbidden if pattern.search(text)), None)

    def splits_required_word(self, token: bytes) -> bool:
        """Whether a token is a symbol and then the start of a required word, as `(Kub` is for `Kubernetes`."""
        starts = self._starts_of_required
        return any(token[at:] in starts and _is_symbol(token[:at]) for at in range(1, min(len(token), 5)))

    @cached_property
    def _reserved(self) -> frozenset[bytes]:
        return frozenset(map(str.encode, self.reserved))

    @cached_property
    def _starts_of_required(self) -> set[bytes]:
        return {word[:end] for word in map(str.encode, self.required) for end in range(1, len(word))}


def _holds_parts_of_two_characters(token: bytes) -> bool:
    """Whether a piece of UTF-8 is neither whole characters nor a part of a single one."""
    return bool(token[1:].strip(_CONTINUATION_BYTES)) and token.decode(errors="ignore").encode() != token


def _is_symbol(text: bytes) -> bool:
    """Whether `text` is one character that the split rule may put before a word, or the last bytes of one.

    A space does not count.
    """
    if not text.strip(_CONTINUATION_BYTES):
        return True
    character = text.decode(errors="replace")
    return len(character) == 1 and character != " " and unicodedata.category(character)[:2] not in _INSIDE_WORDS
