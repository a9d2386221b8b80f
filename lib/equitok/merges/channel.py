"""The sockets between a picker and its shards: framed bytes, for peers that prove they hold the run's secret."""

from __future__ import annotations

import hmac
import secrets
import select
import socket
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

from equitok.core.errors import EquitokError

_GREETING = b"equitok1"  # with the version of the protocol
_NONCE_BYTES = _PROOF_BYTES = 32
_INDEX = struct.Struct("<I")
_FRAME = struct.Struct("<BQ")
_HANDSHAKE_SECONDS = 5
_PIECE_BYTES = 1 << 26


class Kind(IntEnum):
    """What a message is."""

    MERGES = 1
    SEQUENCES = 2
    SIZE = 3
    STOP = 4
    ANSWER = 5
    BUSY = 6
    """Says only that the peer is alive."""
    FAILED = 7
    """Carries a message for the user."""


class Link:
    """One end of a connection. Whatever goes wrong with it, silence included, is an OSError."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = connection
        self.traffic = 0

    def send(self, kind: Kind, payload: bytes | memoryview = b"") -> None:
        """Sends one message."""
        self.socket.sendall(_FRAME.pack(kind, len(payload)) + payload)
        self.traffic += _FRAME.size + len(payload)

    def receive(self) -> tuple[int, bytes]:
        """Waits for a message, and returns its kind and payload."""
        kind, size = _FRAME.unpack(self.read(_FRAME.size))
        self.traffic += _FRAME.size + size
        return kind, self.read(size)

    def read(self, size: int) -> bytes:
        """Reads exactly `size` bytes. It takes memory only as they arrive, since a peer may announce any size."""
        pieces = []
        while size:
            pieces.append(self.socket.recv(min(size, _PIECE_BYTES)))
            if not pieces[-1]:
                raise ConnectionError("the peer closed the connection")
            size -= len(pieces[-1])
        return b"".join(pieces)

    def is_closed(self) -> bool:
        """Returns whether the peer has gone, without waiting."""
        poll = select.poll()
        poll.register(self.socket, select.POLLIN)
        try:
            return bool(poll.poll(0)) and not self.socket.recv(1, socket.MSG_PEEK)
        except OSError:
            return True

    def close(self) -> None:
        self.socket.close()


@dataclass(frozen=True)
class ShardAccess:
    """All that a shard needs to join a picker. The secret itself never crosses the channel."""

    host: str
    port: int
    timeout: float
    secret: bytes = field(repr=False)

    def proof(self, role: bytes, transcript: bytes) -> bytes:
        """Returns the HMAC by which `role` shows that it holds the secret."""
        return hmac.digest(self.secret, role + transcript, "sha256")

    def join(self, index: int) -> Link:
        """Connects as shard `index`. Raises OSError if the picker is not there or fails the handshake."""
        link = Link(socket.create_connection((self.host, self.port), self.timeout))
        try:
            challenge = link.read(len(_GREETING) + _NONCE_BYTES)
            if not challenge.startswith(_GREETING):
                raise ConnectionError("the driver speaks another version of the protocol")
            claim = secrets.token_bytes(_NONCE_BYTES) + _INDEX.pack(index)
            link.socket.sendall(claim + self.proof(b"shard", challenge + claim))
            if not hmac.compare_digest(link.read(_PROOF_BYTES), self.proof(b"picker", challenge + claim)):
                raise ConnectionError("the driver does not hold the run's secret")
        except OSError:
            link.close()
            raise
        return link


class Listener:
    """The picker's end. It listens on `bind`, and tells shards to look for it at `host`."""

    def __init__(self, bind: str, host: str, port: int, timeout: float) -> None:
        family = socket.AF_INET6 if ":" in bind else socket.AF_INET
        try:
            self._socket = socket.create_server((bind, port), family=family, backlog=socket.SOMAXCONN)
        except OSError as error:
            raise EquitokError(
                f"The driver cannot listen for shards on {bind}:{port} ({error}). Change shard_port."
            ) from error
        self._socket.settimeout(0.2)
        self.access = ShardAccess(host, self._socket.getsockname()[1], timeout, secrets.token_bytes(32))

    def gather(self, count: int, keep_waiting: Callable[[int], None]) -> list[Link]:
        """Waits for shards 0 to `count` - 1. `keep_waiting` is told how many have connected, and raises to give up."""
        links: dict[int, Link] = {}
        try:
            while len(links) < count:
                keep_waiting(len(links))
                index, link = self._accept()
                # If Spark restarts the stage before all shards have connected, the new tasks replace the old ones.
                for stale in [other for other in links if other == index or links[other].is_closed()]:
                    links.pop(stale).close()
                if link is not None and index < count:
                    links[index] = link
        except BaseException:
            for link in links.values():
                link.close()
            raise
        return [links[index] for index in range(count)]

    def _accept(self) -> tuple[int, Link | None]:
        try:
            connection = self._socket.accept()[0]
        except (TimeoutError, ConnectionAbortedError):
            return -1, None
        try:
            link = Link(connection)
            connection.settimeout(min(_HANDSHAKE_SECONDS, self.access.timeout))
            challenge = _GREETING + secrets.token_bytes(_NONCE_BYTES)
            connection.sendall(challenge)
            claim, proof = link.read(_NONCE_BYTES + _INDEX.size), link.read(_PROOF_BYTES)
            if hmac.compare_digest(proof, self.access.proof(b"shard", challenge + claim)):
                connection.sendall(self.access.proof(b"picker", challenge + claim))
                connection.settimeout(self.access.timeout)
                return _INDEX.unpack_from(claim, _NONCE_BYTES)[0], link
        except OSError:
            pass  # an unknown peer, or a task that died; neither concerns the others
        connection.close()
        return -1, None

    def close(self) -> None:
        self._socket.close()
