"""A path into a Delta table gives live rows or is refused, on this machine and in a store. Other input by URI."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from corpus_files import AWKWARD, FORMS, records, sources, texts, write
from equitok import EquitokError, reading
from equitok.settings import Settings


@pytest.fixture(params=["local", pytest.param("s3", marks=pytest.mark.programs)])
def publish(request, tmp_path):
    """Gives the path or URI of `tmp_path` as it then is."""
    return (
        (lambda: request.getfixturevalue("s3").put("in", tmp_path, "s3a"))
        if request.param == "s3"
        else tmp_path.__str__
    )


@pytest.fixture
def table(tmp_path):
    columns = {"lang": ["en", "en", "en", "it's a/b", None], "year": [1, 1, 2, 1, 1]}
    rows = pa.table(columns | {"text": ["gone", "kept", "later", "odd", "none"]})
    write_deltalake(tmp_path / "lake/t", rows, partition_by=list(columns))
    DeltaTable(tmp_path / "lake/t").delete("text = 'gone'")
    return tmp_path / "lake/t"


def test_a_partition_folder_is_its_live_rows(table, publish):
    (odd,) = table.glob("lang=it*")
    root = publish()
    expected = {
        "/lang=en": ["kept", "later"],
        "/lang=en/year=1/": ["kept"],
        "/lang=en/year=1@v0": ["gone", "kept"],
        "@v0/lang=en/year=1": ["gone", "kept"],
        f"/{odd.name}": ["odd"],
        "/lang=__HIVE_DEFAULT_PARTITION__": ["none"],
    }
    assert {path: sorted(map(str.strip, texts(f"{root}/lake/t{path}"))) for path in expected} == expected


def test_any_other_path_to_a_tables_files_is_refused_by_name(table, publish):
    file = next(table.rglob("*.parquet")).relative_to(table)
    root = publish()
    for path in ("lake", "lake/*", "**/*.parquet", "lake/t/*", "lake/t/lang=e*", f"lake/t/{file}", "lake/t/_delta_log"):
        with pytest.raises(EquitokError, match=r"Delta table .*lake/t,|lake/t is a Delta table"):
            records(f"{root}/{path}")
    for path, cause in {"lang=fr": "no live rows in lang=fr", "text=kept": "not partitioned by text"}.items():
        with pytest.raises(EquitokError, match=cause):
            records(f"{root}/lake/t/{path}")


def test_a_link_into_a_table_is_refused(table, tmp_path):
    (tmp_path / "link").symlink_to(table / "lang=en")
    with pytest.raises(EquitokError, match=r"Delta table .*lake/t,"):
        records(tmp_path / "link")


def test_every_pass_reads_the_version_of_the_first(table, publish):
    found = sources(f"{publish()}/lake/t/lang=en")
    before = found[0].fingerprint()
    DeltaTable(table).delete("text = 'kept'")
    assert texts(f"{publish()}/lake/t/lang=en") == ["later\n"]
    (split,) = reading.splits(found, Settings())
    assert sum(map(len, split.read())) == 2
    assert found[0].fingerprint() == before


def test_folders_and_globs_are_the_same_in_a_store(tmp_path, publish):
    for name in ("a.txt", "[a].txt", "x/b.txt", "x/y/c.txt", "x/README.md", "_z/d.txt", ".e.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name.rpartition("/")[2].removesuffix(".txt"))
    root = publish()
    expected = {"": "[a] a b c", "/[a].txt": "[a]", "/[ab].txt": "a", "/x/*": "b c", "/x/**/*.txt": "b c", "/_z": "d"}
    expected |= {"/*.txt": "[a] a", "/?/y": "c"}
    assert {path: " ".join(sorted(map(str.strip, texts(root + path)))) for path in expected} == expected
    with pytest.raises(FileNotFoundError, match="No such file or folder"):
        records(f"{root}/x/*.csv")


def test_every_form_is_read_from_a_store_in_splits(tmp_path, s3):
    for name in FORMS:
        write(tmp_path, name, AWKWARD)
    assert texts(s3.put("in", tmp_path), partitions=100) == [f"{text}\n" for text in AWKWARD] * len(FORMS)


def test_a_version_is_read_in_the_order_of_its_files_from_a_checkpoint_too(tmp_path, publish):
    for part in range(6):
        write_deltalake(tmp_path / "t", pa.table({"text": [f"{part} {n}" for n in range(3)]}), mode="append")
        if part == 3:
            DeltaTable(tmp_path / "t").create_checkpoint()
    root = publish()
    for version in (1, 5):
        files = sorted(DeltaTable(tmp_path / "t", version=version).file_uris())
        expected = [f"{text}\n" for file in files for text in pq.read_table(file)["text"].to_pylist()]
        assert texts(f"{root}/t@v{version}") == texts(f"{root}/t@v{version}", partitions=50) == expected


def test_a_column_that_was_added_later_is_null_in_older_files(tmp_path):
    write_deltalake(tmp_path, pa.table({"id": [1]}))
    write_deltalake(tmp_path, pa.table({"id": [2], "text": ["new"]}), mode="append", schema_mode="merge")
    assert {record["text"] or record["reason"] for record in records(tmp_path)} == {"new\n", "'text' is null"}


def test_a_table_with_no_rows_has_no_records(tmp_path):
    DeltaTable.create(tmp_path, pa.schema({"lang": pa.string(), "text": pa.string()}), partition_by="lang")
    assert records(tmp_path, None) == []


def test_a_damaged_file_of_a_table_is_named(tmp_path):
    write_deltalake(tmp_path, pa.table({"text": ["a"]}))
    (file,) = tmp_path.glob("*.parquet")
    for content in (file.read_bytes()[:-20], b"PA"):
        file.write_bytes(content)
        with pytest.raises(EquitokError, match=f"{file.name} is damaged"):
            records(tmp_path)
