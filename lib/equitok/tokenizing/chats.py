"""Encodes chats: the ids of the tokenizer's template, and which of them the assistant says."""

from __future__ import annotations

import json
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from equitok.formats.chat import ChatError, ChatTemplate, Rendered, Span
from equitok.runtime import Tokenizer

_Tokens = tuple[list[int], list[Span]]
"""Ids, and the characters that each stands for."""


class ChatEncoder:
    """Gives the ids of `apply_chat_template`, except that text inside a message never gets a special token's id.

    Raises EquitokError if the tokenizer has no chat template.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        definition = tokenizer.definition
        self._tokenizer, self._template = tokenizer, ChatTemplate(definition)
        self._specials = definition.specials
        self._spellings = {index: token for token, index in definition.specials.items()}
        self._unknown = definition.vocabulary.unknown

    def encode(self, chat: str) -> tuple[list[int], NDArray[np.bool_] | None]:
        """Takes the JSON of a record's `chat`. Returns its ids, and for each whether it is part of an answer.

        The second is None if the template does not show where answers are. Raises ChatError if it refuses the chat.
        """
        record = json.loads(chat)
        rendered = self._template.render(record["messages"], record.get("tools"))
        if not rendered.text:
            raise ChatError("the chat template renders nothing for it")
        ids, spans = self._encode_with(rendered.text, rendered.controls) or self._encode_in_parts(rendered)
        return ids, None if rendered.answers is None else _overlapping(spans, rendered.answers)

    def _encode_with(self, text: str, controls: Sequence[Span]) -> _Tokens | None:
        """Encodes a text with its special tokens. Returns None if it has any but the `controls`."""
        ids, spans = self._tokenizer.encode_with_offsets(text, allow_special=True)
        special_ids = [index for index in ids if index in self._spellings]
        # The unknown token also stands for letters that the vocabulary lacks.
        found = [
            self._spellings[index] for index in special_ids if index != self._unknown or self._spellings[index] in text
        ]
        return (ids, spans) if found == [text[start:end] for start, end in controls] else None

    def _encode_in_parts(self, rendered: Rendered) -> _Tokens:
        """Encodes each control token with the text after it. Text that spells a special token is encoded as plain."""
        ids: list[int] = []
        spans: list[Span] = []
        for (start, end), plain in zip([(0, 0), *rendered.controls], rendered.plain_parts(), strict=True):
            control = rendered.text[start:end]
            part, offset = self._encode_with(control + plain, [(0, len(control))] if control else []), start
            if part is None:
                if control:
                    ids.append(self._specials[control])
                    spans.append((start, end))
                part, offset = self._tokenizer.encode_with_offsets(plain), end
            ids += part[0]
            spans += [(offset + first, offset + last) for first, last in part[1]]
        return ids, spans


def _overlapping(tokens: Sequence[Span], answers: Sequence[Span]) -> NDArray[np.bool_]:
    """Returns, for each token, whether it shares a character with an answer. Both are in the order of the text."""
    starts, ends = np.array(tokens, np.int64).reshape(-1, 2).T
    mask = np.zeros(len(tokens), bool)
    for start, end in answers:
        mask[np.searchsorted(ends, start, "right") : np.searchsorted(starts, end)] = True
    return mask
