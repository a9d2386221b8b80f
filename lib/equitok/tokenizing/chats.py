"""Encodes chats: the ids of the tokenizer's template, and which of them the assistant says."""

from __future__ import annotations

import json
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from equitok.formats.chat import ChatError, ChatTemplate, Rendered, Span
from equitok.runtime import Tokenizer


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
        ids, spans = self._tokenizer.encode_with_offsets(rendered.text, allow_special=True)
        written = [self._specials[rendered.text[start:end]] for start, end in rendered.controls]
        found = [index for index in ids if index in self._spellings]
        # The unknown token also stands for letters that the vocabulary lacks.
        if [index for index in found if index != self._unknown or self._spellings[index] in rendered.text] != written:
            ids, spans = self._encode_in_parts(rendered, written)
        return ids, None if rendered.answers is None else _overlapping(spans, rendered.answers)

    def _encode_in_parts(self, rendered: Rendered, control_ids: Sequence[int]) -> tuple[list[int], list[Span]]:
        """Encodes what lies between the control tokens as plain text, for a chat that spells a special token."""
        ids: list[int] = []
        spans: list[Span] = []
        for number, part in enumerate(rendered.plain_parts()):
            offset = 0
            if number:
                ids.append(control_ids[number - 1])
                spans.append(rendered.controls[number - 1])
                offset = spans[-1][1]
            part_ids, part_spans = self._tokenizer.encode_with_offsets(part)
            ids += part_ids
            spans += [(offset + start, offset + end) for start, end in part_spans]
        return ids, spans


def _overlapping(tokens: Sequence[Span], answers: Sequence[Span]) -> NDArray[np.bool_]:
    """Returns, for each token, whether it shares a character with an answer. Both are in the order of the text."""
    starts, ends = np.array(tokens, np.int64).reshape(-1, 2).T
    mask = np.zeros(len(tokens), bool)
    for start, end in answers:
        mask[np.searchsorted(ends, start, "right") : np.searchsorted(starts, end)] = True
    return mask
