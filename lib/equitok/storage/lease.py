"""One writer at a time for a folder on a file system that has no locks and no conditional write.

A writer puts a claim file of its own under `leases/`, and then lists that folder. Of two writers that start together,
at least one sees the other's claim, withdraws and tries again later. The winner rewrites its claim every few seconds.
A claim that stops changing has lost its writer, so the clocks of two machines are never compared.
"""

from __future__ import annotations

import random
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.storage.drivers import PARTIAL
from equitok.storage.layout import CLAIMS
from equitok.storage.locations import Uri

RENEW_SECONDS = 5.0
EXPIRY_SECONDS = 30.0


class Lease:
    """The right to write to `folder`."""

    def __init__(self, folder: Uri) -> None:
        self._folder, self._claim = folder, folder / CLAIMS / secrets.token_hex(16)
        self._renewing = threading.Lock()
        self._renewed = 0.0
        self._is_lost = False

    def acquire(self) -> None:
        """Waits for abandoned claims to expire, and removes them. Raises EquitokError if another writer is alive."""
        while True:
            expired = self._wait_for_others()
            self._write()
            if self._others().items() <= expired.items():
                break
            self._claim.unlink()
            time.sleep(random.SystemRandom().uniform(0, RENEW_SECONDS / 5))
        for file in expired:
            file.unlink()

    def _wait_for_others(self) -> dict[Uri, bytes]:
        """Returns the other writers' claims, once each has stayed the same for the whole expiry time."""
        seen: dict[Uri, tuple[bytes, float]] = {}
        said = False
        while True:
            others, now = self._others(), time.monotonic()
            seen = {file: seen.get(file, (content, now)) for file, content in others.items()}
            if any(seen[file][0] != content for file, content in others.items()):
                raise EquitokError(
                    f"Another Equitok is writing to {self._folder}. Wait for it, or choose another --out."
                )
            if all(now - since >= EXPIRY_SECONDS for _, since in seen.values()):
                return others
            if not said:
                message = "Another run has left a lease on %s. Waiting up to %.0f s for it to expire."
                log.warning(message, self._folder, EXPIRY_SECONDS)
                said = True
            time.sleep(RENEW_SECONDS / 5)

    def _claims(self) -> list[Uri]:
        return [file for file in self._claim.parent.iterdir() if not file.name.endswith(PARTIAL)]

    def _others(self) -> dict[Uri, bytes]:
        files = [file for file in self._claims() if file != self._claim]
        return {file: content for file in files if (content := _read(file)) is not None}

    def _write(self) -> None:
        now = time.time()
        self._claim.write_bytes(f"{self._claim.name} {now}".encode())
        self._renewed = now

    def renew(self) -> None:
        """Call this before writing to the folder. Raises EquitokError if another writer has taken it over."""
        with self._renewing:
            previous = self._renewed
            self._is_lost = self._is_lost or not self._claim.exists()
            if not self._is_lost:
                self._write()
                # After a long pause, another writer may be halfway through taking over.
                self._is_lost = time.time() - previous > EXPIRY_SECONDS / 2 and self._claims() != [self._claim]
            if self._is_lost:
                raise EquitokError(
                    f"Another Equitok has taken over {self._folder}. Wait for it, or choose another --out."
                )

    def release(self) -> None:
        """Removes our claim."""
        self._claim.unlink()


def _read(file: Uri) -> bytes | None:
    """Returns None if there is no such file. A file that is replaced while it is read is read again."""
    for _ in range(3):
        try:
            return file.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            failure = error
    raise failure


@contextmanager
def holding(folder: Uri) -> Iterator[Lease]:
    """Holds the folder's lease for the block, and renews it in the background.

    Raises EquitokError if another writer is alive, or the folder cannot be written.
    """
    lease = Lease(folder)
    try:
        lease.acquire()
    except OSError as error:
        raise EquitokError(f"Cannot write to {folder}: {error.strerror}. Check the URI and the credentials.") from None
    try:
        with repeating(lease.renew):
            yield lease
    finally:
        with suppress(Exception):  # a lease that stays behind expires by itself
            lease.release()


@contextmanager
def repeating(action: Callable[[], None]) -> Iterator[None]:
    """Calls `action` every RENEW_SECONDS in the background during the block.

    Its failures are ignored. One that lasts is raised when the writer itself next saves the folder's state.
    """
    finished = threading.Event()

    def repeat() -> None:
        while not finished.wait(RENEW_SECONDS):
            with suppress(Exception):
                action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
