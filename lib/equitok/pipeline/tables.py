"""Where a run keeps its tables, and how to read and delete them without Spark."""

import os
import re

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.merges import grammar
from equitok.storage.arrowfile import read_table
from equitok.storage.copies import local_copy
from equitok.storage.deltalog import LOG
from equitok.storage.files import remove, remove_files, sizes_below
from equitok.storage.folder import Folder, open_folder
from equitok.storage.layout import PRIVATE, SHARED_INPUT, STAGING
from equitok.storage.locations import Location, as_location, delta_arguments

ARROW_TABLES = f"{PRIVATE}/tables"
DELTA_TABLES = "tables"
FORKS = f"{DELTA_TABLES}/{PRIVATE}"
"""Where Spark's tasks write while a command runs: on the tables' file system, so that a rename puts a file in one."""

DRAFT = f"{PRIVATE}/draft"
SCRATCH = f"{PRIVATE}/scratch"

EXCERPT_FILE, EDGE_FILE = "work/excerpt.arrow", "work/edge.arrow"
FILES_WITH_DOCUMENTS = {EXCERPT_FILE, EDGE_FILE, f"training/{grammar.TEXT}"}
"""The stages' files from which documents can be read back. `free` deletes them along with the tables."""

_KEPT = "rejected"
# Column mapping puts files into folders of two random characters.
_DELTA_FILE = re.compile(r"(\w\w/)?\.?(part-.*\.parquet|deletion_vector_.*\.bin)(\.crc)?")


def read(run: str | os.PathLike[str], name: str) -> pa.Table:
    """Returns the live rows of a table of the run at a path or a URI. Raises EquitokError if it has no such table."""
    folder = as_location(run)
    if (file := folder / ARROW_TABLES / f"{name}.arrow").exists():
        return read_table(local_copy(file))
    if (folder / DELTA_TABLES / name / LOG).is_dir():
        from deltalake import DeltaTable

        table = DeltaTable(**delta_arguments(folder / DELTA_TABLES / name))
        schema = pa.schema(table.schema().to_arrow())  # without the string views that older PyArrow lacks
        return pa.Table.from_batches([pa.record_batch(batch, schema=schema) for batch in table.scan()], schema)
    raise EquitokError(f"{folder} has no table {name!r}. Run its training command again to make it.")


def drop(folder: Folder, name: str) -> None:
    """Deletes one of the run's tables, with all its versions."""
    (folder.root / ARROW_TABLES / f"{name}.arrow").unlink(missing_ok=True)
    if f"{DELTA_TABLES}/{name}" in folder.state["owned"]:
        _drop(folder.target / DELTA_TABLES / name)


def free(run: str | os.PathLike[str]) -> int:
    """Deletes all that the run holds of the corpus, except the rejected records, and returns the bytes freed."""
    with open_folder(run, work=False) as folder:
        target, owned = folder.target, folder.state["owned"]
        files = [f"{DRAFT}/{name}" for name in FILES_WITH_DOCUMENTS]
        files += [f"{ARROW_TABLES}/{name}" for name in sizes_below(target / ARROW_TABLES) if name != f"{_KEPT}.arrow"]
        sizes = {
            f"{top}/{name}": size for top in (PRIVATE, "training") for name, size in sizes_below(target / top).items()
        }
        files = [name for name in [*files, *FILES_WITH_DOCUMENTS.intersection(owned)] if name in sizes]
        remove_files(target, files)
        freed = sum(sizes[name] for name in files)
        for name in (FORKS, SCRATCH, STAGING, SHARED_INPUT):  # what a killed command left
            freed += sum(sizes_below(target / name).values())
            remove(target / name)
        tables = [name for name in owned if name.startswith(f"{DELTA_TABLES}/") and name != f"{DELTA_TABLES}/{_KEPT}"]
        return freed + sum(_drop(target / name) for name in tables)


def _drop(table: Location) -> int:
    """Deletes a Delta table, and returns its size. The log goes first, so that a crash leaves no half table."""
    sizes = sizes_below(table)
    data = [name for name in sizes if _DELTA_FILE.fullmatch(name)]
    ours = [*data, *(name for name in sizes if name.startswith(f"{LOG}/"))]
    remove(table / LOG)
    remove_files(table, data)
    if len(ours) == len(sizes) and not os.path.islink(table):  # noqa: PTH114 (it may be a URI)
        remove(table)
    return sum(sizes[name] for name in ours)
