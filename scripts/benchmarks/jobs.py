"""Runs an `equitok` command as its own process would, and then prints how many Spark jobs it took."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from benchmarks.harness import Bench, Measured


def measure(bench: Bench, *arguments: object) -> tuple[Measured, int]:
    """The whole process, and its Spark jobs."""
    measured = bench.process("-m", "benchmarks.jobs", *arguments)
    return measured, int(re.findall(r"Spark jobs: (\d+)", measured.output)[-1])


if __name__ == "__main__":
    from equitok.cli import main
    from equitok.spark.session import open_session

    @contextmanager
    def counting(*arguments: Any, **options: Any) -> Iterator[Any]:
        with open_session(*arguments, **options) as spark:
            yield spark
            print("Spark jobs:", max(spark.sparkContext.statusTracker().getJobIdsForGroup()) + 1)

    with patch("equitok.spark.session.open_session", counting):
        main()
