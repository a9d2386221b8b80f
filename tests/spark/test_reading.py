"""Reading on Spark gives the same records by either route: from splits, and from what Spark itself fetches."""

import gzip
import secrets
from collections import Counter
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import equitok
import prose
from corpus_files import AWKWARD, FORMS, records, texts, write
from equitok import reading
from equitok.backend.workplace import fingerprints
from equitok.settings import Settings
from equitok.spark import backend, capacity, fetching, parts
from equitok.spark.backend import SparkBackend
from equitok.spark.cluster import check_output, on_session
from equitok.storage import routes
from equitok.storage.files import write_files
from equitok.storage.locations import as_location
from spark_frames import as_frame


@pytest.fixture
def remote(spark, tmp_path):
    """`tmp_path`, mounted under viewfs."""
    name = secrets.token_hex(4)
    spark.conf.set(f"fs.viewfs.mounttable.{name}.link./data", f"file://{tmp_path}")
    return f"viewfs://{name}/data"


@pytest.fixture
def read(spark, tmp_path):
    def read(inputs, **settings):
        with on_session(spark) as cluster:
            sources = reading.resolve(inputs, Settings(**settings), tmp_path / ".spool")
            return cluster.backend(None, Settings(**settings)).read(sources).collect().to_pylist()

    return read


@pytest.fixture(params=[fetching.WHOLE_FILE_BYTES, 0], ids=["whole", "by line and row"])
def any_size(request, monkeypatch):
    monkeypatch.setattr(fetching, "WHOLE_FILE_BYTES", request.param)


def jobs(spark, action):
    spark.sparkContext.setJobGroup(group := secrets.token_hex(4), "")
    action()
    spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    return len(spark.sparkContext.statusTracker().getJobIdsForGroup(group))


def outcomes(found):
    return Counter((record["text"], record["weight"], record["reason"], record["raw"]) for record in found)


def write_all_forms(folder):
    for name in FORMS:
        write(folder / "deep", name, AWKWARD)
    (folder / "bad.txt").write_bytes(b"a\n\xff\n\xef\xbb\xbfb\r\n\n")
    (folder / "bad.jsonl").write_text('{"text": "a"}\n{"text"\n{"id": 1}\n{"text": "a"} {"text": "b"}\n')
    (folder / "counts.txt").write_text("4294967297 ab\n7 cd\n")


def test_another_file_system_gives_the_records_of_local_files(tmp_path, remote, read, any_size):
    write_all_forms(tmp_path / "a [1], 5%20")
    found = read({"xx": [f"{remote}/a [1], 5%20"]})
    assert outcomes(found) == outcomes(records(tmp_path / "a [1], 5%20"))
    assert all("bad." in record["source"] for record in found if record["reason"])


def test_local_files_dataframes_iterables_and_delta_read_alike(spark, tmp_path, remote, read):
    write_all_forms(tmp_path / "files")
    write(tmp_path, "delta", AWKWARD)
    write_deltalake(tmp_path / "delta", pa.table({"id": [0], "text": ["newer"]}), mode="overwrite")
    inputs = {
        "files": [tmp_path / "files"],
        "frame": [as_frame(spark, pa.table({"Text": AWKWARD}))],
        "list": [AWKWARD],
        "delta": [f"{tmp_path}/delta@v0"],
        "remote": [f"{remote}/delta@v0"],
        "glob": [f"{remote}/files/d*/a.txt.b*"],
    }
    found = read(inputs)
    for lang in inputs:
        expected = records(tmp_path / "files" if lang == "files" else f"{tmp_path}/delta@v0")
        assert outcomes(record for record in found if record["lang"] == lang) == outcomes(expected), lang


def test_a_partitioned_table_on_another_file_system_keeps_its_languages(tmp_path, remote, read):
    pq.write_to_dataset(pa.table({"lang": ["ar", "en"], "text": ["a", "b"]}), tmp_path / "t", partition_cols=["lang"])
    assert {record["lang"]: record["text"] for record in read({None: [f"{remote}/t"]})} == {"ar": "a\n", "en": "b\n"}


