"""Finds JARs that Spark lacks: in EQUITOK_DELTA_JARS, or in a cache that Spark's own resolver fills on first use."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from py4j.protocol import Py4JJavaError

from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.spark.launch import mirrors

SETTING = "EQUITOK_DELTA_JARS"

# Delta depends on these, and Spark has them already.
_IN_SPARK = (
    "com.fasterxml.jackson.core",
    "com.fasterxml.jackson.datatype",
    "com.google.code.findbugs",
    "org.antlr",
    "org.apache.hadoop",
    "org.apache.logging.log4j",
    "org.apache.parquet",
    "org.roaringbitmap",
    "org.slf4j",
)


def has_class(jvm: Any, name: str) -> bool:
    """Whether the JVM can load the class of that full name."""
    return _loader(jvm).getResource(f"{name.replace('.', '/')}.class") is not None


def load_jars(context: Any, jars: list[Path]) -> None:
    """Adds the JARs to the class paths of a running SparkContext's driver and executors."""
    for jar in jars:
        _loader(context._jvm).addURL(context._jvm.java.net.URI(jar.as_uri()).toURL())
        context._jsc.addJar(jar.as_uri())


def _loader(jvm: Any) -> Any:
    return jvm.java.lang.Thread.currentThread().getContextClassLoader()


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "equitok" / "jars"


def _name(package: str) -> str:
    return "-".join(package.split(":")[1:])


def delta_jars(package: str, jvm: Any, spark_settings: Mapping[str, str]) -> list[Path]:
    """Returns the JARs that EQUITOK_DELTA_JARS names, or else the `cached_jars` of that release of Delta."""
    if named := os.environ.get(SETTING):
        return _named_jars(named, _name(package))
    return cached_jars(package, jvm, spark_settings)


def cached_jars(package: str, jvm: Any, spark_settings: Mapping[str, str]) -> list[Path]:
    """Returns the local JARs of a Maven coordinate and of what it depends on.

    If they are not cached, Spark fetches them in `jvm`, from the repositories that `spark_settings`
    and the user's files name. Raises EquitokError if it cannot.
    """
    cache, name = _cache(), _name(package)
    if not (cache / name).is_dir():
        log.info("Fetching the JARs of %s into %s, once", package, cache)
        try:
            _fill(cache / name, package, jvm, spark_settings)
        except OSError as error:
            if not (cache / name).is_dir():  # another process may have filled it meanwhile
                raise EquitokError(
                    f"Cannot write to {cache}: {error.strerror}. Set XDG_CACHE_HOME or {SETTING}."
                ) from None
    return sorted((cache / name).glob("*.jar"))


def _named_jars(named: str, cached_as: str) -> list[Path]:
    jars: list[Path] = []
    for path in (Path(name).expanduser().absolute() for name in re.split(f"[,{os.pathsep}]", named) if name):
        found = [path] if path.is_file() else sorted(path.glob(f"{cached_as}/*.jar")) or sorted(path.glob("*.jar"))
        if not found:
            raise EquitokError(
                f"{SETTING} names {path}, which is neither a JAR nor a folder of JARs. This Spark needs {cached_as}."
            )
        jars += found
    return jars


def _fill(target: Path, package: str, jvm: Any, spark_settings: Mapping[str, str]) -> None:
    """Fetches a package's JARs into the new folder `target`, atomically. Each process uses its own Ivy folder."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".fetching-", dir=target.parent) as folder:
        work = Path(folder)
        ivy_settings, source = mirrors.configure_ivy(jvm, spark_settings, work)
        try:
            resolved = jvm.org.apache.spark.util.DependencyUtils.resolveMavenDependencies(
                True,  # with what it depends on
                ",".join(f"{group}:*" for group in _IN_SPARK if not package.startswith(f"{group}:")),
                package,
                spark_settings.get("spark.jars.repositories") if mirrors.IVY_SETTINGS in spark_settings else None,
                str(work / "ivy"),
                jvm.scala.Option.apply(ivy_settings),
            ).mkString("\n")
        except Exception as error:  # PySpark turns some of Java's exceptions into its own
            cause = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else error
            raise EquitokError(
                f"Cannot fetch {package} from {source}: {str(cause)[:300]}\n"
                f"Name a mirror in ~/.m2/settings.xml, or set {SETTING} to a folder that holds the JARs."
            ) from error
        (work / "jars").mkdir()
        for jar in map(Path, resolved.splitlines()):
            jar.rename(work / "jars" / jar.name)
        (work / "jars").rename(target)
