"""Sessions as platforms hand them out: with settings refused or hidden, and other defaults for Delta tables."""

import sys
from types import SimpleNamespace

import pyarrow as pa
import pytest
from deltalake import DeltaTable
from py4j.protocol import Py4JError
from pyspark.errors import AnalysisException

import equitok
import prose
import runs
from equitok.settings import recipes
from equitok.spark.backend import SparkBackend
from equitok.spark.capacity import cores
from equitok.spark.sharded import obstacle
from equitok.storage.folder import open_folder

DEFAULTS = "spark.databricks.delta.properties.defaults"
WORDS = pa.schema([("lang", pa.string()), ("word", pa.large_string()), ("count", pa.int64())])


def refusing(method):
    def refuse(*arguments):
        if sys._getframe(1).f_globals["__name__"].startswith("pyspark."):  # a platform serves its own client
            return method(*arguments)
        raise AnalysisException("[CONFIG_NOT_AVAILABLE] This is not available.")

    return refuse


@pytest.fixture
def managed(spark, monkeypatch):
    session = spark.newSession()
    session.conf.set(f"{DEFAULTS}.columnMapping.mode", "name")
    session.conf.set(f"{DEFAULTS}.enableDeletionVectors", "true")
    conf, frame = type(session.conf), type(session.range(1))
    for owner, name in [(conf, "set"), (conf, "get"), (frame, "persist"), (frame, "cache")]:
        monkeypatch.setattr(owner, name, refusing(getattr(owner, name)))
    context = session.sparkContext
    dynamic = context.getConf().set("spark.dynamicAllocation.enabled", "TRUE")
    monkeypatch.setattr(context, "getConf", lambda: dynamic)
    yield session
    context._conf.set("spark.dynamicAllocation.enabled", "false")


def test_a_managed_session_trains_the_same_tokenizer_into_plain_tables(managed, tmp_path):
    files, settings = prose.write(tmp_path, count=200), {"recipe": "plain", "vocab_size": 400}
    # With no memory for the driver, `auto` would take the sharded engine if it could.
    equitok.spark.train(managed, files, out=tmp_path / "spark", engine_memory_mb=0, **settings)
    equitok.train(files, out=tmp_path / "here", **settings)
    assert runs.tokenizer_files(tmp_path / "spark") == runs.tokenizer_files(tmp_path / "here")
    assert runs.manifest(tmp_path / "spark")["stages"]["merge"]["words"]["engine"] == "driver"
    assert DeltaTable(tmp_path / "spark" / "tables" / "words").protocol().min_reader_version == 1


@pytest.mark.parametrize("feature", ["'delta.enableDeletionVectors' = true", "'delta.columnMapping.mode' = 'name'"])
def test_a_table_of_the_run_is_read_by_its_protocol(spark, tmp_path, feature):
    table = f"delta.`{tmp_path}/tables/words`"
    rows = "SELECT /*+ COALESCE(1) */ 'en' lang, string(id) word, id count FROM range(4)"
    with open_folder(tmp_path) as folder:
        spark.sql(f"CREATE TABLE {table} USING delta TBLPROPERTIES ({feature}) AS {rows}")
        spark.sql(f"DELETE FROM {table} WHERE word = '2'")
        found = SparkBackend(spark, folder, recipes.load("plain", {})).load("words").map(iter, WORDS).collect()
    assert sorted(found["word"].to_pylist()) == ["0", "1", "3"]


def session_with(settings, **context):
    """With a context it stands for a session with a JVM, and without one for Spark Connect."""
    jvm = {"_jvm": None, "sparkContext": SimpleNamespace(getConf=lambda: settings, **context)} if context else {}
    return SimpleNamespace(conf=settings, **jvm)


def test_work_is_planned_for_the_cores_that_a_cluster_can_grow_to(monkeypatch):
    dynamic, yarn = {"spark.dynamicAllocation.enabled": "true"}, {"master": "yarn", "defaultParallelism": 2}
    limits = {"spark.dynamicAllocation.maxExecutors": "10", "spark.executor.cores": "4"}
    assert cores(session_with({"spark.sql.shuffle.partitions": "auto"})) == 200
    assert cores(session_with({"spark.sql.shuffle.partitions": "12"})) == 12
    for slots, planned in ((2, 2), (0, 200)):
        monkeypatch.setattr("equitok.spark.capacity.running_slots", lambda _, slots=slots: slots)
        assert cores(session_with(limits, **yarn)) == planned
    assert cores(session_with(dynamic | limits, **yarn)) == 40
    assert cores(session_with(dynamic | {"spark.sql.shuffle.partitions": "auto"}, **yarn)) == 200


def test_each_obstacle_to_the_sharded_engine_is_named(spark, tmp_path):
    def closed():
        raise Py4JError("Method sc() is not whitelisted")

    settings, dynamic = recipes.load("plain", {}), {"spark.dynamicAllocation.enabled": "TRUE"}
    assert obstacle(spark, settings) is None
    assert "Spark Connect" in obstacle(session_with({}), settings)
    assert "dynamicAllocation.enabled=false" in obstacle(session_with(dynamic, master="yarn"), settings)
    assert "keeps closed" in obstacle(session_with({}, _jsc=SimpleNamespace(sc=closed)), settings)
    assert SparkBackend(spark, None, recipes.load("plain", {"shards": 3})).reason_not_to_shard()
