"""Adds Delta Lake to a JVM that Equitok starts Spark in, so that the user's program can query a run's tables."""

from collections.abc import Mapping
from typing import Any

import pyspark

from equitok.spark.launch.jars import delta_jars, has_class, load_jars
from equitok.spark.launch.versions import delta_package

_EXTENSIONS, _EXTENSION = "spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension"
_CATALOGS, _CATALOG = "spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog"


def delta_settings(given: Mapping[str, str]) -> dict[str, str]:
    """Returns the settings that switch Delta on. They keep the extensions and the catalog that `given` names."""
    extensions = dict.fromkeys(filter(None, [*given.get(_EXTENSIONS, "").split(","), _EXTENSION]))
    return {_EXTENSIONS: ",".join(extensions), _CATALOGS: given.get(_CATALOGS, _CATALOG)}


def add_delta(context: Any, given: Mapping[str, str]) -> None:
    """Gives a SparkContext Delta's JARs, unless it has them. Call it before the context has a session."""
    if not has_class(jvm := context._jvm, _EXTENSION):
        scala = ".".join(jvm.scala.util.Properties.versionNumberString().split(".")[:2])
        load_jars(context, delta_jars(delta_package(pyspark.__version__, scala), jvm, given))
