import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from equitok.text import sums
from equitok.text.batches import WORDS, by_language, most_frequent

_random = random.Random(1)
ROWS = [
    {"lang": lang, "word": f"{_random.choice('aéب')}{number}", "count": max(1, _random.randrange(-60, 6))}
    for number in range(400)
    for lang in ("a", "b")
]


@pytest.mark.parametrize("limit", [10, 50, 1000])  # few tie for the last place; most do; there is room for all
def test_the_most_frequent_words_tie_by_their_bytes(limit):
    rows = [row for row in ROWS if row["lang"] == "a"]
    ranked = sorted(rows, key=lambda row: (-row["count"], row["word"].encode()))
    found = most_frequent(pa.Table.from_pylist(rows, WORDS), limit)["word"].to_pylist()
    assert sorted(found) == sorted(row["word"] for row in ranked[:limit])


@pytest.mark.parametrize("few_rows", [5, 300, 1 << 17])  # summed again and again; sharded; neither
def test_sums_from_several_threads_equal_those_of_a_counter(monkeypatch, few_rows):
    monkeypatch.setattr(sums, "_FEW_ROWS", few_rows)
    rows = _random.choices([*ROWS, {"lang": "a", "word": "", "count": 2}, {**ROWS[0], "word": "long" * 9}], k=4000)
    expected, held = Counter(), sums.WordSums()
    for row in rows:
        expected[row["lang"], row["word"]] += row["count"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(held.add, pa.Table.from_pylist(rows, WORDS).to_batches(200)))
    found = pa.Table.from_batches(held.drain_all(2)).to_pylist()
    assert sorted(((row["lang"], row["word"]), row["count"]) for row in found) == sorted(expected.items())


@pytest.mark.parametrize("langs", ["", "aa", "aab", "aba", ["ab", "a", "bab"]])
def test_batches_are_cut_by_language(langs):
    batch = pa.record_batch([pa.array(list(langs), pa.string())], ["lang"])
    assert {lang: len(rows) for lang, rows in by_language(iter([batch]))} == {lang: langs.count(lang) for lang in langs}
