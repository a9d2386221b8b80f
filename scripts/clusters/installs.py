"""An environment for each Spark, into which Equitok is installed beside the packages that a platform has."""

import json
import sys
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from clusters.processes import CheckError, run, variables

ROOT = Path(__file__).resolve().parents[2]

_OLD_PLATFORM = ["numpy==1.23.5", "pandas==1.5.3", "pyarrow==14.0.1"]  # these have no wheels for later Pythons
_CONNECT = ["googleapis-common-protos", "grpcio", "grpcio-status", "zstandard"]
PACKAGES = {
    "3.5": ["pyspark==3.5.6", "delta-spark==3.3.2", *(_OLD_PLATFORM if sys.version_info < (3, 12) else ["setuptools"])],
    "4.0": ["pyspark==4.0.2", "delta-spark==4.0.1"],
    "4.1": ["pyspark==4.1.2", "delta-spark==4.1.0"],
    "4.2": ["pyspark==4.2.0", "delta-spark==4.4.1"],
}

_FETCH = """
import sys
from pyspark.java_gateway import launch_gateway
from equitok.spark.launch.jars import cached_jars
print("JARS", *cached_jars(sys.argv[1], launch_gateway().jvm, {}), sep="\\nJAR ")
"""


@dataclass(frozen=True)
class Install:
    """A virtual environment with one Spark, and Equitok as it is in this checkout."""

    spark: str
    folder: Path

    @staticmethod
    def existing(spark: str) -> "Install":
        """Returns the environment as it is, without making or updating it."""
        return Install(spark, ROOT / ".venv" / "clusters" / f"spark-{spark}")

    @staticmethod
    @cache
    def of(spark: str) -> "Install":
        """Makes or updates the environment. Raises CheckError if installing Equitok changes a package that it has."""
        install = Install.existing(spark)
        if not install.python.exists():
            install._run("venv", sys.executable, "-m", "venv", install.folder)
        install._uv("install", *PACKAGES[spark], *_CONNECT)
        before = install._versions()
        install._uv("install", "--reinstall-package=equitok", ROOT)
        after = install._versions()
        if changed := [name for name in before if name != "equitok" and after.get(name) != before[name]]:
            raise CheckError(f"Installing Equitok replaced {', '.join(changed)}.")
        return install

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def spark_home(self) -> Path:
        return next(self.folder.glob("lib/python*/site-packages/pyspark"))

    @property
    def version(self) -> str:
        return PACKAGES[self.spark][0].partition("==")[2]

    @property
    def scala(self) -> str:
        return "2.12" if self.spark == "3.5" else "2.13"

    def variables(self, **more: object) -> dict[str, str]:
        """Returns the environment variables of a user who has activated it."""
        path = f"{self.python.parent}:{variables()['PATH']}"
        return variables(PATH=path, SPARK_HOME=self.spark_home, SPARK_SCALA_VERSION=self.scala, **more)

    @cached_property
    def archive(self) -> Path:
        """The packed environment."""
        self._run("pack", self.python, ROOT / "scripts" / "pack", "--out", self.folder / "equitok.tar.gz")
        return self.folder / "equitok.tar.gz"

    def jars(self, package: str) -> list[str]:
        """Returns the JARs of a Maven coordinate, which come through the user's mirror into Equitok's cache."""
        output = run([self.python, "-c", _FETCH, package], self.folder / "fetch.log", self.variables())
        return [line.removeprefix("JAR ") for line in output.splitlines() if line.startswith("JAR ")]

    def _run(self, name: str, *command: object) -> str:
        return run(command, self.folder / f"{name}.log", variables())

    def _uv(self, verb: str, *arguments: object) -> str:
        return self._run(verb, sys.executable, "-m", "uv", "pip", verb, f"--python={self.python}", *arguments)

    def _versions(self) -> dict[str, str]:
        listed = json.loads(self._uv("list", "--format=json").splitlines()[-1])
        return {package["name"]: package["version"] for package in listed}
