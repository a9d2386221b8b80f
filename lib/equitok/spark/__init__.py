"""Runs stages on Spark. Nothing outside this package imports pyspark.

A *task* is a function from Arrow batches to Arrow batches. A *feed* is a DataFrame with the task that turns its rows
into batches. Usually each row only tells a worker which splits to open. A *step* is a function that writes files into a
folder and returns JSON. To *fork* a dataset is to run one task over it, and store each kind of batch that it gives.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pyspark
from pyspark.sql import DataFrame, SparkSession

from equitok.spark.launch.versions import release_of

if TYPE_CHECKING:
    from equitok.runtime import Tokenizer

__all__ = ["train"]

# Before 3.4, PySpark lacks modules that this package imports, so the check of a session would come too late.
if pyspark.__version__.startswith(("2.", "3.0.", "3.1.", "3.2.", "3.3.")):
    release_of(pyspark.__version__)


def __getattr__(name: str) -> Any:
    if name in ("functions", "session"):  # loaded on first use, since every Python worker imports this package
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def train(
    spark: SparkSession,
    corpora: Mapping[str, DataFrame | str | os.PathLike[str]] | DataFrame,
    recipe: str | os.PathLike[str] = "balanced",
    out: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Tokenizer:
    """Trains on DataFrames or paths by language, or on one DataFrame with a language column.

    `recipe`, `out` and `settings` are those of `equitok.train`. On a cluster, `out` must be a place that the executors
    can write to. The session stays open, and none of its settings is changed. Returns the tokenizer. Raises
    EquitokError for bad input, or if the session is not of Spark 3.5 to 4.2.

        tokenizer = equitok.spark.train(spark, {"ar": arabic, "en": english}, out="s3a://bucket/run", vocab_size=32000)
    """
    from equitok.pipeline.training import train_with
    from equitok.spark.cluster import on_session
    from equitok.spark.session import require_support

    require_support(spark)
    by_language: Mapping[Any, Any] = corpora if isinstance(corpora, Mapping) else {None: corpora}
    return train_with(by_language, recipe, out, settings, lambda: on_session(spark))
