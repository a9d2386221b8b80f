import random

import pyarrow as pa
import pytest

from equitok.backend.local import LocalBackend
from equitok.settings import Settings
from equitok.storage.folder import open_folder
from equitok.text.batches import WORDS, by_language

_random = random.Random(1)
ROWS = [
    {"lang": lang, "word": f"{_random.choice('aéب')}{number}", "count": max(1, _random.randrange(-60, 6))}
    for number in range(400)
    for lang in ("a", "b")
]


def check_top(backend):
    backend.save("words", backend.scatter(pa.Table.from_pylist(ROWS, WORDS), 3))
    ranked = sorted((row for row in ROWS if row["lang"] == "a"), key=lambda row: (-row["count"], row["word"].encode()))
    for limit in (10, 50, 500):  # few tie for the last place; most do; there is room for all
        found = backend.load("words").top("a", limit)["word"].to_pylist()
        assert sorted(found) == sorted(row["word"] for row in ranked[:limit])


def test_the_most_frequent_words_tie_by_their_bytes(tmp_path):
    check_top(LocalBackend(tmp_path, Settings()))


@pytest.mark.parametrize("small_bytes", [0, 1 << 20])
def test_spark_finds_the_same_most_frequent_words(spark, tmp_path, monkeypatch, small_bytes):
    from equitok.spark.backend import SparkBackend

    monkeypatch.setattr("equitok.spark.backend.SMALL_BYTES", small_bytes)
    with open_folder(tmp_path) as folder:
        check_top(SparkBackend(spark, folder, Settings()))


@pytest.mark.parametrize("langs", ["", "aa", "aab", "aba", ["ab", "a", "bab"]])
def test_batches_are_cut_by_language(langs):
    batch = pa.record_batch([pa.array(list(langs), pa.string())], ["lang"])
    assert {lang: len(rows) for lang, rows in by_language(iter([batch]))} == {lang: langs.count(lang) for lang in langs}
