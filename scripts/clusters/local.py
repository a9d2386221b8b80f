"""Sessions that Equitok starts by itself, with no spark-submit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clusters.checks import Cluster
from clusters.installs import Install
from clusters.processes import HOST
from clusters.stores import ONLY_GIVEN_KEYS, LocalStore, s3_store


@contextmanager
def one_jvm(install: Install, work: Path) -> Iterator[Cluster]:
    """Local mode and local files, with no settings at all."""
    yield Cluster(LocalStore(work / "store"), [install.python], install.variables(), has_executors=False)


@contextmanager
def on_s3(install: Install, work: Path) -> Iterator[Cluster]:
    """Two executors, and s3:// URIs with a setting that only Hadoop can apply, so Equitok must add its connector."""
    (work / "conf").mkdir()
    settings = ONLY_GIVEN_KEYS | {"spark.driver.host": HOST, "spark.hadoop.fs.s3a.acl.default": "Private"}
    (work / "conf" / "spark-defaults.conf").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
    with s3_store(work, "s3") as store:
        environment = install.variables(SPARK_CONF_DIR=work / "conf", **store.prefix.server.environment)
        yield Cluster(store, [install.python], environment, master="local-cluster[2,1,1024]")
