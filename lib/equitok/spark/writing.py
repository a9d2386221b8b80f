"""Runs steps that write files. Where only Hadoop reaches the folder, one Spark writer carries their files out.

A Python worker has no JVM, and Spark has no writer of plain bytes. Its text writer, though, copies each row's bytes
unchanged and adds a separator of our choice. So a file is cut wherever its own last byte occurs, and written with that
byte as the separator. One write has one separator, so the pieces first go to a Parquet table, grouped by that byte.
The groups are then written side by side. There are two or three, or at most 256 for shards that end with no EOS.
"""

import json
import mmap
import re
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from equitok.core.errors import MissingFileError
from equitok.storage.drivers import TRANSFERS
from equitok.storage.files import files_below, naming_path
from equitok.storage.layout import PRIVATE
from equitok.storage.locations import Location, Uri, spark_name
from equitok.text.batches import Batches

Step = Callable[[Location], Any]
"""Writes files below the folder that it is given, and returns JSON."""
Steps = Callable[[Batches], Iterator[Step]]
"""Takes a partition's batches, and returns what there is to do for them."""

RESULTS = pa.schema({"result": pa.large_string()})
PIECES = pa.schema(
    {"last": pa.int32(), "folder": pa.string(), "file": pa.string(), "start": pa.int64(), "content": pa.binary()}
)

_PIECE_BYTES = 1 << 16
_WRITES_AT_ONCE = 32
_RESULT = -1
"""In PIECES, the `last` of a row that holds a step's result."""


def numbered(number: int, step: Step, folder: Location) -> tuple[int, Any]:
    """Runs a step, and returns its result with a number, since results reach the driver in any order."""
    return number, step(folder)


def run_in_place(steps: Steps, folder: Location, batches: Batches) -> Batches:
    """A task that runs the steps on the folder itself, and gives RESULTS."""
    if isinstance(folder, Path) and not folder.is_dir():
        raise MissingFileError(
            f"An executor cannot see {folder}. Choose an --out that every machine has mounted, or a URI such as s3://."
        )
    for step in steps(batches):
        yield pa.record_batch([[json.dumps(step(folder))]], schema=RESULTS)


def run_into_pieces(steps: Steps, batches: Batches) -> Batches:
    """A task that runs each step on a temporary folder, and gives its files and its result as PIECES."""
    for step in steps(batches):
        with TemporaryDirectory(prefix="equitok-") as folder, naming_path(folder):
            result = json.dumps(step(Path(folder))).encode()
            for name in files_below(Path(folder)):
                yield from _pieces(name, Path(folder, name))
        yield pa.record_batch([[_RESULT], [""], [""], [0], [result]], schema=PIECES)


def _pieces(name: str, path: Path) -> Batches:
    """Cuts a file, which is not empty, into pieces. Each lacks the separator that follows it."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        folder, _, base = name.rpartition("/")
        start, last = 0, content[-1:]
        labels = [[last[0]], [_encoded(folder)], [_encoded(base)]]
        while start < len(content):
            end = content.find(last, min(start + _PIECE_BYTES, len(content) - 1))
            yield pa.record_batch([*labels, [start], [content[start:end]]], schema=PIECES)
            start = end + 1


def _encoded(name: str) -> str:
    """Returns a value that Spark puts into a folder's name unchanged, even if `name` is empty."""
    return f"x{name.encode().hex()}"


def write_pieces(frame: DataFrame, folder: Uri) -> list[Any]:
    """Writes the files whose PIECES the frame holds, by their names below `folder`, and returns the steps' results."""
    work, results = folder / PRIVATE / f"pieces-{secrets.token_hex(4)}", list[Any]()

    def write(group: str) -> None:
        rows = frame.sparkSession.read.schema(frame.drop("last").schema).parquet(spark_name(work / "all" / group))
        if (last := int(group.removeprefix("last="))) == _RESULT:
            results.extend(json.loads(bytes(content)) for (content,) in rows.select("content").collect())
            return
        ordered = rows.repartition("folder", "file").sortWithinPartitions("folder", "file", "start")
        writer = ordered.select("folder", "file", sql.col("content").cast("string")).write
        writer.options(compression="none", maxRecordsPerFile=0, lineSep=chr(last), encoding="ISO-8859-1")
        writer.partitionBy("folder", "file").text(spark_name(work / "files" / group))

    try:
        frame.write.partitionBy("last").parquet(spark_name(work / "all"), compression="none")
        with ThreadPoolExecutor(_WRITES_AT_ONCE) as pool:
            list(pool.map(write, [entry.name for entry in (work / "all").entries() if entry.name.startswith("last=")]))
        _move_into_place(work / "files", folder)
    finally:
        work.remove_tree()
    return results


def _move_into_place(written: Uri, folder: Uri) -> None:
    """Spark names its files itself, so the driver renames them."""
    moves = {}
    for entry in written.entries(recursive=True):
        if found := re.fullmatch(r"last=\d+/folder=x(\w*)/file=x(\w+)/part-.*", entry.name):
            parent, name = (bytes.fromhex(part).decode() for part in found.groups())
            moves[written / entry.name] = folder / parent / name
    with ThreadPoolExecutor(TRANSFERS) as pool:
        list(pool.map(Uri.replace, moves, moves.values()))