def test_a_remote_table_is_read_by_its_log_at_one_version(spark, tmp_path, remote, read):
    rows = pa.table({"lang": ["en", "en", "a,r"], "text": ["gone", "kept", "other"]})
    write_deltalake(tmp_path / "lake/t", rows, partition_by=["lang"])
    DeltaTable(tmp_path / "lake/t").delete("text = 'gone'")
    (source,) = reading.resolve({"en": [f"{remote}/lake/t/lang=en"]}, Settings(), tmp_path)
    assert source.fingerprint()["version"] == 1
    write_deltalake(tmp_path / "lake/t", rows, mode="append")
    assert SparkBackend(spark, None, Settings()).read([source]).collect()["text"].to_pylist() == ["kept\n"]
    for path in ("lake", "lake/t/*/*.parquet", "lake/t/lang=e*", "l*/**/*.parquet"):
        with pytest.raises(equitok.EquitokError, match=r"files of the Delta table viewfs:.*/lake/t, "):
            read({"xx": [f"{remote}/{path}"]})
    with pytest.raises(equitok.EquitokError, match="no live rows in lang=fr"):
        read({"xx": [f"{remote}/lake/t/lang=fr"]})


def test_deletion_vectors_and_column_mapping_are_obeyed_by_either_route(spark, tmp_path, remote, read, monkeypatch):
    table = f"delta.`file:{tmp_path}/t`"
    spark.sql(
        f"CREATE TABLE {table} USING delta PARTITIONED BY (lang) TBLPROPERTIES "
        "('delta.enableDeletionVectors' = 'true', 'delta.columnMapping.mode' = 'name') AS SELECT string(id) AS old, "
        "struct(string(-id) AS body) AS meta, if(id % 2 = 1, 'odd', 'even') AS lang FROM range(0, 8, 1, 1)"
    )
    spark.sql(f"ALTER TABLE {table} RENAME COLUMN old TO text")
    spark.sql(f"DELETE FROM {table} WHERE text IN ('2', '3')")
    assert list(tmp_path.glob("t/**/deletion_vector*"))
    assert sorted(texts(tmp_path / "t")) == [f"{number}\n" for number in "014567"]
    assert texts(tmp_path / "t/lang=odd", text_field="meta.body") == ["-1\n", "-5\n", "-7\n"]
    for whole_file_bytes in (fetching.WHOLE_FILE_BYTES, 0):
        monkeypatch.setattr(fetching, "WHOLE_FILE_BYTES", whole_file_bytes)
        found = read({None: [f"{tmp_path}/t/lang=odd", f"{remote}/t/lang=odd"]})
        assert sorted((row["lang"], row["text"]) for row in found) == sorted([("odd", f"{n}\n") for n in "157"] * 2)


def test_columns_that_are_not_read_do_not_matter(tmp_path, remote, read, any_size):
    unused = {"a": pd.to_datetime(["2024-05-01"]), "b": ["A title"], "c": [None]}
    for name, values in unused.items():
        pd.DataFrame({"text": [name], "other": values}).to_parquet(tmp_path / f"{name}.parquet")
    assert sorted(record["text"] for record in read({"xx": [remote]})) == ["a\n", "b\n", "c\n"]


def test_large_parquet_files_that_sparks_reader_refuses_are_fetched_whole(tmp_path, remote, read, monkeypatch):
    monkeypatch.setattr(fetching, "WHOLE_FILE_BYTES", 0)
    pq.write_table(pa.table({"doc.text": ["a"], "lang": ["x"]}), tmp_path / "dot.parquet")
    for name, more, codec in (
        ("unsigned", {"lang": pa.array([1], pa.uint8())}, "zstd"),
        ("twin", {"Lang": [2]}, "zstd"),
        ("br", {}, "brotli"),
    ):
        table = pa.table({"doc": [{"text": name}], "lang": ["x"]} | more)
        pq.write_table(table, tmp_path / f"{name}.parquet", compression=codec)
    (tmp_path / "half.parquet._COPYING_").write_bytes(b"PAR1")
    found = read({None: [remote]}, text_field="doc.text")
    assert outcomes(found) == outcomes(records(tmp_path, None, text_field="doc.text"))
    assert len(found) == 4


def test_a_shallow_clone_of_a_table_with_escaped_folders_is_read(spark, tmp_path):
    rows = "SELECT string(id) AS text, timestamp'2024-01-01 10:00:00' AS at FROM range(0, 2, 1, 1)"
    spark.sql(f"CREATE TABLE delta.`file:{tmp_path}/t` USING delta PARTITIONED BY (at) AS {rows}")
    spark.sql(f"CREATE TABLE delta.`file:{tmp_path}/clone` SHALLOW CLONE delta.`file:{tmp_path}/t`")
    assert texts(tmp_path / "clone") == ["0\n", "1\n"]


