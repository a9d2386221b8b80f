"""The sharded engine on real Spark."""

import os
import signal

import pytest

import equitok
import prose
import runs
from equitok.core.errors import EquitokError
from equitok.merges import Policy
from equitok.merges.sharded import ShardedEngine
from equitok.settings import recipes
from equitok.spark.sharded import spark_engine
from merge_twin import Case, table
from spark_frames import as_frame

CASE = Case([("a", line, 1) for line in prose.lines("en", 200)], Policy(tokens=300))


def frame(spark, rows):
    return as_frame(spark, table(rows))


def test_a_worker_killed_in_mid_merge_changes_no_file(spark, tmp_path, monkeypatch):
    files = prose.write(tmp_path)
    options = {"recipe": "plain", "vocab_size": 900, "phrases": 400, "parity": "chars"}
    equitok.train(files, out=tmp_path / "driver", **options)
    advance, killed = ShardedEngine.advance, []

    def fatal(engine, picker):
        advance(engine, picker)
        if not killed:
            killed.append(engine.facts()["shards"][1]["pid"])
            os.kill(killed[0], signal.SIGKILL)

    monkeypatch.setattr(ShardedEngine, "advance", fatal)
    equitok.train(files, out=tmp_path / "sharded", in_process=False, engine="auto", engine_memory_mb=0, **options)
    assert runs.tokenizer_files(tmp_path / "sharded") == runs.tokenizer_files(tmp_path / "driver")
    facts = runs.manifest(tmp_path / "sharded")["stages"]["merge"]
    assert (facts["words"]["lost_shards"], len(facts["words"]["shards"])) == (1, 2)
    assert facts["sequences"]["engine"] == "sharded"


def test_one_shard_holds_all_sequences(spark):
    seed = equitok.merges.InitialVocabulary(CASE.start, CASE.languages)
    with spark_engine(seed, frame(spark, CASE.rows), recipes.load("plain", {"shards": 1})) as engine:
        assert CASE.finish(engine)[1] == CASE.run()[1]


def test_too_few_slots_are_an_error_and_not_a_hang(spark):
    settings = recipes.load("plain", {"shards": 3})
    with (
        pytest.raises(EquitokError, match="needs 3 task slots at once, and Spark has 2"),
        spark_engine(CASE.initial, frame(spark, CASE.rows), settings),
    ):
        pass
