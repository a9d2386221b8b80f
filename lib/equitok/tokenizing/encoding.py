"""Turns a batch of records into the ids that a shard stores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.formats.chat import ChatError
from equitok.runtime import Tokenizer
from equitok.runtime.shipping import ShippedTokenizer, ship
from equitok.tokenizing.chats import ChatEncoder
from equitok.tokenizing.documents import Documents, Ends, Mask
from equitok.tokenizing.shards import ShardFormat


@dataclass(frozen=True)
class Encoded:
    """A batch of records as ids, with one document for each row. Empty and rejected rows have one too."""

    documents: Documents
    ends: Ends
    """What is still to be put around each document."""
    lost_bytes: NDArray[np.int64]
    """How many bytes decoding would not give back, for each row. It is empty if the tokenizer never loses any."""
    refused: dict[int, str]
    """Why the chat template refused a row, by row."""


@dataclass(frozen=True)
class Job:
    """A tokenizer and the user's choices. A pickled job holds the whole tokenizer, so executors need no file."""

    tokenizer: Tokenizer
    shard_format: ShardFormat
    ends: Ends
    chat_ends: Ends
    """A template writes a chat's own start and end, so a chat gets only what `--bos` or `--eos TOKEN` asks for."""
    allow_special: bool
    validation: float | None

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (ship(self.tokenizer), *(getattr(self, field.name) for field in fields(self)[1:]))

    def encode(self, batch: pa.RecordBatch) -> Encoded:
        """Encodes RECORDS. Raises EquitokError for a chat if the tokenizer has no template."""
        lists = self.tokenizer.encode_arrow(batch["text"], threads=1, allow_special=self.allow_special)
        lost = np.zeros(0, np.int64) if self.tokenizer.lossless else self.tokenizer.count_lost(batch["text"], lists)
        _, offsets, _, ids = lists.buffers()  # `to_numpy` would load pandas, which takes a third of a second
        texts = Documents(np.frombuffer(ids, np.uint32), np.frombuffer(offsets, np.int64))
        if batch["chat"].null_count == len(batch):
            return Encoded(texts, self.ends, lost, {})
        documents, refused = self._with_chats(texts, batch["chat"].to_pylist())
        return Encoded(documents, Ends(), lost, refused)

    @cached_property
    def _chats(self) -> ChatEncoder:
        return ChatEncoder(self.tokenizer)

    def _with_chats(self, texts: Documents, chats: Sequence[str | None]) -> tuple[Documents, dict[int, str]]:
        """Replaces the ids of each row that is a chat, and gives every row its ends."""
        rows: list[list[int]] = []
        masks: list[Mask] = []
        refused = {}
        for row, chat in enumerate(chats):
            ids, mask, ends = texts.ids[texts.offsets[row] : texts.offsets[row + 1]].tolist(), None, self.ends
            if chat is not None:
                try:
                    (ids, mask), ends = self._chats.encode(chat), self.chat_ends
                except ChatError as error:
                    refused[row] = str(error)
            before = [] if ids[:1] == [ends.bos] else list(ends.prefix)
            after = [] if ends.eos is None else [ends.eos]
            rows.append(before + ids + after)
            masks.append(None if mask is None else np.pad(mask, (len(before), len(after))))
        joined = np.array([index for ids in rows for index in ids], np.uint32)
        return Documents(joined, np.cumsum([0, *map(len, rows)], dtype=np.int64), masks), refused


def _unpickled(tokenizer: ShippedTokenizer, *choices: Any) -> Job:
    return Job(tokenizer.load(), *choices)
