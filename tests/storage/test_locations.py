import io
import pickle
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from equitok import EquitokError
from equitok.storage import ranged
from equitok.storage.copies import local_copy, local_tokenizer, naming_originals, original
from equitok.storage.deltalog import Addition, commit, reaching_log
from equitok.storage.deltatable import read_table, vacuum
from equitok.storage.fields import LocationField
from equitok.storage.files import files_below, replacing, write_files
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import as_location, local_path, portable
from equitok.storage.parquet import open_parquet
from equitok.storage.s3 import arrow_options, needs_hadoop


@pytest.mark.parametrize(
    ("location", "path"),
    [
        ("runs/a%20b", Path("runs/a%20b")),
        ("file:/runs/a%20b", Path("/runs/a b")),
        ("file:///runs/a#1?", Path("/runs/a#1?")),
        ("file://localhost/runs", Path("/runs")),
        ("hdfs:///runs", None),
        ("s3a://bucket/runs", None),
    ],
)
def test_a_location_is_a_local_path_or_a_uri(location, path):
    assert local_path(location) == path


@pytest.mark.parametrize(
    ("location", "name"),
    [
        ("s3a://bucket/runs/", "s3a://bucket/runs"),
        ("S3://bucket//a b/./50%/", "s3://bucket/a b/50%"),
        (Path("s3a://bucket/run"), "s3a://bucket/run"),
        ("s3://bucket", "s3://bucket"),
        ("hdfs:/runs", "hdfs:///runs"),
        ("hdfs://host:8020/runs", "hdfs://host:8020/runs"),
    ],
)
def test_a_uri_has_one_spelling_which_a_setting_keeps(location, name):
    setting = TypeAdapter(LocationField)
    uri = pickle.loads(pickle.dumps(setting.validate_python(location)))
    assert (uri, str(uri), setting.dump_python(uri, mode="json")) == (as_location(name), name, name)


@pytest.mark.parametrize("scheme", ["s3", "s3a"])
def test_files_are_written_listed_read_and_removed(s3, scheme):
    folder = as_location(s3.uri("a b%20é", scheme))
    write_files(folder, {"one.gz": b"not compressed", "below/two": b""})
    assert s3.get("a b%20é/one.gz") == local_copy(folder / "one.gz").read_bytes() == b"not compressed"
    assert [(entry.name, entry.is_dir) for entry in folder.entries()] == [("below", True), ("one.gz", False)]
    assert [(entry.name, entry.size) for entry in folder.entries(recursive=True)] == [("below/two", 0), ("one.gz", 14)]
    assert pickle.loads(pickle.dumps(portable(folder) / "one.gz")).read_bytes() == b"not compressed"
    (folder / "one.gz").unlink()
    (folder / "one.gz").unlink()
    with pytest.raises(FileNotFoundError, match=f"{scheme}://.*one.gz"):
        (folder / "one.gz").read_bytes()
    folder.remove_tree()
    assert s3.names() == []


def test_a_failed_write_leaves_the_old_file(s3):
    uri = s3.put("file", b"old")
    with pytest.raises(KeyboardInterrupt), replacing(uri) as path:
        path.write_bytes(b"half")
        raise KeyboardInterrupt
    assert s3.get("file") == b"old"


def test_a_tokenizer_is_copied_without_weights_or_tables_and_keeps_its_name_in_errors(s3):
    for name in ("manifest.json", "tokenizer/tokenizer.json", "tokenizer/model.safetensors", "tables/words/part"):
        s3.put(f"run/{name}", b"[]")
    copy = local_tokenizer(s3.uri("run"))
    assert files_below(copy) == ["manifest.json", "tokenizer/tokenizer.json"]
    assert str(original(copy)) == s3.uri("run")
    with pytest.raises(EquitokError, match=f"^{s3.uri('run/manifest.json')} should hold"), naming_originals():
        read_object(copy / "manifest.json")


