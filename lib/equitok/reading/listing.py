"""Finds the files that a path, URI, folder or glob stands for. A folder gives the same files wherever it is."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from stat import S_ISDIR, S_ISREG

from equitok.core.errors import EquitokError, MissingFileError
from equitok.core.progress import log
from equitok.storage.deltalog import LOG
from equitok.storage.deltatable import LiveRows
from equitok.storage.drivers import Entry
from equitok.storage.globs import Pattern, descend, split_glob
from equitok.storage.locations import Location, Uri, as_location
from equitok.storage.overlap import real_name
from equitok.storage.streams import naming_failures

# What Spark, editors and dataset hubs leave beside the data.
_NOT_DATA = re.compile(
    r"\..*|.*(~|\.(crc|md5|sha\d+|lock|tmp|_COPYING_))|(readme|licen[cs]e)(\.(md|markdown|txt|rst|adoc|html?|pdf))?"
    r"|dataset_(infos?|dict)\.json|state\.json|thumbs\.db|desktop\.ini|__pycache__|__MACOSX"
    r"|_(SUCCESS|temporary|delta_log|(common_|spark_)?metadata|(committed|started)_\d+)",
    re.IGNORECASE | re.DOTALL,
)
# Nearly every folder that Spark wrote has these, and they hold no text.
_SPARK_MARKERS = re.compile(r"_SUCCESS|\..*\.crc", re.DOTALL)
_TABLE_FILE = re.compile(rf".*(\.parquet(\.crc)?|/deletion_vector_[^/]*|/{LOG}/.*)", re.DOTALL)


@dataclass(frozen=True)
class File:
    """A file to read: its path or URI, its size in bytes, and the time of its last change."""

    path: str
    size: int
    modified: int
    name: str = field(default="", repr=False)
    """The path relative to the folder that the user named, which stays the same when the corpus is moved."""
    part: range | None = field(default=None, repr=False)
    """The bytes to read, if not all."""
    rows: LiveRows | None = field(default=None, repr=False)
    """For a file of a Delta table, what the table's log says about its rows."""

    @property
    def size_read(self) -> int:
        return self.size if self.part is None else len(self.part)


def warn_of_skipped(files: list[str]) -> None:
    """Logs the files that were passed over, except for Spark's own markers."""
    if files := [file for file in files if not _SPARK_MARKERS.fullmatch(PurePosixPath(file).name)]:
        more = f" and {len(files) - 5:,} more" * (len(files) > 5)
        log.warning("Skipped as not data: %s%s", ", ".join(files[:5]), more)


def list_files(
    location: str | os.PathLike[str], is_code: Callable[[str], bool] = lambda _: False
) -> tuple[list[File], list[str]]:
    """Returns the files to read, in order, and the paths of those passed over. Raises EquitokError if there are none.

    A name that starts with `_` hides a file or folder, except for the files that `is_code` takes for source code.
    """
    given = as_location(location)
    with naming_failures(str(given)):
        # A path that exists is never taken for a glob.
        entry = _entry(given)
        root, patterns = (given, None) if entry else split_glob(given)
        walk = _Walk(root, is_code)
        if entry and not entry.is_dir:
            walk.take(given, entry, given.name)
        elif entry or root != given:
            walk.visit(root, "", patterns)
    files, skipped = sorted(walk.files.values(), key=lambda file: file.path), sorted(set(walk.skipped))
    if not (entry or files or skipped):
        raise MissingFileError(f"No such file or folder: {given}. Check the path.")
    if not files:
        passed = f" Skipped: {', '.join(skipped[:5])}. Name a file outright to read it." if skipped else ""
        raise EquitokError(f"No files to read in {given}.{passed}")
    if table := walk.table_above(files):
        raise EquitokError(
            f"{given} takes in files of the Delta table {table}, which may hold removed rows. "
            "Name the table itself, or one of its partition folders."
        )
    return files, skipped


def is_table(folder: str) -> bool:
    """Whether a folder has a Delta log."""
    try:
        return (as_location(folder) / LOG).is_dir()
    except OSError:  # the right to read a file need not reach the folders above it
        return False


def _entry(location: Location) -> Entry | None:
    if isinstance(location, Uri):
        return location.entry()
    if not os.path.lexists(location):
        return None
    status = location.stat()
    return Entry(location.name, S_ISDIR(status.st_mode), status.st_size, status.st_mtime_ns)


