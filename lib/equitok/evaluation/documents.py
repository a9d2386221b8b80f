"""Turns a batch of records into the texts that `tokenize` would encode, for the passes that count tokens."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.native import Strings
from equitok.formats.chat import ChatError, ChatTemplate
from equitok.runtime import Tokenizer


@dataclass(frozen=True)
class Documents:
    """The records that have text."""

    texts: pa.Array
    weights: NDArray[np.int64]
    """How many times each text counts: 1 for an ordinary document, and the word's count for an entry of a word list."""
    copies: NDArray[np.int64]
    """How many equal documents each text stands for. It is 0 for an entry of a word list, which is no document."""

    @classmethod
    def of(cls, batch: pa.RecordBatch, tokenizer: Tokenizer) -> "Documents":
        """Takes `equitok.reading.RECORDS`. A chat becomes the texts between its template's control tokens."""
        has_chats = "chat" in batch.schema.names and batch["chat"].null_count < len(batch)
        if has_chats and (template := _template(tokenizer)):
            batch = pa.RecordBatch.from_pylist(_chats_in_parts(batch, template), batch.schema)
        filled = np.diff(Strings.of(batch["text"]).offsets) > 0
        batch = batch if filled.all() else batch.filter(filled)
        texts, weights = batch["text"].cast(pa.large_string()), batch["weight"].to_numpy()
        return cls(texts, weights, weights * ~batch["is_word"].to_numpy(zero_copy_only=False))


@lru_cache(maxsize=1)
def _template(tokenizer: Tokenizer) -> ChatTemplate | None:
    definition = tokenizer.definition
    return ChatTemplate(definition) if definition.chat_template else None


def _chats_in_parts(batch: pa.RecordBatch, template: ChatTemplate) -> list[dict[str, object]]:
    records = []
    for record in batch.to_pylist():
        if record["chat"] is None:
            records.append(record)
            continue
        chat = json.loads(record["chat"])
        with suppress(ChatError):  # `tokenize` rejects such a chat, so none of its tokens reach a shard.
            parts = template.render(chat["messages"], chat.get("tools")).plain_parts()
            records += [record | {"text": part, "chat": None} for part in parts]
    return records
