"""Where a run keeps its tables, and reading and freeing them without Spark."""

import os
import re

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.storage.arrowfile import read_table
from equitok.storage.copies import local_copy
from equitok.storage.deltalog import LOG
from equitok.storage.files import remove, remove_files, sizes_below
from equitok.storage.folder import open_folder
from equitok.storage.layout import PRIVATE
from equitok.storage.locations import Location, as_location, delta_arguments

ARROW_TABLES = f"{PRIVATE}/tables"
DELTA_TABLES = "tables"
FORKS = f"{DELTA_TABLES}/{PRIVATE}"
"""Where Spark's tasks write while a command runs: on the tables' file system, so that a rename puts a file in one."""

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


def free(run: str | os.PathLike[str]) -> int:
    """Deletes the run's tables, all but the rejected records, and returns the bytes freed."""
    with open_folder(run, work=False) as folder:
        sizes = sizes_below(folder.target / ARROW_TABLES)
        names = [name for name in sizes if name.endswith(".arrow") and name != f"{_KEPT}.arrow"]
        remove_files(folder.target / ARROW_TABLES, names)
        tables = [name for name in folder.state["owned"] if name.startswith(f"{DELTA_TABLES}/")]
        freed = [_drop(folder.target / name) for name in tables if name != f"{DELTA_TABLES}/{_KEPT}"]
        freed += sizes_below(folder.target / FORKS).values()
        remove(folder.target / FORKS)
        return sum(sizes[name] for name in names) + sum(freed)


def _drop(table: Location) -> int:
    """The log goes first, so that what a crash leaves is no table."""
    sizes = sizes_below(table)
    data = [name for name in sizes if _DELTA_FILE.fullmatch(name)]
    ours = [*data, *(name for name in sizes if name.startswith(f"{LOG}/"))]
    remove(table / LOG)
    remove_files(table, data)
    if len(ours) == len(sizes) and not os.path.islink(table):  # noqa: PTH114 (it may be a URI)
        remove(table)
    return sum(sizes[name] for name in ours)
