"""Tokenizing on Spark: executors write the shards to a local folder, a bucket, and a scheme that only Hadoop knows."""

import json
import secrets
from contextlib import nullcontext

import pyarrow as pa
import pytest
from deltalake import write_deltalake

import equitok
import prose
import runs
from equitok.commands.tokenize import tokenize, tokenize_with
from equitok.spark.cluster import SparkCluster
from equitok.storage.files import write_files
from equitok.storage.layout import STATE
from equitok.storage.locations import Uri
from equitok.tokenizing import corpus
from equitok.tokenizing.options import Options
from token_shards import READERS, contents


@pytest.fixture
def mounted(spark, tmp_path):
    """`tmp_path`, under viewfs."""
    name = secrets.token_hex(4)
    spark.conf.set(f"fs.viewfs.mounttable.{name}.link./data", f"file://{tmp_path}")
    return f"viewfs://{name}/data"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    files = prose.write(folder / "text", count=200)
    equitok.train(files, out=folder / "run", **runs.SMALL_SARF)
    return folder / "run", files


@pytest.mark.parametrize(("form", "place"), [("delta", "local"), ("delta", "viewfs"), ("megatron", "s3")])
def test_executors_write_the_bytes_of_a_run_in_process(spark, tmp_path, monkeypatch, trained, mounted, s3, form, place):
    (run, files), options = trained, Options(form, validation=0.001)
    tokenize(run, {"ar": files["ar"], "en": files["en"]}, tmp_path / "here", partitions=4, **vars(options))
    out = {"local": tmp_path / "out", "viewfs": f"{mounted}/out", "s3": s3.uri("out")}[place]
    frame = spark.createDataFrame([(line,) for line in prose.lines("en", 200)], "text string").coalesce(2)
    arguments = run, {"ar": [files["ar"]], "en": [frame]}, out, options, {"partitions": 4}

    uploaded, upload = [], Uri.upload
    monkeypatch.setattr(Uri, "upload", lambda uri, *rest: (uploaded.append(uri.name), upload(uri, *rest))[1])
    manifest = tokenize_with(*arguments, lambda: nullcontext(SparkCluster(spark)))
    assert place == "viewfs" or not set(uploaded) & set(manifest["shards"])
    copy = s3.download("out", tmp_path / "out") if place == "s3" else tmp_path / "out"
    for validation in (False, True):
        assert READERS[form](copy, validation=validation) == READERS[form](tmp_path / "here", validation=validation)
    assert len(contents(copy)) == len(manifest["shards"])
    assert form == "delta" or contents(copy) == contents(tmp_path / "here")
    if place == "local":
        table = spark.read.format("delta").load(str(out)).where("lang = 'en' AND NOT validation")
        assert [row.ids for row in table.orderBy("shard", "document").collect()] == READERS[form](out)["en"]
    monkeypatch.delattr(corpus, "encode_split")
    monkeypatch.delattr(corpus, "encode_partition")
    assert tokenize_with(*arguments, lambda: nullcontext(SparkCluster(spark))) == manifest


@pytest.mark.parametrize("partitions", [None, 8])
def test_input_that_only_hadoop_reaches_gives_the_same_bytes_and_resumes_by_split(
    spark, tmp_path, trained, mounted, partitions
):
    def on_spark():
        inputs = {lang: [f"{mounted}/{lang}"] for lang in ("en", "ar")}
        arguments = trained[0], inputs, tmp_path / "out", Options("megatron"), {"partitions": partitions}
        return tokenize_with(*arguments, lambda: nullcontext(SparkCluster(spark)))

    for number, count in enumerate([3, 0, 200, 40, 0, 7]):
        write_files(tmp_path / "en", {f"{number} %.txt": "\n".join(prose.lines("en", count, number)).encode()})
    write_deltalake(tmp_path / "ar", pa.table({"text": prose.lines("ar", 50)}))
    inputs = {lang: tmp_path / lang for lang in ("en", "ar")}
    tokenize(trained[0], inputs, tmp_path / "here", form="megatron", partitions=partitions)
    first = on_spark()
    assert contents(tmp_path / "out") == contents(tmp_path / "here")
    # The state has a receipt for each split, as it has in process.
    receipts = [json.loads((tmp_path / out / STATE).read_bytes())["receipts"] for out in ("out", "here")]
    assert len(receipts[0]) == len(receipts[1]) >= (partitions or 2)
    next((tmp_path / "out").glob("en-*.bin")).unlink()
    kept = on_spark()["shards"].keys() & first["shards"].keys()
    assert {name.partition("-")[0] for name in kept} == {"ar"}
    assert contents(tmp_path / "out") == contents(tmp_path / "here")
