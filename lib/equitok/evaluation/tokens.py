"""What each id of a tokenizer stands for, as arrays, for every kind of model."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.native import Strings
from equitok.model.definition import Definition
from equitok.model.vocabulary import ALPHABET, unspell
from equitok.text.splitter import scan
from equitok.text.strings import to_arrow


@dataclass(frozen=True)
class TokenTable:
    """Each array has one entry for each id."""

    matched: pa.Array
    """The bytes that the model sees. Under a rewriter they may hold codes."""
    restored: pa.Array
    """The bytes in the original text: `matched` with the rewriter undone."""
    is_ordinary: NDArray[np.bool_]
    """False for the ids that are not meant to come from text: special, reserved and unknown."""
    is_fragment: NDArray[np.bool_]
    """Whether the token holds part of a character."""

    @classmethod
    def of(cls, definition: Definition) -> "TokenTable":
        vocabulary, rewrite = definition.vocabulary, definition.scheme.rewrite
        tokens = _unmarked(definition) if definition.matching == "other" else list(vocabulary.tokens)
        for byte, index in vocabulary.fallback.items():
            tokens[index] = bytes([byte])
        for content, index in definition.added.items():
            tokens[index] = tokens[index] or content.encode()
        matched = pa.array(tokens, pa.large_binary())
        is_ordinary = np.diff(Strings.of(matched).offsets) > 0
        is_ordinary[list(definition.specials.values())] = False
        if vocabulary.unknown is not None:
            is_ordinary[vocabulary.unknown] = False
        restored = to_arrow(rewrite.backward.apply(Strings.of(matched)), binary=True) if rewrite else matched
        return cls(matched, restored, is_ordinary, scan.first_invalid(matched) >= 0)

    def __len__(self) -> int:
        return len(self.matched)

    def text(self, token: int) -> str:
        """The token's text as `forbidden_tokens` sees it: part of a character is U+FFFD."""
        return str(self.restored[token].as_py().decode(errors="replace"))


def _unmarked(definition: Definition) -> list[bytes]:
    """Returns the tokens of a model such as WordPiece without marks like `##`. One that starts a word gains a space."""
    document = definition.inherited.document or {}
    prefix, suffix = (document["model"].get(key) or "" for key in ("continuing_subword_prefix", "end_of_word_suffix"))
    byte_level = "ByteLevel" in str([document.get(stage) for stage in ("normalizer", "pre_tokenizer")])

    def unmarked(token: str) -> bytes:
        bare = token.removeprefix(prefix).removesuffix(suffix) or token
        space = b" " if prefix and token and not (token.startswith(prefix) and token != prefix) else b""
        return space + (unspell(bare) if byte_level and ALPHABET.issuperset(bare) else bare.encode())

    return [unmarked(token.decode()) for token in definition.vocabulary.tokens]
