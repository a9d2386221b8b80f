"""The steps of streamed encoding, each a `Sink` that passes text on to the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from equitok.core.native import new
from equitok.formats.triefile import TrieFile
from equitok.runtime.encoder import Encoder
from equitok.runtime.engine import Sink
from equitok.runtime.preparation import Steps
from equitok.text.added_tokens import Markers
from equitok.text.spacing import SpacingStream
from equitok.text.strings import single
from equitok.text.trie import Trie


def chain(trie: TrieFile, encoder: Encoder, steps: Steps, keep: Trie | None, ids: list[int]) -> Sink:
    """Connects a tokenizer's steps, and returns the first. The last step appends to `ids`."""
    rule, spacing, progress = trie.outline.scheme.split, trie.outline.scheme.spacing, _Progress(ids)

    def spaced(sink: Sink) -> Sink:
        return _Filter(lambda: SpacingStream(spacing, later=progress.after_token), sink)

    def encode_chain(data: bytes) -> None:
        ids.extend(encoder.encode_words(*rule.split_each(single(data)))[0].tolist())

    sink: Sink = Whole(encode_chain) if rule.chain else _Words(encoder, ids)
    if spacing and not steps.spacing:
        sink = spaced(sink)
    if forward := trie.forward:
        sink = _Filter(lambda: forward.stream(keep), sink)
    sink = progress.marking(steps.after, sink)
    if steps.spacing:
        sink = spaced(sink)
    if steps.normalizer:
        sink = _Filter(steps.normalizer.stream, sink)
    if steps.rejoin and steps.before and isinstance(sink, _Filter):
        return _Added(steps.before, sink, sink.bypass)
    return progress.marking(steps.before, sink)


class _Progress:
    """Appends the ids of added tokens, and remembers that there was one, which can turn off the dummy prefix."""

    def __init__(self, ids: list[int]) -> None:
        self._ids, self.after_token = ids, False

    def marking(self, markers: Markers | None, sink: Sink) -> Sink:
        def found(_: bytes, index: int) -> None:
            sink.flush()
            self._ids.append(index)
            self.after_token = True

        return _Added(markers, sink, found) if markers else sink


class Whole:
    """Holds a whole text, for a step that may look any distance ahead."""

    def __init__(self, use: Callable[[bytes], None]) -> None:
        self._use, self._pending = use, bytearray()

    def write(self, data: bytes) -> None:
        self._pending += data

    def flush(self) -> None:
        data, self._pending = bytes(self._pending), bytearray()
        self._use(data)


class _Words:
    """The last step. It encodes the words that are complete, and holds back the rest."""

    def __init__(self, encoder: Encoder, ids: list[int]) -> None:
        self._encoder, self._ids = encoder, ids
        self._pending, self._state = bytearray(), new("eq_stream *")
        self._retry_at = 0

    def write(self, data: bytes) -> None:
        self._pending += data
        if len(self._pending) > self._retry_at:
            self._emit(last=False)

    def flush(self) -> None:
        self._emit(last=True)
        self._state = new("eq_stream *")

    def _emit(self, *, last: bool) -> None:
        ids, consumed = self._encoder.feed(self._state, bytes(self._pending), last)
        self._ids += ids
        del self._pending[:consumed]
        # Search a long unsplittable run again only when it has grown by an eighth, to avoid quadratic time.
        self._retry_at = len(self._pending) * 9 // 8 if len(self._pending) > 1024 else 0


class _Filter:
    """A step that changes text: a normaliser, a rewriter or spacing. `start` returns a stream of it."""

    def __init__(self, start: Callable[[], Any], sink: Sink) -> None:
        self._start, self._sink = start, sink
        self._stream: Any = None

    def write(self, data: bytes) -> None:
        if data:
            self._stream = self._stream or self._start()
            self._sink.write(self._stream.feed(data))

    def drain(self) -> None:
        if self._stream:
            self._sink.write(self._stream.finish())
        self._stream = None

    def flush(self) -> None:
        self.drain()
        self._sink.flush()

    def bypass(self, data: bytes, _: int) -> None:
        self.drain()
        self._sink.write(data)


class _Added:
    """Finds added tokens. It calls `found` with each, and passes on the text between them."""

    def __init__(self, markers: Markers, sink: Sink, found: Callable[[bytes, int], None]) -> None:
        self._markers, self._sink, self._found = markers, sink, found
        self._pending = b""

    def write(self, data: bytes) -> None:
        self._pending += data
        self._emit(self._markers.settled(self._pending))

    def flush(self) -> None:
        self._emit(len(self._pending))
        self._sink.flush()

    def _emit(self, size: int) -> None:
        data, self._pending = self._pending[:size], self._pending[size:]
        done = 0
        for start, end, index in self._markers.find(single(data)).tolist():
            self._sink.write(data[done:start])
            self._found(data[start:end], index)
            done = end
        self._sink.write(data[done:])