def test_source_files_that_spark_hides_are_read(tmp_path, remote, read):
    write_files(tmp_path, {name: name.encode() for name in ("main.py", "__init__.py", "_internal/core.py")})
    assert outcomes(read({"code": [remote]})) == outcomes(records(tmp_path, "code"))
    assert len(records(tmp_path, "code")) == 3


@pytest.fixture
def no_jvm(monkeypatch):
    """Makes this process a client that reaches files only through Spark's DataFrames."""
    monkeypatch.setattr(routes, "running_hadoop", lambda *_: None)
    monkeypatch.setattr(routes, "_answers", lambda *_: False)


def test_jobs_do_not_grow_with_large_files(spark, tmp_path, remote, read, monkeypatch):
    monkeypatch.setattr(fetching, "WHOLE_FILE_BYTES", 0)
    write_files(tmp_path, {f"{number}.txt": b"a line\n" for number in range(8)})
    assert jobs(spark, lambda: read({"xx": [remote]})) == 1


def test_a_client_with_no_jvm_runs_as_many_jobs_for_more_files(spark, tmp_path, remote, read, monkeypatch, no_jvm):
    def jobs_for(count):
        files = {f"{n}.txt": f"1\tline {n}\n2\tand more\n" if n % 2 else f'{{"text": "{n}"}}' for n in range(count)}
        write_files(tmp_path / f"files{count}", {name: text.encode() for name, text in files.items()})
        for number in range(count):
            write_deltalake(tmp_path / f"table{count}", pa.table({"text": [str(number)]}), mode="append")
        found, last_job = [], spark.sparkContext._jsc.sc().dagScheduler().numTotalJobs
        before = last_job()  # a job group would miss the jobs of other threads
        with monkeypatch.context() as patch:
            patch.setattr(fetching, "WHOLE_FILE_BYTES", 0)
            patch.setattr(fetching, "_LARGEST_VALUE", 0)
            found += read({"xx": [f"{remote}/files{count}"]})
        found += read({"xx": [f"{remote}/table{count}"]})
        assert outcomes(found) == outcomes(records(tmp_path / f"files{count}") + records(tmp_path / f"table{count}"))
        return last_job() - before

    assert jobs_for(2) == jobs_for(7)


def test_a_file_too_large_for_one_value_is_streamed(tmp_path, remote, read, monkeypatch):
    monkeypatch.setattr(fetching, "_LARGEST_VALUE", 0)
    write(tmp_path, "a.csv", AWKWARD)
    assert outcomes(read({"xx": [remote]})) == outcomes(records(tmp_path))


def test_read_limit_chooses_the_same_text_by_either_route(tmp_path, remote, read):
    write_files(tmp_path, {f"{n}.txt": "\n".join(prose.lines("en", 10 * n**3)).encode() for n in range(1, 6)})
    assert outcomes(read({"xx": [remote]}, read_limit=20_000)) == outcomes(records(tmp_path, read_limit=20_000))


def test_a_client_with_no_jvm_lists_and_reads_through_the_server(tmp_path, remote, read, no_jvm, any_size):
    for name in FORMS:
        write(tmp_path / "in/deep", name, AWKWARD)
    write(tmp_path / "lake/deep", "delta", AWKWARD)
    found = read({"xx": [f"{remote}/in", f"{remote}/lake/deep/delta"]})
    assert outcomes(found) == outcomes(records(tmp_path / "in") + records(tmp_path / "lake/deep/delta"))
    with pytest.raises(equitok.EquitokError, match="files of the Delta table"):
        read({"xx": [f"{remote}/lake"]})


def test_executors_open_s3_themselves_with_hadoops_keys(spark, tmp_path, s3, read, monkeypatch):
    uri = s3.put("in", write(tmp_path, "a.jsonl", AWKWARD), "s3a")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "wrong")
    settings = {name.removeprefix("spark.hadoop."): value for name, value in s3.server.hadoop.items()}
    monkeypatch.setattr("equitok.storage.hadoop._CACHE_SECONDS", 1e-3)
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        monkeypatch.setattr(fetching, "file_feeds", None)
        assert outcomes(read({"xx": [uri]})) == outcomes(records(tmp_path))
        assert "executors themselves" in check_output(spark, as_location(s3.uri("out")))
    finally:
        for name in settings:
            spark.conf.unset(name)


