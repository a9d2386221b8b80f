"""An output folder. It has one writer at a time, its outputs appear whole, and files of others are left alone."""

from __future__ import annotations

import filecmp
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from equitok.core.errors import EquitokError
from equitok.storage.files import exchange, files_below, naming_path, replacing
from equitok.storage.jsonfile import write_json
from equitok.storage.layout import MANIFEST as MANIFEST
from equitok.storage.layout import PRIVATE, STAGING, STATE
from equitok.storage.locations import Location, Uri, as_location
from equitok.storage.mirror import Mirror, open_mirror

FORMAT_VERSION = 1

Kind = Literal["run", "tokens", "resized", "report"]
_KINDS = {"run": "a training run", "tokens": "token shards", "resized": "a resized tokenizer", "report": "a report"}


class Folder:
    """An open output folder. A command works under `private`, and then publishes the finished files.

    `state` is stored in the folder. Its key `owned` lists the names that Equitok wrote, and so may replace or delete.
    Commands keep what they need for resuming under other keys.
    """

    def __init__(self, root: Path, mirror: Mirror | None = None) -> None:
        self.root = root
        """The local folder in which this process works: `target` itself, or its mirror if it is remote."""
        self.mirror = mirror
        self.target: Location = mirror.uri if mirror else root
        """The path or URI that the user named."""
        self.location = str(self.target)
        self.private = root / PRIVATE
        self.state: dict[str, Any] = _read_state(root, self.location)

    @property
    def is_remote(self) -> bool:
        """Whether `root` is only a mirror."""
        return self.mirror is not None

    def reserve(self, kind: Kind, names: Iterable[str] = ()) -> None:
        """Marks the folder as holding this kind of output. Raises EquitokError if that would destroy other files."""
        held = self.state.get("kind", kind)
        if held != kind and (held == "run" or "tokens" in (held, kind)):
            raise EquitokError(f"{self.location} holds {_KINDS[held]}, which would be lost. Choose another --out.")
        self.check_free(names)
        self.state["kind"] = kind

    def save_state(self) -> None:
        """Stores `state`. For a remote folder, first uploads everything else that has changed in the mirror."""
        write_json(self.root / STATE, self.state)
        if self.mirror:
            self.mirror.sync()

    def check_free(self, names: Iterable[str]) -> None:
        """Raises EquitokError if one of these names is taken by a file or folder that Equitok did not write."""
        for name in sorted(set(names) - set(self.state["owned"])):
            path = self.root / name
            if os.path.lexists(path) and not (path.is_dir() and not any(path.iterdir())):
                raise EquitokError(
                    f"{self.location}/{name} is in the way, and Equitok did not write it. "
                    "Move it, or choose another --out."
                )

    def claim(self, names: Iterable[str]) -> None:
        """Records names as owned. Call it before writing them, so that a rerun after a crash may replace them."""
        names = set(names)
        self.check_free(names)
        self.state["owned"] = sorted(names.union(self.state["owned"]))
        self.save_state()

    def publish(self, draft: Path, names: Iterable[str], *, retire: Iterable[str] = ()) -> None:
        """Copies files from `draft` into the folder, and removes the owned files that `retire` names.

        All copying comes first, so a full disk changes nothing. Each subfolder then changes in one step.
        """
        names = list(names)
        retired = set(retire).intersection(self.state["owned"]).difference(names)
        self.claim(names)
        changed = [name for name in names if self.is_remote or not _same(draft / name, self.root / name)]
        staged = emptied(self.root / STAGING)
        try:
            for name in changed:
                with replacing(staged / name) as path:
                    shutil.copyfile(draft / name, path)
            tops = {name.split("/")[0] for name in [*changed, *retired]}
            for top in sorted(tops, key=lambda top: (top == MANIFEST, top)):
                self._install(staged, top, retired)
        finally:
            shutil.rmtree(staged, ignore_errors=True)
        self.state["owned"] = sorted(set(self.state["owned"]) - retired)
        self.save_state()

    def _install(self, staged: Path, top: str, retired: set[str]) -> None:
        """Moves the staged file or subfolder `top` into place, in one step if the file system can."""
        new, old = staged / top, self.root / top
        if new.is_file() or (new.exists() and not os.path.lexists(old)):
            new.replace(old)
            return
        changed = [f"{top}/{name}" for name in files_below(new)]
        gone = [name for name in retired if name.split("/")[0] == top]
        if changed and self._swap(staged, top, {*changed, *gone}):
            return
        for name in changed:
            with replacing(self.root / name) as path:
                shutil.move(staged / name, path)
        for name in gone:
            (self.root / name).unlink(missing_ok=True)
        if old.is_dir() and not old.is_symlink() and not any(old.iterdir()):
            old.rmdir()

    def _swap(self, staged: Path, top: str, outdated: set[str]) -> bool:
        """Links the files that stay into the staged subfolder, and swaps the two. Returns False if it cannot."""
        old = self.root / top
        entries = list(old.iterdir())
        if old.is_symlink() or any(entry.is_symlink() or not entry.is_file() for entry in entries):
            return False
        try:
            for entry in entries:
                if f"{top}/{entry.name}" not in outdated:
                    os.link(entry, staged / top / entry.name)
        except OSError:
            return False
        return exchange(staged / top, old)


