"""Adds Delta Lake to a JVM that Equitok starts Spark in, and checks that any other session has it."""

import secrets
from collections.abc import Mapping
from typing import Any

import pyspark
from pyspark.errors import ParseException
from pyspark.sql import SparkSession

from equitok.core.errors import EquitokError
from equitok.spark.capacity import setting
from equitok.spark.failures import SPARK_ERRORS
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


def _parses_delta_sql(session: SparkSession) -> bool:
    """Whether Delta's extension is loaded. Without it, a query for a table's history does not even parse."""
    try:
        session.sql(f"DESCRIBE HISTORY delta.`file:/equitok-{secrets.token_hex(8)}` LIMIT 1").collect()
    except SPARK_ERRORS as error:
        return not isinstance(error, ParseException)
    return True


def require_delta(session: SparkSession) -> None:
    """Raises EquitokError, naming the settings to add, if the session cannot write Delta tables."""
    if _EXTENSION in (setting(session, _EXTENSIONS) or ""):
        has_delta = setting(session, _CATALOGS, "builtin") != "builtin"
    else:  # a platform may have Delta built in, or hide its settings
        has_delta = _parses_delta_sql(session)
    if not has_delta:
        raise EquitokError(
            f"This Spark session lacks Delta Lake. Start it with spark.jars.packages={delta_package(session.version)}, "
            f"{_EXTENSIONS}={_EXTENSION} and {_CATALOGS}={_CATALOG}, "
            "or take one from equitok.spark.session.open_session()."
        )
