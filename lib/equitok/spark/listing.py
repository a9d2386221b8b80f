"""Lists and fetches files through the DataFrame API, for a Spark Connect client that cannot reach them itself."""

import errno
import io
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from pyspark.sql import DataFrame, SparkSession

from equitok.spark.failures import SPARK_ERRORS, explain, has_condition
from equitok.storage.deltalog import LOG
from equitok.storage.drivers import Driver, Entry
from equitok.storage.locations import as_location


def literal(path: str) -> str:
    """Returns the Hadoop glob that matches just this path."""
    return re.sub(r"([\\*?\[\]{},])", r"\\\1", path)


def binary_files(session: SparkSession, globs: list[str]) -> DataFrame:
    """Returns the `path`, `length` and `content` of the files that the globs match, or that lie below a match."""
    return session.read.format("binaryFile").option("recursiveFileLookup", True).load(globs)


class SparkDriver(Driver):
    """A read-only `Driver` that runs a Spark job for each request."""

    shows_all = False

    def __init__(self, session: SparkSession, scheme: str, authority: str) -> None:
        self._session, self._root = session, f"{scheme}://{authority}/"

    def _collect(self, globs: list[str], *columns: str) -> list[Any] | None:
        """Returns the whole path and these columns of each matching file, or None if a glob matches nothing."""
        try:
            files = binary_files(self._session, [self._root + glob for glob in globs])
            rows = files.selectExpr("path", *columns).collect()
        except SPARK_ERRORS as error:
            if has_condition(error, "PATH_NOT_FOUND"):
                return None
            raise OSError(errno.EIO, explain(str(error))) from error
        # Spark may spell the scheme and the authority otherwise than the user did.
        return [(getattr(as_location(uri), "path", ""), *values) for uri, *values in rows]

    def _matches(self, glob: str) -> list[Entry] | None:
        rows = self._collect([glob], "length", "unix_millis(modificationTime)")
        return rows and [Entry(path, False, size, time * 10**6) for path, size, time in rows]

    def stat(self, path: str) -> Entry | None:
        if (files := self._matches(literal(path))) is None:
            return None
        return next((file for file in files if file.name == path), Entry(path, True, 0, 0))

    def entries(self, path: str, *, recursive: bool) -> Iterator[Entry]:
        prefix, files = f"{path}/".lstrip("/"), self._matches(literal(path)) or []
        # Spark's listings hide the logs of Delta tables, so those are asked for by name, at every depth.
        if depths := range(max((file.name.removeprefix(prefix).count("/") + 1 for file in files), default=0)):
            files += self._matches(f"{literal(prefix)}{{{','.join('*/' * depth + LOG for depth in depths)}}}/*") or []
        found = [file._replace(name=file.name.removeprefix(prefix)) for file in files]
        folders = {Entry(file.name.partition("/")[0], True, 0, 0) for file in found if "/" in file.name}
        return iter(found if recursive else [*folders, *(file for file in found if "/" not in file.name)])

    def open(self, path: str, size: int | None) -> IO[bytes]:
        return io.BytesIO(self.contents([path])[0])

    def contents(self, paths: Sequence[str]) -> list[bytes]:
        rows = self._collect([literal(path) for path in paths], "content") if paths else []
        if rows is None:
            raise FileNotFoundError
        found = dict(rows)  # Spark gives no row for an empty file
        return [bytes(found.get(path, b"")) for path in paths]
