"""The column functions, against the same calls on the driver."""

import os
import shutil

import pytest
from pyspark.errors import PythonException
from pyspark.sql import functions as sql

import equitok
import prose
import runs
from equitok.runtime.shipping import ship
from equitok.spark.functions import count_tokens, decode, encode

TEXTS = [*prose.lines("ar", 3), None, "", "a\x00b  \U0001f600\n", "say <|eos|> now", None, *prose.lines("en", 3)]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    equitok.train({lang: prose.lines(lang, 300) for lang in ("ar", "en")}, out=folder, **runs.SMALL_SARF)
    return folder


@pytest.fixture(params=["this Spark", "pandas"])
def frame(request, spark, monkeypatch):
    if request.param == "pandas":  # as before Spark 4.1
        monkeypatch.delattr(sql, "arrow_udf", raising=False)
    return spark.createDataFrame([*enumerate(TEXTS)], "number int, text string").coalesce(1)


def values(frame, *columns):
    return [list(column) for column in zip(*sorted(frame.select("number", *columns).collect()), strict=True)][1:]


def test_each_function_gives_what_the_tokenizer_does_though_its_files_are_gone(frame, run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    tokenizer = equitok.Tokenizer.load(copy)
    eos = tokenizer.convert_ids_to_tokens([tokenizer.special_id("eos")])[0]
    ended = encode(tokenizer, sql.concat("text", sql.lit(eos)), allow_special=True)
    columns = [encode(copy, "text"), count_tokens(str(copy), frame.text.cast("binary"))]
    columns += [decode(tokenizer, ended.cast("array<long>"), skip_special=True), decode(copy, encode(copy, "text"))]
    columns += [encode(tokenizer, sql.lit(None)), decode(tokenizer, sql.array().cast("array<short>"))]
    shutil.rmtree(copy)
    ids, counts, skipped, texts, nulls, empty = values(frame, *columns)
    assert ids == [None if text is None else tokenizer.encode(text) for text in TEXTS]
    assert counts == [None if row is None else len(row) for row in ids]
    assert texts == TEXTS
    assert skipped == [text and text.replace(eos, "") for text in TEXTS]
    assert (nulls, empty) == ([None] * len(TEXTS), [""] * len(TEXTS))


@pytest.mark.parametrize(
    ("function", "expression", "cause"),
    [
        (encode, "number", "string or binary, not of int32"),
        (decode, "text", "arrays of integers, not of"),
        (decode, "array(1, null)", "holds a null"),
        (decode, "array(700)", "700 is out of range"),
    ],
)
def test_a_wrong_column_fails_with_its_cause(frame, run, function, expression, cause):
    with pytest.raises(PythonException, match=cause):
        frame.select(function(run, sql.expr(expression))).collect()


def test_a_worker_loads_a_tokenizer_once(spark, run):
    def loaded(shipped):
        def identify(_):
            tokenizer = shipped.load()
            tokenizer.tasks = getattr(tokenizer, "tasks", 0) + 1
            return f"{os.getpid()} {tokenizer.tasks}"

        return spark.range(6, numPartitions=6).select(sql.udf(identify)("id")).collect()

    seen = [row[0].split() for _ in range(2) for row in loaded(ship(equitok.Tokenizer.load(run)))]
    workers = {worker for worker, _ in seen}
    assert len(workers) < len(seen)
    assert sorted(worker for worker, tasks in seen if tasks == "1") == sorted(workers)
