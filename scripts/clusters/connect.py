"""A Spark Connect server, with no Delta Lake."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from clusters.checks import Cluster
from clusters.installs import Install
from clusters.processes import HOST, answers, conf_flags, free_port, server
from clusters.stores import LocalStore


@contextmanager
def connect_server(install: Install, work: Path) -> Iterator[Cluster]:
    port, jars = free_port(), []
    if install.spark == "3.5":  # later ones come with the server
        jars += install.jars(f"org.apache.spark:spark-connect_{install.scala}:{install.version}")
    settings = {
        "spark.connect.grpc.binding.address": HOST,
        "spark.connect.grpc.binding.port": port,
        "spark.ui.enabled": "false",
        "spark.jars": ",".join(jars),
        "spark.sql.shuffle.partitions": 2,
    }
    command = [install.spark_home / "bin" / "spark-submit", "--master=local[2]", *conf_flags(settings)]
    command += ["--class=org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    with server(command, work / "server" / "server.log", install.variables(), partial(answers, port)):
        store, master = LocalStore(work / "store"), f"sc://{HOST}:{port}"
        yield Cluster(store, [install.python], install.variables(), master, has_executors=False, engine="auto")
