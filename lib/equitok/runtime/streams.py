"""Encoding and decoding a chunk at a time, with the same result as all at once."""

from __future__ import annotations

import codecs
from collections.abc import Callable

import numpy as np

from equitok.core.native import lib
from equitok.runtime.encoder import Ids
from equitok.runtime.engine import Restorer, Sink
from equitok.runtime.ids import IdsLike
from equitok.runtime.preparation import check_utf8
from equitok.text.strings import utf8


class EncodeStream:
    """Made by `Tokenizer.stream`. Chunks may end anywhere, even inside a character."""

    def __init__(self, start: Callable[[list[int]], Sink]) -> None:
        self._ids: list[int] = []
        self._partial, self._position = b"", 0
        self._start, self._sink = start, start(self._ids)

    def feed(self, chunk: bytes | bytearray | memoryview | str) -> list[int]:
        """Takes the next chunk, and returns the ids that later chunks cannot change.

        Raises EquitokError if the text is not valid UTF-8.
        """
        data = self._partial + (utf8(chunk) if isinstance(chunk, str) else chunk)
        whole = lib.eq_utf8_whole(data, len(data))
        check_utf8(data[:whole], self._position)
        self._partial, self._position = data[whole:], self._position + whole
        self._sink.write(data[:whole])
        return self._take()

    def finish(self) -> list[int]:
        """Returns the remaining ids, and is then ready for another text.

        Raises EquitokError if the text ends inside a character.
        """
        check_utf8(self._partial, self._position)
        self._sink.flush()
        self._position, self._sink = 0, self._start(self._ids)
        return self._take()

    def _take(self) -> list[int]:
        ids = self._ids.copy()
        self._ids.clear()
        return ids


class DecodeStream:
    """Made by `Tokenizer.decode_stream`. It never gives half a character, or half of a rewritten one."""

    def __init__(self, check: Callable[[IdsLike], Ids], start: Callable[[], Restorer]) -> None:
        self._check, self._start, self._restorer = check, start, start()
        self._characters = codecs.getincrementaldecoder("utf-8")("replace")

    def feed(self, ids: int | IdsLike) -> str:
        """Takes one id or several, and returns the text that they complete. Raises EquitokError if one is no id."""
        checked = self._check([int(ids)] if isinstance(ids, int | np.integer) else ids)
        return self._characters.decode(self._restorer.feed(checked))

    def finish(self) -> str:
        """Returns the remaining text, and is then ready for another."""
        rest, self._restorer = self._restorer.finish(), self._start()
        return self._characters.decode(rest, final=True)

    def settle(self) -> str:
        """Returns the text that was held back for later ids, without ending the stream. Call it after a prompt."""
        return self._characters.decode(self._restorer.finish())