class _Walk:
    """Collects the files below `root`. A remote folder is listed once, recursively, and then walked in memory."""

    def __init__(self, root: Location, is_code: Callable[[str], bool]) -> None:
        self.files: dict[str, File] = {}
        """By real name, so that a file that links lead to twice is read once."""
        self.skipped: list[str] = []
        self._root, self._is_code = root, is_code
        self._visited: set[tuple[str, str]] = set()
        self._tree: dict[str, dict[str, Entry]] | None = None

    def take(self, location: Location, entry: Entry, name: str) -> None:
        self.files.setdefault(real_name(location), File(str(location), entry.size, entry.modified_ns, name))

    def visit(self, folder: Location, prefix: str, patterns: list[Pattern] | None, *, is_private: bool = False) -> None:
        """Takes what matches the patterns, or with None all data. `is_private` is set below a name such as `_old`."""
        if (state := (real_name(folder), repr(patterns))) in self._visited:  # links may form a circle
            return
        self._visited.add(state)
        children = self._children(folder, prefix)
        caches = _dataset_caches(folder, children)
        for name, entry in sorted(children.items()):
            child, left = folder / name, None if patterns is None else descend(patterns, name)
            if left is not None and () not in left:
                if left and entry and entry.is_dir:
                    self.visit(child, f"{prefix}{name}/", left)
                continue
            # What a glob spells out to its end is wanted, whatever its name. A final * is as if the folder were named.
            is_named = any(not pattern[-1].endswith("*") for pattern in patterns or ())
            private = is_private or (name.startswith("_") and not is_named)
            if entry is None or name in caches or (_NOT_DATA.fullmatch(name) and not is_named):
                self.skipped.append(str(child))
            elif entry.is_dir:
                self.visit(child, f"{prefix}{name}/", None, is_private=private)
            elif private and not self._is_code(name):
                self.skipped.append(str(child))
            else:
                self.take(child, entry, prefix + name)

    def _children(self, folder: Location, prefix: str) -> dict[str, Entry | None]:
        """Returns a folder's entries by name. A broken link, a socket or the like has None."""
        if isinstance(folder, Uri):
            return dict(self._remote_tree().get(prefix, {}))
        children: dict[str, Entry | None] = {}
        with naming_failures(str(folder)):
            for child in folder.iterdir() if folder.is_dir() else ():
                children[child.name] = None
                with suppress(OSError):
                    if S_ISDIR((status := child.stat()).st_mode) or S_ISREG(status.st_mode):
                        is_dir = S_ISDIR(status.st_mode)
                        children[child.name] = Entry(child.name, is_dir, status.st_size, status.st_mtime_ns)
        return children

    def _remote_tree(self) -> dict[str, dict[str, Entry]]:
        """Returns each folder's entries, by the folder's relative name with a final slash."""
        if self._tree is None:
            assert isinstance(self._root, Uri)
            self._tree = defaultdict(dict)
            for entry in self._root.entries(recursive=True):
                prefix, (*folders, name) = "", entry.name.split("/")
                for folder in folders:
                    self._tree[prefix][folder] = Entry(folder, True, 0, 0)
                    prefix += f"{folder}/"
                self._tree[prefix][name] = entry
        return self._tree

    def table_above(self, files: list[File]) -> str | None:
        """Returns a Delta table that one of the files belongs to, if there is one."""
        paths = self.files if isinstance(self._root, Path) else [file.path for file in files]
        parents = {path.rpartition("/")[0] for path in paths if _TABLE_FILE.fullmatch(path)}
        above = {parent[: end.start()] for parent in parents for end in re.finditer(r"(?<=[^/:])(/|$)", parent)}
        for folder in sorted(above):
            if self._tree is not None and f"{folder}/".startswith(root := f"{self._root}/"):
                if LOG in self._tree.get(f"{folder}/".removeprefix(root), {}):
                    return folder
            elif is_table(folder):
                return folder
        return None


def _dataset_caches(folder: Location, children: dict[str, Entry | None]) -> set[str]:
    """Returns the Arrow files and subfolders that repeat the rows of a folder saved by the `datasets` package.

    Mapping or filtering a saved dataset leaves its results in the folder, and saving again leaves the earlier splits.
    state.json lists the dataset's own files, and dataset_dict.json its splits.
    """
    if "dataset_dict.json" in children:
        with suppress(ValueError, KeyError, TypeError):
            splits = json.loads((folder / "dataset_dict.json").read_bytes())["splits"]
            return {name for name, entry in children.items() if entry and entry.is_dir and name not in splits}
    arrow = {name for name in children if name.endswith(".arrow")}
    is_one_set = all(re.fullmatch(rf"data-\d+-of-{len(arrow):05}\.arrow", name) for name in arrow)  # saves a request
    if not is_one_set and "state.json" in children:
        with suppress(ValueError, KeyError, TypeError):
            return arrow - {
                file["filename"] for file in json.loads((folder / "state.json").read_bytes())["_data_files"]
            }
    return {name for name in arrow if name.startswith("cache-") and "dataset_info.json" in children}
