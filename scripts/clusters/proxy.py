"""An HTTP proxy in front of the S3 server, which can watch requests, delay them and make them fail."""

import http.client
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

_SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"


class Fault(Enum):
    UNAVAILABLE = auto()
    """The answer is 503, and the server never sees the request."""
    LOST_REQUEST = auto()
    """The connection closes before the server sees the request."""
    LOST_ANSWER = auto()
    """The server carries the request out, and the connection closes before the answer is complete."""


@dataclass(frozen=True)
class Request:
    client: tuple[str, int]
    method: str
    path: str


Interfere = Callable[[Request], Fault | None]
"""Is called before each request is passed on, in the thread of its connection, and may wait."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Any

    def handle(self) -> None:
        self._upstream = http.client.HTTPConnection(self.server.upstream)
        with suppress(OSError):  # the client has gone
            super().handle()
        self._upstream.close()

    def _pass_on(self) -> None:
        body = self._body()
        fault = self.server.interfere(Request(self.client_address, self.command, self.path))
        if fault is Fault.LOST_REQUEST:
            self.close_connection = True
        elif fault is Fault.UNAVAILABLE:
            self._answer(503, [], _SLOW_DOWN * (self.command != "HEAD"))
        else:
            # The Host header is passed on unchanged, since the request's signature covers it.
            headers = {name: value for name, value in self.headers.items() if name.lower() != "expect"}
            self._upstream.request(self.command, self.path, body, headers)
            answer = self._upstream.getresponse()
            self._answer(answer.status, answer.getheaders(), answer.read(), is_cut=fault is Fault.LOST_ANSWER)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _pass_on

    def _body(self) -> bytes:
        """Returns the request's body as it was sent, with the framing of its chunks if it has any."""
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = [self.rfile.readline()]
        while size := int(parts[-1].partition(b";")[0].strip() or b"0", 16):
            parts += [self.rfile.read(size + len(b"\r\n")), self.rfile.readline()]
        while parts[-1].strip():  # the trailers end at a blank line
            parts.append(self.rfile.readline())
        return b"".join(parts)

    def _answer(self, status: int, headers: list[tuple[str, str]], body: bytes, *, is_cut: bool = False) -> None:
        self.close_connection |= is_cut
        if is_cut and not body:
            return
        self.send_response_only(status)
        given = {name.title(): value for name, value in headers if name.title() != "Transfer-Encoding"}
        for name, value in ({"Content-Length": str(len(body))} | given).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if is_cut else body)


@contextmanager
def proxy(upstream: str, interfere: Interfere, host: str = "127.0.0.1") -> Iterator[str]:
    """Gives the URL of a proxy on `host` for the server at the URL `upstream`."""
    server: Any = ThreadingHTTPServer((host, 0), _Handler)
    server.upstream, server.interfere = urlsplit(upstream).netloc, interfere
    server.socket.listen(256)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://{host}:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
