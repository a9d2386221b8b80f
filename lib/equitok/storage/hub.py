"""The Hugging Face hub: a model's files, fetched into the hub's own cache, and datasets read in place at hf://."""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, TypeVar

from equitok.core.errors import MissingFileError
from equitok.storage.drivers import Driver, Entry
from equitok.storage.ranged import open_ranged

_ATTEMPTS = 4
_TIMEOUT_SECONDS = 60

_Answer = TypeVar("_Answer")


def download(name: str, wanted: Sequence[str], unwanted: Sequence[str], *, kind: str) -> Path:
    """Returns the folder with a model's files that match the patterns. The error names what was sought as `kind`."""
    from huggingface_hub import hf_hub_download, list_repo_files, snapshot_download
    from huggingface_hub.utils import filter_repo_objects  # type: ignore[attr-defined]

    allow, ignore, files = list(wanted), list(unwanted), []
    # Some mirrors list a branch but not a commit, as a snapshot needs. Offline, a snapshot comes from the cache.
    with suppress(Exception):
        files = list(filter_repo_objects(list_repo_files(name), allow_patterns=allow, ignore_patterns=ignore))
    try:
        folders = [Path(hf_hub_download(name, file)).parents[file.count("/")] for file in files]
        return folders[0] if folders else Path(snapshot_download(name, allow_patterns=allow, ignore_patterns=ignore))
    except Exception as error:  # each version of the client has its own kinds
        if isinstance(error, OSError) and error.filename:
            raise
        cause = type(error).__name__
        raise MissingFileError(
            f"There is no {kind} at {name}, on disk or on the hub ({cause}). A gated model needs `hf auth login`."
        ) from error


@dataclass(frozen=True)
class HubDriver(Driver):
    """A read-only `Driver` for hf://datasets/OWNER/NAME/PATH. It carries this machine's endpoint and login."""

    authority: str
    endpoint: str
    token: str | None = field(repr=False)

    is_portable = True

    @classmethod
    def of(cls, authority: str) -> HubDriver:
        from huggingface_hub import constants, get_token

        return cls(authority, os.environ.get("HF_ENDPOINT", constants.ENDPOINT).rstrip("/"), get_token())

    def stat(self, path: str) -> Entry | None:
        with suppress(FileNotFoundError), _as_os_errors():
            if "/" in path:  # what lies above OWNER/NAME cannot be listed
                return _retried(self._stat, path)
        return None

    def _stat(self, path: str) -> Entry | None:
        from huggingface_hub import HfApi

        name, repository, inside = self._resolved(path)
        if not inside:
            return Entry(name, True, 0, 0)
        for found in HfApi(self.endpoint, self.token).get_paths_info(paths=[inside], **repository):
            return _entry({"type": "file" if hasattr(found, "blob_id") else "", "size": 0} | vars(found), name)
        return None

    def _resolved(self, path: str) -> tuple[str, dict[str, Any], str]:
        """Returns the file's name, the arguments that name its repository and revision, and its path in there."""
        found = _client(self).resolve_path(f"{self.authority}/{path}")
        repository = {"repo_id": found.repo_id, "repo_type": found.repo_type, "revision": found.revision}
        return path.rpartition("/")[2], repository, found.path_in_repo

    def entries(self, path: str, *, recursive: bool) -> Iterator[Entry]:
        with suppress(FileNotFoundError), _as_os_errors():
            files = _client(self)
            folder = files.resolve_path(f"{self.authority}/{path}").unresolve()
            files.invalidate_cache(folder)
            for info in files.find(folder, detail=True).values() if recursive else files.ls(folder):
                yield _entry(info, info["name"].removeprefix(folder).strip("/"))

    def open(self, path: str, size: int | None) -> IO[bytes]:
        """The client's own files would list their folder first, in every process."""
        from huggingface_hub import hf_hub_url, utils

        with _as_os_errors():
            _, repository, inside = _retried(self._resolved, path)
        if size is None and (entry := self.stat(path)):
            size = entry.size
        if size is None:
            raise FileNotFoundError
        url = hf_hub_url(filename=inside, endpoint=self.endpoint, **repository)
        client: Any = utils

        def request(offset: int, count: int) -> Any:
            headers = client.build_hf_headers(token=self.token) | {"Range": f"bytes={offset}-{offset + count - 1}"}
            answer = client.http_backoff("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS)
            client.hf_raise_for_status(answer)
            return answer

        def fetch(offset: int, count: int) -> Any:
            with _as_os_errors():
                answer = _retried(request, offset, count)
            if answer.headers.get("Content-Range", "/*").rpartition("/")[2] not in ("*", str(size)):
                raise OSError(errno.EIO, "It has changed since it was listed. Name a commit, as in OWNER/NAME@COMMIT")
            return answer.content

        return open_ranged(fetch, size, lambda: None)


def _retried(request: Callable[..., _Answer], *arguments: object) -> _Answer:
    """Tries again after an answer that breaks off or asks for patience. The hub's client does so only for some."""
    for attempt in range(_ATTEMPTS - 1):
        try:
            return request(*arguments)
        except Exception as error:  # each version of the client has its own kinds
            if isinstance(error, FileNotFoundError) or _status(error) in (401, 403, 404):
                raise
            time.sleep(2**attempt / 2)
    return request(*arguments)


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


@lru_cache(maxsize=4)
def _client(driver: HubDriver) -> Any:
    from huggingface_hub import HfFileSystem

    return HfFileSystem(endpoint=driver.endpoint, token=driver.token, skip_instance_cache=True)


def _entry(info: dict[str, Any], name: str) -> Entry:
    """A listing has no times, so the start of a file's Git hash stands in for its time of change."""
    return Entry(name, info["type"] != "file", info["size"], int((info.get("blob_id") or "0")[:15], 16))


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each version of the client has its own kinds
        if (status := _status(error)) in (401, 403) or "repository not found" in str(error):
            reason = "The hub does not have it, or refuses access. A private or gated dataset needs `hf auth login`"
            raise OSError(errno.EIO, reason) from error
        if status == 404 or isinstance(error, FileNotFoundError):
            raise FileNotFoundError from error
        raise OSError(errno.EIO, f"{type(error).__name__}: {error}") from error
