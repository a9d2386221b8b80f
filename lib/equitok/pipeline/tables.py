"""Where a run keeps its tables, and how to read and delete them without Spark."""

import os
import re

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.merges import grammar
from equitok.pipeline.clauses import remove_clauses
from equitok.storage import deltatable
from equitok.storage.arrowfile import read_table
from equitok.storage.copies import local_copy
from equitok.storage.deltalog import LOG
from equitok.storage.files import remove, remove_files, sizes_below
from equitok.storage.folder import Folder, open_folder
from equitok.storage.layout import ARROW_TABLES, DELTA_TABLES, FORKS, PRIVATE, SHARED_INPUT, STAGING
from equitok.storage.locations import Location, as_location

DRAFT = f"{PRIVATE}/draft"
SCRATCH = f"{PRIVATE}/scratch"

EXCERPT_FILE, EDGE_FILE = "work/excerpt.arrow", "work/edge.arrow"
_FILE_WITH_DOCUMENTS = re.compile(rf"{EXCERPT_FILE}|{EDGE_FILE}|training/{grammar.TEXT}|work/lexicon_.*\.arrow")

_KEPT = "rejected"


def may_be_freed(name: str) -> bool:
    """Whether `free` may delete this file of a stage, because documents can be read back from it."""
    return bool(_FILE_WITH_DOCUMENTS.fullmatch(name)) or name.startswith("morfessor/morfessor_")


def read(run: str | os.PathLike[str], name: str) -> pa.Table:
    """Returns the live rows of a table of the run at a path or a URI. Raises EquitokError if it has no such table."""
    folder = as_location(run)
    if (file := folder / ARROW_TABLES / f"{name}.arrow").exists():
        return read_table(local_copy(file))
    if (folder / DELTA_TABLES / name / LOG).is_dir():
        return deltatable.read_table(folder / DELTA_TABLES / name)
    raise EquitokError(f"{folder} has no table {name!r}. Run its training command again to make it.")


def drop(folder: Folder, name: str) -> None:
    """Deletes one of the run's tables, with all its versions."""
    (folder.root / ARROW_TABLES / f"{name}.arrow").unlink(missing_ok=True)
    if f"{DELTA_TABLES}/{name}" in folder.state["owned"]:
        _drop(folder.target / DELTA_TABLES / name)


def free(run: str | os.PathLike[str]) -> int:
    """Deletes all that the run holds of the corpus, except the rejected records, and returns the bytes freed."""
    with open_folder(run, work=False) as folder:
        owned = set(folder.state["owned"])
        freed = _free_files(folder.target, owned) + remove_clauses(folder.target, owned)
        freed += remove_clauses(folder.target / DRAFT, sizes_below(folder.target / DRAFT))
        for name in owned:
            if name == f"{DELTA_TABLES}/{_KEPT}":
                # An earlier version can hold records that a later command accepted as documents.
                freed += deltatable.vacuum(folder.target / name) if (folder.target / name / LOG).is_dir() else 0
            elif name.startswith(f"{DELTA_TABLES}/"):
                freed += _drop(folder.target / name)
        return freed


def _free_files(run: Location, owned: set[str]) -> int:
    """Deletes the Arrow tables, the files with documents, and whatever a killed command left. Returns their size."""
    whole_folders = tuple(f"{name}/" for name in (ARROW_TABLES, FORKS, SCRATCH, STAGING, SHARED_INPUT))

    def has_documents(path: str) -> bool:
        is_ours = path in owned or path.startswith(f"{DRAFT}/")
        return is_ours and bool(_FILE_WITH_DOCUMENTS.fullmatch(path.removeprefix(f"{DRAFT}/")))

    sizes = {
        path: size
        for top in (PRIVATE, FORKS, "training")
        for name, size in sizes_below(run / top).items()
        if has_documents(path := f"{top}/{name}") or path.startswith(whole_folders)
    }
    sizes.pop(f"{ARROW_TABLES}/{_KEPT}.arrow", None)
    remove_files(run, sizes)
    remove(run / FORKS)
    return sum(sizes.values())


def _drop(table: Location) -> int:
    """Deletes a Delta table, and returns its size. The log goes first, so that a crash leaves no half table."""
    sizes = sizes_below(table)
    data = [name for name in sizes if deltatable.DATA_FILE.fullmatch(name)]
    ours = [*data, *(name for name in sizes if name.startswith(f"{LOG}/"))]
    remove(table / LOG)
    remove_files(table, data)
    if len(ours) == len(sizes) and not os.path.islink(table):  # noqa: PTH114 (it may be a URI)
        remove(table)
    return sum(sizes[name] for name in ours)
