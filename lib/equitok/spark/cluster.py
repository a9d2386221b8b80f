"""A Spark session as the `Cluster` that the lower layers know."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession

from equitok.core.errors import EquitokError
from equitok.reading import Source
from equitok.settings import Settings
from equitok.spark import fetching
from equitok.spark.backend import SparkBackend
from equitok.spark.failures import explained
from equitok.spark.listing import SparkDriver
from equitok.storage.deltatable import read_table
from equitok.storage.files import remove
from equitok.storage.folder import Folder, open_folder
from equitok.storage.layout import DELTA_TABLES
from equitok.storage.locations import Location
from equitok.storage.routes import falling_back_on


@dataclass(frozen=True)
class SparkCluster:
    """The `Cluster` that runs on `session`."""

    session: SparkSession

    def backend(self, folder: Folder, settings: Settings) -> SparkBackend:
        return SparkBackend(self.session, folder, settings)

    def fingerprint(self, source: Source) -> dict[str, Any]:
        return fetching.frame_fingerprint(source)


@contextmanager
def on_session(session: SparkSession) -> Iterator[SparkCluster]:
    """Gives the session as a cluster. Inside the block, Spark's failures become EquitokError."""
    with explained(), falling_back_on(partial(SparkDriver, session)):
        yield SparkCluster(session)


def check_output(session: SparkSession, parent: Location) -> str:
    """Has executors write a table in a new folder below `parent`, as a run does. Removes it, and says who wrote it.

    Raises EquitokError if the table cannot be written, or does not come back whole.
    """
    trial, numbers = parent / f"equitok-doctor-{secrets.token_hex(8)}", list(range(8))
    try:
        with on_session(session) as cluster, open_folder(trial) as folder:
            backend = cluster.backend(folder, Settings.model_validate({}))
            backend.save("trial", backend.scatter(pa.table({"number": numbers}), len(numbers)))
            if sorted(read_table(trial / DELTA_TABLES / "trial")["number"].to_pylist()) != numbers:
                raise EquitokError(f"A table written to {parent} came back changed.")
            writer = "the executors themselves" if backend.reaches(trial) else "Spark's Hadoop, the slower route"
            return f"a table was written by {writer}, and read back"
    finally:
        remove(trial)
