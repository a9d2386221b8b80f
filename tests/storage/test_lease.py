"""One writer at a time in a bucket, whose lease and state are never absent."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from equitok import EquitokError
from equitok.storage import lease
from equitok.storage.arrowfs import ArrowDriver
from equitok.storage.folder import open_folder
from equitok.storage.locations import as_location


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.2)


@contextmanager
def repeating(action):
    stop = threading.Event()

    def repeat():
        while not stop.wait(0.01):
            action()

    with ThreadPoolExecutor() as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        running.result()


@pytest.mark.parametrize("writers", [2, 5])
def test_of_writers_that_start_together_exactly_one_proceeds(s3, monkeypatch, writers):
    together, wait, refused = threading.Barrier(writers), lease.Lease._wait_for_others, threading.Semaphore(0)

    def all_find_it_free(self):
        found = wait(self)
        if not hasattr(self, "has_looked"):
            self.has_looked = together.wait(60)
        return found

    def write(_):
        try:
            with open_folder(s3.uri()):
                return all(refused.acquire(timeout=20) for _ in range(writers - 1))
        except EquitokError as error:
            refused.release()
            return str(error).split(" to ")[0]

    monkeypatch.setattr(lease.Lease, "_wait_for_others", all_find_it_free)
    with ThreadPoolExecutor(writers) as pool:
        outcomes = sorted(pool.map(write, range(writers)), key=str)
    assert outcomes == [*["Another Equitok is writing"] * (writers - 1), True]
    assert s3.names() == []


def test_the_lease_and_the_state_are_replaced_and_never_removed(s3, monkeypatch):
    delete, deleted, seen = ArrowDriver.delete, [], []
    monkeypatch.setattr(ArrowDriver, "delete", lambda *args, **kw: (deleted.append(args[1]), delete(*args, **kw)))
    with open_folder(s3.uri()) as folder:
        folder.save_state()
        with repeating(lambda: seen.append(len(s3.names(".equitok")) == 2)):
            while len(seen) < 20:
                folder.state["step"] = len(seen)
                folder.save_state()
        assert (all(seen), deleted) == (True, [])
    assert json.loads(s3.get(".equitok/state.json")) == folder.state


def test_an_abandoned_lease_is_waited_for_aloud_and_taken_over(s3, monkeypatch, caplog):
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 1)
    abandoned = lease.Lease(as_location(s3.uri()))
    abandoned.acquire()
    started = time.monotonic()
    with open_folder(s3.uri()) as folder:
        assert time.monotonic() - started >= 1
        assert f"lease on {s3.uri()}. Waiting" in caplog.text
        with pytest.raises(EquitokError, match="has taken over"):
            abandoned.renew()
        abandoned.release()
        folder.save_state()


def test_a_writer_that_was_taken_over_writes_nothing_more(s3, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 60)
    with open_folder(s3.uri()) as folder:
        (as_location(s3.uri(".equitok/leases")) / s3.names(".equitok/leases")[0]).unlink()
        s3.put(".equitok/leases/another", b"another 0")
        with pytest.raises(EquitokError, match="has taken over"):
            folder.save_state()
    assert s3.names() == [".equitok/leases/another"]


def test_a_state_that_the_first_release_had_not_yet_renamed_is_recovered(s3):
    s3.put(".equitok/state.json.partial", json.dumps({"format_version": 1, "owned": ["a"]}).encode())
    with open_folder(s3.uri()) as folder:
        folder.save_state()
    assert json.loads(s3.get(".equitok/state.json"))["owned"] == ["a"]