def emptied(folder: Path) -> Path:
    """Makes a folder under `Folder.private`, or empties it, and returns it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def _same(first: Path, second: Path) -> bool:
    filecmp.clear_cache()
    return second.is_file() and filecmp.cmp(first, second, shallow=False)


def _read_state(root: Path, location: str) -> dict[str, Any]:
    if not (root / STATE).exists():
        manifest = read_manifest(root)  # a run that was copied without its hidden folder still owns its files
        found = (
            {"kind": manifest["kind"], "owned": [MANIFEST, *filter(is_inside, manifest["files"])]} if manifest else {}
        )
        return {"format_version": FORMAT_VERSION, "owned": []} | found
    try:
        state: dict[str, Any] = json.loads((root / STATE).read_bytes())
        version, owned = state["format_version"], state["owned"]
    except (ValueError, KeyError, TypeError):
        raise EquitokError(f"{location}/{STATE} is damaged. Delete it, and the stages will be done again.") from None
    if version != FORMAT_VERSION:
        raise EquitokError(
            f"{location} has format version {version}, and this Equitok knows {FORMAT_VERSION}. Upgrade it."
        )
    return state | {"owned": list(filter(is_inside, owned))}


def read_manifest(root: Path) -> dict[str, Any]:
    """Returns the folder's manifest if Equitok wrote it, and otherwise an empty dictionary."""
    try:
        manifest: dict[str, Any] = json.loads((root / MANIFEST).read_bytes())
        ours = "equitok" in manifest["versions"] and manifest["kind"] in _KINDS and "files" in manifest
        return manifest if ours else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def is_inside(name: str) -> bool:
    """Whether a relative name from a state or a manifest leads to a file inside the folder."""
    return not {"", ".", ".."}.intersection(name.split("/"))


@contextmanager
def open_folder(location: str | os.PathLike[str], *, work: bool = True) -> Iterator[Folder]:
    """Makes the folder at a path or a URI, and keeps other writers out of it for the block.

    Without `work`, the drafts and tables of a remote folder are not downloaded.
    Raises EquitokError if another writer has the folder, or it cannot be written.
    """
    target = as_location(location)
    if isinstance(target, Uri):
        with open_mirror(target, work=work) as mirror, naming_path(mirror.root):
            yield Folder(mirror.root, mirror)
    else:
        with _locked(target) as root, naming_path(root):
            yield Folder(root)


@contextmanager
def _locked(path: Path) -> Iterator[Path]:
    """Holds a local folder's lock. The operating system releases it if this process dies."""
    root = path.absolute()
    lock = FileLock(root / PRIVATE / "lock", timeout=0)
    try:
        (root / PRIVATE).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise EquitokError(f"Another Equitok is writing to {path}. Wait for it, or choose another --out.") from None
    except OSError as error:
        raise EquitokError(f"Cannot write to {path}: {error.strerror}. Choose another --out.") from None
    try:
        for partial in (root / PRIVATE).rglob(".*.partial"):
            partial.unlink()
        yield root
    finally:
        lock.release()
