"""A stand-in for the Hugging Face hub on loopback, with one dataset. It answers in the shapes that the hub does."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

DATASET, TOKEN = "owner/corpus", "made-up-token"


@contextmanager
def serve_hub(files, broken_answers=0):
    """Gives the URL of a hub whose private dataset has `files`, and the list of the files that were asked for."""
    fetched = []
    folders = {name[: slash.start()] for name in files for slash in re.finditer("/", name)}

    def describe(name):
        if name in folders:
            return {"type": "directory", "path": name, "oid": "0" * 40, "size": 0}
        return {"type": "file", "path": name, "oid": hashlib.sha1(files[name]).hexdigest(), "size": len(files[name])}

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def answer(self, status, body, error=None, missing=0, content_range=None):
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body) + missing))
            if content_range:
                self.send_header("Content-Range", content_range)
            if error:
                self.send_header("X-Error-Code", error)
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            names = json.loads(body)["paths"] if body.startswith("{") else parse_qs(body)["paths"]
            self.answer(200, [describe(name) for name in names if name in files or name in folders])

        def do_GET(self):
            url = urlsplit(self.path)
            path = unquote(url.path)
            if self.headers["Authorization"] != f"Bearer {TOKEN}" or f"/datasets/{DATASET}" not in path:
                self.answer(401, {}, "RepoNotFound")
            elif found := re.fullmatch(r".*/resolve/main/(.+)", path):
                fetched.append(found[1])
                first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
                content, is_broken = files[found[1]], len(fetched) <= broken_answers
                self.answer(206, content[first : last + 1], None, is_broken, f"bytes {first}-{last}/{len(content)}")
            elif not (found := re.fullmatch(r".*/tree/main/?(.*)", path)):
                self.answer(200, {"id": DATASET, "sha": "0" * 40})
            elif found[1] and found[1] not in folders:
                self.answer(404, {}, "EntryNotFound")
            else:
                below = ".+" if "recursive=true" in url.query.lower() else "[^/]+"
                prefix = re.escape(f"{found[1]}/".lstrip("/"))
                self.answer(200, [describe(name) for name in [*files, *folders] if re.fullmatch(prefix + below, name)])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", fetched
        finally:
            server.shutdown()
