"""The sharded engine's two ends: the picker's, which asks all shards at once, and the loop that each shard runs."""

from __future__ import annotations

import json
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

import psutil
import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.core.native import memory_advice
from equitok.merges.channel import Kind, Link, Listener, ShardAccess
from equitok.merges.engine import ShardLostError
from equitok.merges.picker import Picker
from equitok.merges.shard import SEQUENCES, InitialVocabulary, Shard
from equitok.text.batches import Batches

_MERGES_PER_BATCH = 256
_ROUNDS_PER_CALL = 20
_PART = struct.Struct("<II")


class ShardedEngine:
    """The `Engine` whose shards run elsewhere, and connect to a listener."""

    def __init__(self, listener: Listener, count: int, is_working: Callable[[], bool]) -> None:
        """`is_working` says whether the shards' job is making progress, and raises if it has failed for good."""
        self._listener, self._count, self._is_working = listener, count, is_working
        self._links: list[Link] = []
        self._rounds = self._traffic = 0

    def advance(self, picker: Picker) -> None:
        for _ in range(_ROUNDS_PER_CALL):
            reports = self._ask(Kind.MERGES, picker.next_batch(_MERGES_PER_BATCH))
            self._rounds += 1
            if picker.done:
                return
            picker.add_reports(reports)

    def sequences(self, part: int, parts: int) -> pa.Table:
        answers = self._ask(Kind.SEQUENCES, _PART.pack(part, parts))
        return pa.concat_tables(pa.ipc.open_stream(answer).read_all() for answer in answers)

    def facts(self) -> dict[str, Any]:
        shards = [json.loads(answer) for answer in self._ask(Kind.SIZE)]
        return {"engine": "sharded", "shards": shards, "rounds": self._rounds, "traffic_bytes": self._traffic}

    def close(self) -> None:
        """Tells the shards to stop, so that their tasks end without an error."""
        for link in self._links:
            with suppress(OSError):
                link.send(Kind.STOP)
        self._disconnect()

    def _disconnect(self) -> None:
        while self._links:
            self._links.pop().close()

    def _gather(self) -> None:
        timeout = self._listener.access.timeout
        deadline = time.monotonic() + timeout

        def keep_waiting(present: int) -> None:
            nonlocal deadline
            if self._is_working():
                deadline = time.monotonic() + timeout
            elif time.monotonic() > deadline:
                raise EquitokError(
                    f"Only {present} of {self._count} shards started within {timeout:g} s: they need a free slot each, "
                    "all at once. Lower the setting shards, raise shard_timeout, or use --engine driver."
                )

        self._links = self._listener.gather(self._count, keep_waiting)

    def _ask(self, kind: Kind, payload: bytes = b"") -> list[bytes]:
        if not self._links:
            self._gather()
        try:
            before = sum(link.traffic for link in self._links)
            for link in self._links:
                link.send(kind, payload)
            answers = [self._answer(link) for link in self._links]
        except OSError as error:
            self._disconnect()
            raise ShardLostError(str(error)) from error
        if kind == Kind.MERGES:
            self._traffic += sum(link.traffic for link in self._links) - before
        return answers

    def _answer(self, link: Link) -> bytes:
        while True:
            kind, payload = link.receive()
            if kind == Kind.ANSWER:
                return payload
            if kind == Kind.FAILED:
                raise EquitokError(payload.decode(errors="replace"))
            if kind != Kind.BUSY:
                raise ConnectionError(f"a shard sent a message of kind {kind}")
            for waiting in self._links:
                waiting.send(Kind.BUSY)


def serve(access: ShardAccess, index: int, initial: InitialVocabulary, batches: Batches) -> None:
    """Runs shard `index` until the picker stops it. A lost picker is an OSError, so that the task is tried again."""
    try:
        link = access.join(index)
    except OSError as error:
        raise EquitokError(
            f"A shard cannot reach the driver at {access.host}:{access.port} ({error}). "
            "Check spark.driver.host, and let the setting shard_port through the firewall."
        ) from error
    with closing(link):
        try:
            with memory_advice("An executor's shard does not fit. Raise the setting shards, or min_word_count."):
                shard = Shard(initial)
                shard.add(_with_heartbeats(batches, link, min(access.timeout / 4, 10)))
                _follow(link, shard)
        except EquitokError as error:
            # Trying again would not help, so the user hears of it at once. Closing first could lose the message.
            link.send(Kind.FAILED, str(error).encode())
            while link.receive()[0] != Kind.STOP:
                pass


def _with_heartbeats(batches: Batches, link: Link, interval: float) -> Iterator[pa.RecordBatch]:
    last = time.monotonic()
    for batch in batches:
        if time.monotonic() - last > interval:
            link.send(Kind.BUSY)
            last = time.monotonic()
        yield batch


def _follow(link: Link, shard: Shard) -> None:
    while True:
        kind, payload = link.receive()
        match kind:
            case Kind.MERGES:
                link.send(Kind.ANSWER, shard.apply_merges(payload).data)
            case Kind.SEQUENCES:
                sink = pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, SEQUENCES) as writer:
                    writer.write_table(shard.sequences(*_PART.unpack(payload)))
                link.send(Kind.ANSWER, sink.getvalue().to_pybytes())
            case Kind.SIZE:
                process = psutil.Process()
                size = shard.size | {"pid": process.pid, "process_bytes": process.memory_info().rss}
                link.send(Kind.ANSWER, json.dumps(size).encode())
            case Kind.STOP:
                return
            case Kind.BUSY:
                pass
            case _:
                raise ConnectionError(f"the driver sent a message of kind {kind}")
