"""`read_limit` reads about that many bytes of each language, and the same ones wherever the corpus is."""

import gzip
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from corpus_files import records, sources, texts
from equitok import EquitokError, reading
from equitok.storage.files import write_files

LINES = [f"This is the line number {number:06}." for number in range(20_000)]


def joined(lines):
    return "".join(f"{line}\n" for line in lines).encode()


@pytest.fixture(params=["one file", "small files", "gzip", "parquet", "delta"])
def corpus(request, tmp_path):
    folder = tmp_path / "corpus"
    folder.mkdir()
    if request.param == "parquet":
        pq.write_table(pa.table({"text": LINES}), folder / "a.parquet", row_group_size=200)
    elif request.param == "delta":
        write_deltalake(folder, pa.table({"text": LINES, "n": [n % 80 for n in range(len(LINES))]}), partition_by="n")
    else:
        count, (suffix, pack) = 1 if request.param == "one file" else 100, ("txt", bytes)
        suffix, pack = ("txt.gz", gzip.compress) if request.param == "gzip" else (suffix, pack)
        write_files(folder, {f"{n}.{suffix}": pack(joined(LINES[n::count])) for n in range(count)})
    return folder


def test_a_fifth_of_the_bytes_gives_a_fifth_of_the_text_by_the_seed_alone(corpus, tmp_path):
    total = sources(corpus)[0].size
    chosen = texts(corpus, read_limit=total // 5)
    assert len(set(chosen)) == len(chosen) == pytest.approx(len(LINES) / 5, rel=0.15)
    assert set(chosen) <= {f"{line}\n" for line in LINES}
    assert texts(shutil.copytree(corpus, tmp_path / "moved"), read_limit=total // 5, partitions=37) == chosen
    assert texts(corpus, read_limit=total // 5, seed=1) != chosen
    (account,) = reading.unread(sources(corpus, read_limit=total // 5)).values()
    assert account["bytes_read"] == total - account["bytes_not_read"] == pytest.approx(total / 5, rel=0.05)
    assert sources(corpus, read_limit=total // 5)[0].fingerprint() != sources(corpus)[0].fingerprint()
    assert reading.unread(sources(corpus, read_limit=total)) == {}


def test_a_store_gives_the_choice_of_a_disk(tmp_path, s3):
    write_files(tmp_path, {f"{n}.txt": joined(LINES[n::5]) for n in range(5)})
    assert texts(s3.put("elsewhere", tmp_path), read_limit=50_000) == texts(tmp_path, read_limit=50_000)


def test_each_language_of_a_partitioned_table_has_its_own_limit(tmp_path):
    rows = pa.table({"text": LINES, "lang": ["lg"] * 100 + ["en"] * (len(LINES) - 100)})
    pq.write_to_dataset(rows, tmp_path, partition_cols=["lang"], row_group_size=200)
    langs = [record["lang"] for record in records(tmp_path, None, read_limit=20_000)]
    assert langs.count("lg") == 100 < langs.count("en") < len(LINES) / 4
    assert list(reading.unread(sources(tmp_path, None, read_limit=20_000))) == ["en"]


def test_input_that_cannot_be_limited_is_refused(tmp_path):
    pq.write_table(pa.table({"text": LINES, "lang": ["en"] * len(LINES)}), tmp_path / "a.parquet")
    with pytest.raises(EquitokError, match=r"read_limit.*mix languages"):
        sources(tmp_path, None, read_limit=1000)
    with pytest.raises(EquitokError, match=r"read_limit.*iterable"):
        sources(LINES, spool=tmp_path, read_limit=1000)


def test_a_language_code_that_is_also_a_source_extension_is_divided(tmp_path):
    (tmp_path / "train.pl").write_bytes(joined(LINES))
    assert len(texts(tmp_path, read_limit=len(joined(LINES)) // 5)) == pytest.approx(len(LINES) / 5, rel=0.05)


def test_a_file_that_cannot_be_cut_is_read_whole_and_named(tmp_path, caplog):
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(joined(LINES)))
    assert len(texts(tmp_path, read_limit=1000)) == len(LINES)
    assert "over read_limit" in caplog.text
    assert "a.txt.gz" in caplog.text


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("others", ["parquet", "json"])
def test_files_that_divide_otherwise_than_the_largest_are_counted_as_they_are_read(tmp_path, others, seed):
    pq.write_table(pa.table({"text": LINES[:3000]}), tmp_path / "large.parquet", 50, compression="none")
    for start in range(3000, 20_000, 1000):
        lines, path = LINES[start : start + 1000], tmp_path / f"{start}.{others}"
        if others == "json":
            path.write_text(json.dumps(lines))
        else:
            pq.write_table(pa.table({"text": lines}), path, compression="none")
    total = sources(tmp_path)[0].size
    (account,) = reading.unread(sources(tmp_path, read_limit=total // 4, seed=seed)).values()
    share = len(texts(tmp_path, read_limit=total // 4, seed=seed)) / len(LINES)
    assert share == pytest.approx(account["bytes_read"] / total, rel=0.1)
    assert share == pytest.approx(1 / 4, rel=0.2)


@pytest.mark.parametrize("seed", range(6))
def test_a_tiny_file_does_not_stand_in_for_the_limit(tmp_path, seed):
    files = {f"{n}.txt.gz": gzip.compress(joined(LINES[n::2])) for n in range(2)}
    write_files(tmp_path, files | {"tail.txt.gz": gzip.compress(b"One line")})
    assert len(texts(tmp_path, read_limit=5000, seed=seed)) >= len(LINES) // 2