def test_a_table_in_the_store_is_committed_to_and_vacuumed(s3, tmp_path):
    table = as_location(s3.uri("table", "s3a"))
    for number in (1, 2):
        with replacing(table / f"part-{number}.parquet") as path:
            pq.write_table(rows := pa.table({"n": [number]}), path)
            size = path.stat().st_size
        with reaching_log(table) as log:
            commit(log, rows.schema, [Addition(path.name, size, {"numRecords": 1})])
    assert read_table(table) == DeltaTable(s3.download("table", tmp_path)).to_pyarrow_table() == rows
    assert vacuum(table) == size
    assert [name for name in s3.names("table") if "part" in name] == ["part-2.parquet"]


@given(st.lists(st.tuples(st.none() | st.integers(0, 300), st.integers(0, 80))))
def test_a_file_read_by_ranges_behaves_as_one_in_memory(moves):
    content = bytes(range(256))
    with patch.multiple(ranged, _FIRST_BYTES=4, _MOST_BYTES=32):
        raw = ranged._RangedFile(lambda start, count: content[start : start + count], len(content), lambda: None)
        with io.BufferedReader(raw, 2) as ours, io.BytesIO(content) as twin:
            for offset, count in [*moves, (None, -1)]:
                assert offset is None or ours.seek(offset) == twin.seek(offset)
                assert ours.read(count) == twin.read(count)


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        (
            {"endpoint": "s3.amazonaws.com", "access.key": "a", "secret.key": "b"},
            {"access_key": "a", "secret_key": "b"},
        ),
        (
            {"endpoint": "x", "bucket.b.endpoint": "10.0.0.1:9000", "connection.ssl.enabled": "false"},
            {"endpoint_override": "10.0.0.1:9000", "scheme": "http"},
        ),
        ({"endpoint": "http://minio", "path.style.access": "true"}, {"endpoint_override": "http://minio"}),
        (
            {"endpoint": "s3.eu-west-1.amazonaws.com"},
            {
                "endpoint_override": "s3.eu-west-1.amazonaws.com",
                "region": "eu-west-1",
                "force_virtual_addressing": True,
            },
        ),
        ({"aws.credentials.provider": "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"}, {"anonymous": True}),
        ({"bucket.other.encryption.algorithm": "SSE-KMS", "requester.pays.enabled": "false"}, {}),
        ({"bucket.b.encryption.algorithm": "SSE-KMS"}, None),
        ({"assumed.role.arn": "arn"}, None),
        ({"aws.credentials.provider": "com.example.VaultProvider"}, None),
    ],
)
def test_hadoops_s3_settings_reach_pyarrow_or_are_left_to_hadoop(monkeypatch, settings, options):
    monkeypatch.setattr("os.environ", {})
    settings = {f"fs.s3a.{name}": value for name, value in settings.items()}
    assert (None if needs_hadoop(settings, "b") else arrow_options(settings, "b")) == options


def test_an_unknown_scheme_is_refused_by_name():
    with pytest.raises(EquitokError, match="no driver for nosuch://"):
        as_location("nosuch://host/file").exists()


def test_a_small_parquet_file_takes_one_request():
    pq.write_table(pa.table({"a": range(9999), "b": range(9999)}), stored := io.BytesIO(), row_group_size=999)
    content, requests = stored.getvalue(), []

    def fetch(start, count):
        requests.append((start, count))
        return content[start : start + count]

    with ranged.open_ranged(fetch, len(content), lambda: None) as file:
        assert open_parquet(file).read().num_rows == 9999
    assert requests == [(0, len(content))]


def test_an_upload_that_the_store_refuses_is_an_error(s3, monkeypatch):
    target = as_location(s3.uri("a.bin"))
    target.write_bytes(b"old")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(OSError, match=r"a\.bin"):
        target.write_bytes(b"new")
    assert s3.get("a.bin") == b"old"