def test_a_remote_glob_reaches_any_depth(tmp_path, remote, read):
    for name in ("a.txt", "x/b.txt", "x/y/c.txt", "x/y/d.md"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(name[-5:])
    assert {record["text"] for record in read({"xx": [f"{remote}/in/**/*.txt"]})} == {"a.txt\n", "b.txt\n", "c.txt\n"}


@pytest.mark.parametrize("through", ["path", "hadoop"])
def test_a_long_iterable_reaches_a_cluster_in_order(spark, tmp_path, remote, monkeypatch, through):
    monkeypatch.setattr(capacity, "is_on_this_machine", lambda _: False)
    monkeypatch.setattr(backend, "INLINE_BYTES", 0)
    monkeypatch.setattr(parts, "_GROUP_BYTES", 1)
    monkeypatch.setattr(parts, "_FILE_BYTES", 1)
    documents = prose.lines("en", 4000)
    (source,) = reading.resolve({"en": [documents]}, Settings(), tmp_path / "spool", training=False)
    source.shared = as_location(f"{remote if through == 'hadoop' else tmp_path}/shared")
    ours = SparkBackend(spark, None, Settings())
    assert ours.plan(source) is None
    found = ours.run_on_partitions(
        lambda _, batches, __: [t for b in batches for t in b["text"].to_pylist()], source, tmp_path
    )
    assert len(list(tmp_path.glob("shared/*.parquet"))) > 1
    assert sum(found, []) == documents  # noqa: RUF017


@pytest.mark.parametrize("place", ["path", "hadoop"])
def test_work_writes_every_byte_and_gives_its_results_in_order(spark, tmp_path, remote, place):
    contents = [b"\xef\xbb\xbf\r\n\xff\0", b"\0", gzip.compress(bytes(range(256)) * 999, 0) + b"\n"]
    files = {
        f"{folder}/a b%é{n}": content
        for n, (folder, content) in enumerate(zip(["_x", ".", "y/z"], contents, strict=True))
    }

    def work(name, folder):
        write_files(folder, {name: files[name]})
        return name

    folder = as_location(f"{remote if place == 'hadoop' else tmp_path}/out")
    assert SparkBackend(spark, None, Settings()).run(work, list(files), folder) == list(files)
    assert {name: (tmp_path / "out" / name).read_bytes() for name in files} == files


def test_mistakes_on_another_file_system_get_one_line(tmp_path, remote, read):
    with pytest.raises(FileNotFoundError, match="No such file or folder"):
        read({"xx": [f"{remote}/absent"]})
    write(tmp_path, "a.csv", AWKWARD)
    with pytest.raises(equitok.EquitokError, match=r"^viewfs:.*a\.csv has no field 'body' .*text_field=NAME.*\.$"):
        read({"xx": [f"{remote}/a.csv"]}, text_field="body")


def test_fingerprints_follow_the_content(spark, tmp_path, remote):
    def fingerprint(item):
        with on_session(spark) as cluster:
            return fingerprints(reading.resolve({"xx": [item]}, Settings(), tmp_path), cluster)

    first, second, other = (fingerprint(as_frame(spark, pa.table({"text": list(t)}))) for t in ("ab", "ba", "ac"))
    assert first == second != other
    write(tmp_path, "a.txt", ["a"])
    before = fingerprint(remote)
    write(tmp_path, "a.txt", ["ab"])
    assert before != fingerprint(remote)


def test_an_unsplittable_file_is_spread_when_asked_or_when_that_pays(spark, tmp_path, monkeypatch):
    sources = reading.resolve({"xx": [write(tmp_path, "a.txt.gz", AWKWARD * 10)]}, Settings(), tmp_path)

    def partitions(**settings):
        return SparkBackend(spark, None, Settings(**settings)).read(sources).frame.rdd.getNumPartitions()

    monkeypatch.setattr(backend, "SPLIT_BYTES", 10)
    assert (partitions(), partitions(partitions=3)) == (1, 3)
    monkeypatch.setattr(capacity, "cores", lambda _: 16)
    assert partitions() == 16


def test_a_cluster_is_planned_for_before_its_executors_register(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("equitok.spark.scheduling.is_on_this_machine", lambda _: False)
    (source,) = reading.resolve({"xx": [write(tmp_path, "a.txt", AWKWARD)]}, Settings(), tmp_path)
    dataset = SparkBackend(spark, None, Settings()).read([replace(source) for _ in range(24)])
    assert dataset.frame.rdd.getNumPartitions() == 24


def test_the_output_is_tried_as_a_run_would_and_nothing_is_left(spark, tmp_path, remote):
    assert "Spark's Hadoop" in check_output(spark, as_location(f"{remote}/run"))
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
