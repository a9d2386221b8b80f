"""Runs the named cases, or all of them, and fails if one does."""

import argparse
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from clusters import connect, hosts, local, standalone, yarn
from clusters.checks import Cluster, check
from clusters.installs import PACKAGES, Install
from clusters.processes import CheckError


def _usual_checks(
    start: Callable[[Install, Path], AbstractContextManager[Cluster]], install: Install, work: Path
) -> Iterator[str]:
    with start(install, work) as cluster:
        yield from check(cluster, work)


CLUSTERS: dict[str, Callable[[Install, Path], Iterator[str]]] = {
    "local": partial(_usual_checks, local.one_jvm),
    "connect": partial(_usual_checks, connect.connect_server),
    "s3": partial(_usual_checks, local.on_s3),
    "standalone": partial(_usual_checks, standalone.isolated_workers),
    "yarn-client": partial(_usual_checks, yarn.client_mode),
    "yarn-cluster": partial(_usual_checks, yarn.cluster_mode),
    "hosts": hosts.check,
}
CASES = {f"{name}-{spark}": (checks, spark) for name, checks in CLUSTERS.items() for spark in PACKAGES}
SELECTIONS = {
    "ci": ["standalone-3.5"],
    "all": [
        *(f"local-{spark}" for spark in PACKAGES),
        *(f"{name}-{spark}" for name in CLUSTERS if name != "local" for spark in ("3.5", "4.2")),
    ],
    **{name: [f"{name}-4.2"] for name in CLUSTERS},
}


def main() -> int:
    parser = argparse.ArgumentParser(
        "scripts/check-clusters",
        description=f"A case is CLUSTER-SPARK, or CLUSTER for Spark 4.2. Clusters: {', '.join(CLUSTERS)}. "
        f"Sparks: {', '.join(PACKAGES)}. `ci` and `all` are selections.",
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", default=["all"])
    names = [name for given in parser.parse_args().cases for name in SELECTIONS.get(given, [given])]
    if unknown := [name for name in names if name not in CASES]:
        parser.error(f"there is no case {unknown[0]}. {parser.description}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are ended
    failed = []
    for name in names:
        checks, spark = CASES[name]
        work, began = Path(mkdtemp(prefix="equitok-clusters-")), time.monotonic()
        print(name, flush=True)
        try:
            for passed in checks(Install.of(spark), work):
                print(f"  ok  {passed} ({time.monotonic() - began:.0f} s)", flush=True)
        except CheckError as error:
            print(f"  FAILED  {error}\n  Its logs are in {work}.", flush=True)
            failed.append(name)
        else:
            shutil.rmtree(work)
    print(f"Failed: {', '.join(failed)}" if failed else "Every case passed.")
    return bool(failed)


sys.exit(main())
