"""Opens a Spark session: on a JVM of its own, under spark-submit, or over Spark Connect."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from urllib.parse import urlsplit

import pyspark
from pyspark.sql import SparkSession

from equitok.core.errors import EquitokError
from equitok.spark.launch.connect import CONNECT_MODE, connect_session
from equitok.spark.launch.jvm import jvm_session
from equitok.spark.launch.versions import check_packages, release_of
from equitok.storage.s3 import S3_SCHEMES

_MASTER = r"local(\[(\*|[1-9]\d*)(\s*,\s*\d+)?\])?|local-cluster\[.+\]|yarn|(spark|k8s|sc)://.+"


@contextmanager
def open_session(
    master: str | None = None, locations: Iterable[str | os.PathLike[str]] = (), *, only_needed: bool = False
) -> Iterator[SparkSession]:
    """Gives a Spark session, and stops it afterwards.

    `master` is local[N], spark://HOST:PORT, yarn, k8s://URL or sc://HOST. With none, Spark runs where spark-submit or
    its own settings say, or else in local mode. A session that is already running is used as it is, and left running.
    A new session gets Delta Lake, and Hadoop's S3 connector if one of the `locations` that Spark is to open is on S3.
    With `only_needed`, it gets only the JARs that Equitok itself needs, which is usually none.
    Raises EquitokError if Spark does not start, or is of a version that Equitok does not run on.

        with open_session("local[4]") as spark:
            tokenizer = equitok.spark.train(spark, {"en": "data/en.txt"}, vocab_size=8000)
    """
    release_of(pyspark.__version__)
    check_packages()
    uris = [urlsplit(os.fspath(location)) for location in locations if "://" in os.fspath(location)]
    with _session(master, {uri.netloc for uri in uris if uri.scheme in S3_SCHEMES}, only_needed=only_needed) as session:
        require_support(session)
        yield session


def require_support(session: SparkSession) -> None:
    """Raises EquitokError if the session is of a Spark that Equitok, or the installed pyarrow, does not run on."""
    release_of(session.version)
    check_packages()


def _session(
    master: str | None, buckets: Collection[str], *, only_needed: bool
) -> AbstractContextManager[SparkSession]:
    if master is None and CONNECT_MODE in os.environ and (active := SparkSession.getActiveSession()):
        return nullcontext(active)
    master = master or os.environ.get("SPARK_REMOTE")
    if master and not re.fullmatch(_MASTER, master):
        raise EquitokError(
            f"--master {master} is not a Spark master. Use local[N], spark://HOST:PORT, yarn, k8s://URL or sc://HOST."
        )
    if master and master.startswith("sc://"):
        return connect_session(master)
    if pyspark.SparkContext._active_spark_context is not None:
        return nullcontext(SparkSession.builder.getOrCreate())
    return jvm_session(master, buckets, only_needed=only_needed)
