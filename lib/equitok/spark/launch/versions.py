"""The versions of Spark that Equitok runs on, and the Java and Delta Lake that go with each."""

import importlib.metadata
import re
from contextlib import suppress
from dataclasses import dataclass

from equitok.core.errors import EquitokError

Version = tuple[int, ...]


@dataclass(frozen=True)
class Release:
    """A line of Spark, such as 4.0.x."""

    oldest_java: int
    newest_java: int | None
    deltas: dict[str, int]
    """Each line of Delta that is built for it, and the first of Spark's patch releases on which that line runs."""


_RELEASES = {
    (3, 5): Release(8, 17, {"3.0": 0, "3.1": 0, "3.2": 0, "3.3": 3}),
    (4, 0): Release(17, 21, {"4.0": 0, "4.1": 1, "4.2": 1, "4.3": 1, "4.4": 1}),
    (4, 1): Release(17, 21, {"4.1": 0, "4.2": 0, "4.3": 0, "4.4": 0}),
    (4, 2): Release(17, None, {"4.4": 0}),
}
_DEFAULT_DELTAS = ("4.4.1", "4.0.1", "3.3.2", "3.2.0")


def _numbers(version: str) -> Version:
    """Vendors add to a version, as in 3.5.2-amzn-1."""
    return (*map(int, re.findall(r"\d+", version)), 0, 0, 0)[:3]


def release_of(spark_version: str) -> Release:
    """Returns what is known of that version of Spark. Raises EquitokError if Equitok does not run on it."""
    major, minor, _ = _numbers(spark_version)
    if (major, minor) not in _RELEASES:
        *others, last = (f"{major}.{minor}" for major, minor in _RELEASES)
        raise EquitokError(
            f"Equitok runs on Spark {', '.join(others)} and {last}, and this is Spark {spark_version}. "
            "Use one of those, or --in-process."
        )
    return _RELEASES[major, minor]


def check_packages() -> None:
    """Raises EquitokError if the installed pyspark rejects the installed pyarrow or pandas, which pip allows."""
    from pyspark.sql.pandas import utils

    try:
        utils.require_minimum_pyarrow_version()
        utils.require_minimum_pandas_version()
    except ImportError as error:
        raise EquitokError(
            f"This version of pyspark cannot use an installed package: {str(error).rpartition('] ')[2].rstrip('.')}. "
            "Upgrade that package with pip, install an older pyspark, or use --in-process."
        ) from error


def delta_package(spark_version: str, scala_version: str | None = None) -> str:
    """Returns the Maven coordinate of Delta Lake for that Spark, such as io.delta:delta-spark_2.12:3.3.2.

    The version is that of the Python package delta-spark, if one is installed that suits this Spark.
    """
    lines, (major, minor, patch) = release_of(spark_version).deltas, _numbers(spark_version)
    candidates = list(_DEFAULT_DELTAS)
    with suppress(importlib.metadata.PackageNotFoundError):
        candidates.insert(0, importlib.metadata.version("delta-spark"))
    delta = next(version for version in candidates if lines.get(version.rpartition(".")[0], patch + 1) <= patch)
    built_for = f"_{major}.{minor}" if _numbers(delta) >= (4, 1) else ""
    return f"io.delta:delta-spark{built_for}_{scala_version or ('2.12' if major == 3 else '2.13')}:{delta}"
