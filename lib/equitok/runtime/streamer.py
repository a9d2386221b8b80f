"""A streamer for transformers' `generate(streamer=...)` that never prints text which a later token would change."""

from __future__ import annotations

from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any

import numpy as np

from equitok.core.errors import EquitokError
from equitok.runtime.tokenizer import Tokenizer


class TextStreamer:
    """Prints text as it is generated. Override `on_finalized_text` to send it elsewhere.

        model.generate(**inputs, streamer=TextStreamer(tok, skip_prompt=True))

    `tokenizer` is an `equitok.Tokenizer`, or what its `to_transformers` returned. The streamer can be used again.
    """

    def __init__(self, tokenizer: Any, skip_prompt: bool = False, *, skip_special_tokens: bool = False) -> None:
        """Raises EquitokError for any other tokenizer."""
        source = getattr(tokenizer, "equitok_tokenizer", tokenizer)
        if not isinstance(source, Tokenizer):
            raise EquitokError(f"A streamer takes an equitok.Tokenizer, not a {type(tokenizer).__name__}.")
        self._stream = source.decode_stream(skip_special=skip_special_tokens)
        self._skip_prompt, self._at_prompt, self._size = skip_prompt, True, source.vocab_size

    def put(self, value: Any) -> None:
        """Takes the prompt's ids, and then each new one. Raises EquitokError for a batch of more than one text."""
        ids = np.array(value.tolist() if hasattr(value, "tolist") else value, np.int64)
        if ids.ndim > 1 and len(ids) > 1:
            raise EquitokError(f"A streamer takes one text at a time, not a batch of {len(ids)}.")
        # A model's matrix may have rows of padding past the vocabulary. As in transformers, they stand for nothing.
        text = self._stream.feed(ids[ids < self._size].ravel())
        skipped, self._at_prompt = self._at_prompt and self._skip_prompt, False
        if skipped:
            self._stream.settle()
        elif text:
            self.on_finalized_text(text)

    def end(self) -> None:
        """Passes on the text that was held back, and gets ready for another prompt."""
        self._at_prompt = True
        self.on_finalized_text(self._stream.finish(), stream_end=True)

    def on_finalized_text(self, text: str, stream_end: bool = False) -> None:
        """Prints the text, and a line break after the last."""
        print(text, flush=True, end="\n" if stream_end else "")


class TextIteratorStreamer(TextStreamer):
    """Yields text while `generate` runs in another thread.

        streamer = TextIteratorStreamer(tok, skip_prompt=True)
        Thread(target=model.generate, kwargs={**inputs, "streamer": streamer}).start()
        answer = "".join(streamer)

    Iterating raises `queue.Empty` if nothing comes for `timeout` seconds.
    """

    def __init__(
        self,
        tokenizer: Any,
        skip_prompt: bool = False,
        timeout: float | None = None,
        *,
        skip_special_tokens: bool = False,
    ) -> None:
        super().__init__(tokenizer, skip_prompt, skip_special_tokens=skip_special_tokens)
        self._texts: SimpleQueue[str | None] = SimpleQueue()
        self._timeout = timeout

    def on_finalized_text(self, text: str, stream_end: bool = False) -> None:
        """Queues the text."""
        if text:
            self._texts.put(text)
        if stream_end:
            self._texts.put(None)

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        if (text := self._texts.get(timeout=self._timeout)) is None:
            raise StopIteration
        return text
