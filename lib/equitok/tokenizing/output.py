"""The output folder: which units are done, which files are ours, and the commit that ends a job.

Tasks write shards at their final place, so the folder may also hold shards of attempts that failed or lost a race.
Only the manifest, the blends and the table's log say which shards count. The commit deletes the others.
"""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar, cast

from equitok.backend.dataset import Backend
from equitok.storage.deltalog import LOG
from equitok.storage.files import remove, remove_files, sizes_below, write_file
from equitok.storage.folder import Folder, is_inside
from equitok.storage.jsonfile import read_object, write_json
from equitok.storage.layout import MANIFEST, STAGING
from equitok.storage.locations import Location
from equitok.tokenizing import blends, table
from equitok.tokenizing.receipts import Receipt, Receipts, files_of
from equitok.tokenizing.table import FIRST_COMMIT

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_STORED_RECEIPT = re.compile(rf"{re.escape(STAGING)}/([0-9a-f]{{64}})-[0-9a-f]+\.json")
_DELETIONS_PER_TASK = 64


class Output:
    """A locked output folder. Raises EquitokError if it is a table that others wrote to.

    `backend` reads and deletes the folder's files, so that the driver makes no request for each of them.
    """

    def __init__(self, folder: Folder, backend: Backend) -> None:
        self.folder, self._backend, self._state = folder, backend, folder.state
        self.sizes = sizes_below(folder.target)
        """The size of each file that was in the folder when the job began, by name."""
        if FIRST_COMMIT in self._state["owned"]:
            self._table_files = table.live_files(folder.target)
        else:
            folder.check_free([LOG])
            self._table_files = None
        self.mark: str = self._state.setdefault("mark", secrets.token_hex(4))
        """Every file that a task writes has this in its name, which tells our files from anyone else's."""
        folder.save_state()

    def run(self, work: Callable[[_Item, Location], _Result], items: Sequence[_Item]) -> list[_Result]:
        """Returns `work(item, folder)` for each item, where the folder can be read as well as written."""
        return self._backend.run(work, items, self.folder.target) if items else []

    def is_committed(self, key: str) -> bool:
        """Whether the folder holds the whole table of the job with this key, though others may have compacted it."""
        files = self._table_files
        return self._state.get("committed") == key and files is not None and self.has(files)

    def has(self, files: Mapping[str, int]) -> bool:
        """Whether each of these files was there, with this size, when the job began."""
        return all(is_inside(name) and self.sizes.get(name) == size for name, size in files.items())

    def finished(self, keys: Iterable[str], *, check_files: bool = True) -> Receipts:
        """Returns the receipts of those units that an earlier run finished, and whose files are still whole."""
        keys, recorded = set(keys), self._state.get("receipts", {})
        done = {key: recorded[key] for key in keys & recorded.keys()}
        done = {key: receipts for key, receipts in done.items() if not check_files or self.has(files_of(receipts))}
        stored = [found for found in map(_STORED_RECEIPT.fullmatch, self.sizes) if found]
        stored = [found for found in stored if found[1] in keys and found[1] not in done]
        for found, receipt in zip(stored, self.run(_read_receipt, [found[0] for found in stored]), strict=True):
            if self.has(files_of([receipt])):
                done[found[1]] = [receipt]
        return done

    def record(self, receipts: Receipts) -> None:
        """Stores receipts in the folder's state, so that a rerun finds them."""
        self._state["receipts"] = self._state.get("receipts", {}) | receipts
        self._state.pop("committed", None)
        self.folder.save_state()

    def commit(
        self, receipts: Receipts, manifest: Mapping[str, Any], texts: Mapping[str, str], layout: table.Layout | None
    ) -> None:
        """Makes the receipts' shards the output, and deletes our other files.

        `texts` are the blend files by name, and `layout` is the Delta table's, if that is the form. The manifest is
        absent while the output changes, and is written last.
        """
        folder, state, earlier = self.folder, self._state, set(self._state["owned"])
        if state.get("committed") != manifest["key"]:
            state.pop("committed", None)
            for name in earlier.intersection([MANIFEST, blends.TRAIN, blends.VALIDATION]):
                (folder.root / name).unlink(missing_ok=True)
        state["owned"] = sorted({MANIFEST, *earlier, *manifest["files"]})
        folder.save_state()
        if layout and not self.is_committed(manifest["key"]):
            table.commit(folder.target, manifest["shards"], layout)
        elif not layout and FIRST_COMMIT in earlier:
            remove(folder.target / LOG)
        for name, text in texts.items():
            write_file(folder.root / name, text.encode(errors="surrogateescape"))
        write_json(folder.root / MANIFEST, manifest)
        state |= {"receipts": receipts, "committed": manifest["key"]}
        state.pop("units", None)  # the receipts of format version 1
        folder.save_state()
        # Earlier versions of the table still need their files, so those are left to VACUUM.
        history = {name for name in earlier if layout and re.fullmatch(r"[^/]+\.parquet", name)}
        self._delete_all_but({MANIFEST, *manifest["files"], *history})

    def _delete_all_but(self, kept: set[str]) -> None:
        folder, present, owned = self.folder, sizes_below(self.folder.target), set(self._state["owned"])
        marked = re.compile(rf"-{self.mark}[0-9a-f]{{6}}\.")
        ours = [name for name in present if name in owned or marked.search(name)]
        unwanted = [name for name in ours if name not in kept and not name.startswith(f"{STAGING}/")]
        starts = range(0, len(unwanted), _DELETIONS_PER_TASK)
        self.run(_delete, [unwanted[start : start + _DELETIONS_PER_TASK] for start in starts])
        remove(folder.target / STAGING)  # the stored receipts, which a store deletes a thousand at a time
        self._state["owned"] = sorted(kept & {FIRST_COMMIT, *present})
        folder.save_state()


def _read_receipt(name: str, folder: Location) -> Receipt:
    return cast(Receipt, read_object(folder / name))


def _delete(names: Sequence[str], folder: Location) -> None:
    remove_files(folder, names)
