"""Runs a tokenizer.json with the tokenizers package. It hides the changes to that package's interface in version 1."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from equitok.core.errors import EquitokError


class Stock:
    """Encodes without the file's post-processor, padding and truncation. It may be shared between threads."""

    def __init__(self, document: dict[str, Any]) -> None:
        """Raises EquitokError, with the package's reason, if it does not load the document."""
        import tokenizers

        text = json.dumps(document | {"padding": None, "truncation": None})
        self._compiles = hasattr(tokenizers.Tokenizer, "compile")
        self._allowing: Any
        self._ignoring: Any
        try:
            self._allowing = tokenizers.Tokenizer.from_str(text)
            if self._compiles:
                self._allowing = self._ignoring = self._allowing.compile()
            else:
                self._ignoring = tokenizers.Tokenizer.from_str(text)
                self._ignoring.encode_special_tokens = True
        except Exception as error:  # versions before 1 raise nothing narrower
            raise EquitokError(f"tokenizers {tokenizers.__version__} does not load it: {error}.") from None

    def _encodings(self, texts: Sequence[str], allow_special: bool, *, offsets: bool = False) -> Any:
        tokenizer = self._allowing if allow_special else self._ignoring
        try:
            if self._compiles:
                return tokenizer.encode_batch(texts, add_special_tokens=False, encode_special_tokens=not allow_special)
            return (tokenizer.encode_batch if offsets else tokenizer.encode_batch_fast)(texts, add_special_tokens=False)
        except Exception as error:
            raise EquitokError(f"The tokenizers package cannot encode this text: {error}.") from None

    def encode(self, texts: Sequence[str], allow_special: bool) -> list[list[int]]:
        """Returns the ids of each text."""
        return [encoding.ids for encoding in self._encodings(texts, allow_special)]

    def offsets(self, text: str, allow_special: bool) -> tuple[list[int], list[tuple[int, int]]] | None:
        """Returns the ids and their spans of characters, or None under tokenizers 1, which gives no spans."""
        if self._compiles:
            return None
        (encoding,) = self._encodings([text], allow_special, offsets=True)
        return encoding.ids, encoding.offsets

    def decode(self, ids: list[int]) -> str:
        """Returns the text that the file's decoder makes."""
        return str(self._allowing.decode(ids, skip_special_tokens=False))
