"""The yardstick for Spark jobs: one pass from text to Arrow to Parquet that does no work of its own."""

import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from benchmarks.harness import Bench, Measured


def measure(bench: Bench, paths: Iterable[Path]) -> Measured:
    """The whole process, under the session settings that Equitok's own jobs get."""
    out = bench.work / "bare"
    try:
        return bench.process("-m", "benchmarks.bare", out, *paths)
    finally:
        shutil.rmtree(out, ignore_errors=True)


if __name__ == "__main__":
    from equitok.spark.session import open_session

    with open_session(None, only_needed=True) as spark:
        spark.read.text(sys.argv[2:]).mapInArrow(lambda batches: batches, "value string").write.parquet(sys.argv[1])
