"""The Hugging Face hub: a model's files, fetched into the hub's own cache, and datasets read in place at hf://."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from equitok.core.errors import MissingFileError
from equitok.storage.drivers import Driver, Entry
from equitok.storage.ranged import open_ranged

_ATTEMPTS = 4
"""The hub's client retries a refused request, but not an answer that breaks off."""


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
                return _entry(_client(self).info(f"{self.authority}/{path}", refresh=True), path.rpartition("/")[2])
        return None

    def entries(self, path: str, *, recursive: bool) -> Iterator[Entry]:
        with suppress(FileNotFoundError), _as_os_errors():
            files = _client(self)
            folder = files.resolve_path(f"{self.authority}/{path}").unresolve()
            files.invalidate_cache(folder)
            for info in files.find(folder, detail=True).values() if recursive else files.ls(folder):
                yield _entry(info, info["name"].removeprefix(folder).strip("/"))

    def open(self, path: str, size: int | None) -> IO[bytes]:
        with _as_os_errors():
            file = _client(self).open(f"{self.authority}/{path}", "rb", cache_type="none", size=size)

        def fetch(offset: int, count: int) -> Any:
            for _ in range(_ATTEMPTS - 1):
                with suppress(Exception):
                    file.seek(offset)
                    return file.read(count)
            with _as_os_errors():
                file.seek(offset)
                return file.read(count)

        return open_ranged(fetch, file.size, file.close)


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
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403) or "repository not found" in str(error):
            reason = "The hub does not have it, or refuses access. A private or gated dataset needs `hf auth login`"
            raise OSError(errno.EIO, reason) from error
        if status == 404 or isinstance(error, FileNotFoundError):
            raise FileNotFoundError from error
        raise OSError(errno.EIO, f"{type(error).__name__}: {error}") from error
