"""A local mirror of a remote output folder. The driver works in the mirror, and uploads what it has changed."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from equitok.storage import lease as leases
from equitok.storage.drivers import PARTIAL, TRANSFERS
from equitok.storage.files import files_below
from equitok.storage.layout import CLAIMS, MANIFEST, PRIVATE, SHARED_INPUT, STAGING, STATE
from equitok.storage.locations import Uri

_NOT_MIRRORED = (f"{STAGING}/", f"{SHARED_INPUT}/", f"{PRIVATE}/pieces-", f"{PRIVATE}/lock", CLAIMS)
_NESTED = (PRIVATE, "tokenizer")
"""These are listed recursively. Other subfolders may be someone else's, and huge, so they are listed one level deep."""
_CHECKPOINTS = f"{PRIVATE}/scratch/"


class Mirror:
    """Downloads the manifest, the state and, with `work`, the rest of the private folder.

    Every other remote file gets an empty placeholder, which is enough to tell that its name is taken.
    """

    def __init__(self, uri: Uri, root: Path, lease: leases.Lease, *, work: bool) -> None:
        self.uri, self.root, self.lease = uri, root, lease
        self._syncing = threading.Lock()
        names = list(self._names())
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).touch()
        wanted = [name for name in names if name in (MANIFEST, STATE) or (work and name.startswith(f"{PRIVATE}/"))]
        with ThreadPoolExecutor(TRANSFERS) as pool:
            list(pool.map(lambda name: (uri / name).download(root / name), wanted))
        (root / PRIVATE).mkdir(exist_ok=True)
        self._synced = self._stamps()
        if STATE not in names and (root / f"{STATE}{PARTIAL}").exists():
            # Equitok 1.0 stopped between deleting the old state and renaming the new.
            (uri / f"{STATE}{PARTIAL}").download(root / STATE)

    def _names(self) -> Iterator[str]:
        for top in self.uri.entries():
            if not top.is_dir:
                yield top.name
                continue
            names = (
                f"{top.name}/{entry.name}" for entry in (self.uri / top.name).entries(recursive=top.name in _NESTED)
            )
            yield from (name for name in names if not name.startswith(_NOT_MIRRORED))

    def _stamps(self) -> dict[str, tuple[int, int]]:
        """Returns the time and the inode of each local file, which change when it is written."""
        stamps = {}
        for name in files_below(self.root):
            if not name.startswith(_NOT_MIRRORED) and not name.endswith(PARTIAL):
                with suppress(FileNotFoundError):
                    status = (self.root / name).stat()
                    stamps[name] = (status.st_mtime_ns, status.st_ino)
        return stamps

    def sync(self, below: str = "") -> None:
        """Uploads what changed under the prefix `below`, the manifest and the state last, and deletes what is gone."""
        with self._syncing:
            stamps = self._stamps()
            changed = [name for name in stamps if name.startswith(below) and stamps[name] != self._synced.get(name)]
            gone = [name for name in self._synced if name.startswith(below) and name not in stamps]
            if not changed and not gone:
                return

            def transfer(name: str) -> None:
                if name in stamps:
                    (self.uri / name).upload(self.root / name)
                    self._synced[name] = stamps[name]
                else:
                    (self.uri / name).unlink()
                    del self._synced[name]

            last = [name for name in (MANIFEST, STATE) if name in changed]
            self.lease.renew()
            with ThreadPoolExecutor(TRANSFERS) as pool:
                list(pool.map(transfer, [name for name in changed if name not in last]))
                list(pool.map(transfer, gone))  # while the stored state still lists them as owned
            for name in last:
                transfer(name)


@contextmanager
def open_mirror(uri: Uri, *, work: bool) -> Iterator[Mirror]:
    """Holds the folder's lease and mirrors it. Checkpoints are uploaded in the background, and when the block ends."""
    with leases.holding(uri) as lease, TemporaryDirectory(prefix="equitok-") as root:
        mirror = Mirror(uri, Path(root), lease, work=work)
        try:
            with leases.repeating(lambda: mirror.sync(_CHECKPOINTS)):
                yield mirror
        finally:
            with suppress(Exception):  # the error that ended the block says more
                mirror.sync(_CHECKPOINTS)
