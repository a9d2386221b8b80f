"""Counting and scanning, against the obvious Python."""

import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equitok import EquitokError
from equitok.text.batches import word_batches
from equitok.text.splitter import SplitRule, WordCounter, kernels, scan
from equitok.text.sums import letter_words


def drained(counter):
    words, counts = counter.drain()
    table = dict(zip(words.to_pylist(), counts.tolist(), strict=True))
    assert len(table) == len(words)
    return table


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_counts_equal_those_of_splitting_each_text(kind):
    rng = random.Random(1)
    texts = ["".join(rng.choices("abك\0 \n", [9, 9, 9, 1, 2, 1], k=rng.randrange(900))) for _ in range(1500)]
    weights = [rng.choice([0, 1, 2**33]) for _ in texts]
    expected = Counter()
    for text, weight in zip(texts[3:], weights[3:], strict=True):
        for word in SplitRule().split(text):
            expected[word] += weight
    counter = WordCounter(SplitRule(), 40)
    counter.add(pa.array(texts, kind)[3:], weights[3:])
    assert counter.pruned == sum(count for word, count in expected.items() if len(word.encode()) > 40) > 0
    full = counter.memory
    assert drained(counter) == {word: count for word, count in expected.items() if count and len(word.encode()) <= 40}
    assert counter.memory < full
    assert drained(counter) == {}


def test_ready_words_are_not_split_and_may_differ_only_in_trailing_zeros():
    counter = WordCounter(SplitRule(), 100)
    counter.add_words(pa.array(["a b", "a", "a\0", None, "", "a b"]), [1, 2, 3, 4, 5, 2**40])
    assert drained(counter) == {"a b": 2**40 + 1, "a": 2, "a\0": 3}


def test_negative_weights_take_words_away():
    counter, long = WordCounter(SplitRule(), 40), " " + "b" * 30
    counter.add(pa.array([f"a{long} c", f"a{long} {'d' * 50}", f"e{long}"]), [3, -3, -1])
    counter.add_words(pa.array([long, " c"]), [1, -1])
    assert (drained(counter), counter.pruned) == ({" c": 2, "e": -1}, -3)


def test_a_count_that_overflows_is_an_error():
    with pytest.raises(EquitokError, match="Scale the counts down"):
        WordCounter(SplitRule(), 100).add_words(pa.array(["a", "a"]), [2**62, 2**62])


def lexicon(table, max_chars):
    return letter_words(word_batches("xx", pa.array(table, pa.large_string()), np.array([*table.values()])), max_chars)


def test_a_lexicon_has_summed_words_of_letters_by_falling_count():
    table = {" cat": 2, "cat": 1, "«cat": 1, " كَتب": 4, "a1": 9, " ": 9, "..a": 9, " toolong": 9, "dog": 5}
    words, counts = lexicon(table, 6)
    assert (words.to_pylist(), counts.tolist()) == (["dog", "cat", "كَتب"], [5, 4, 4])
    assert len(lexicon({}, 6)[0]) == 0


@given(
    st.dictionaries(st.tuples(st.sampled_from(["", "a" * 7, "ك" * 8]), st.text("abك", min_size=1)), st.integers(1, 3))
)
def test_a_lexicon_breaks_ties_by_bytes(parts):
    table = {"".join(word): count for word, count in parts.items()}
    words, _ = lexicon(table, 1000)
    assert words.to_pylist() == sorted(table, key=lambda word: (-table[word], word.encode()))


def first_invalid(data):
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return error.start
    return -1


@pytest.mark.parametrize("name", kernels.available())
def test_validation_finds_the_byte_that_python_finds(name, monkeypatch):
    monkeypatch.setenv("EQUITOK_SIMD", name)
    rng = random.Random(2)
    edges = b"\x00\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff"

    def sound():
        return "".join(rng.choices("aكሀ😀", k=rng.choice([0, rng.randrange(70)]))).encode()

    texts = [sound() + bytes(rng.choices(edges, k=rng.randrange(5))) + sound() for _ in range(20_000)]
    assert scan.first_invalid(pa.array(texts)).tolist() == list(map(first_invalid, texts))
    assert scan.first_invalid(pa.array([b"a\xd9", b"\x83"])).tolist() == [1, 0]


@given(st.lists(st.text(max_size=200)))
def test_characters_are_counted(texts):
    array = pa.array(texts, pa.string())
    assert scan.count_chars(array).tolist() == list(map(len, texts))
    counts = scan.code_point_counts(array)
    assert {chr(code): counts[code] for code in np.flatnonzero(counts)} == Counter("".join(texts))


def test_hashes_of_similar_texts_are_distinct_and_even_in_every_bit():
    texts = pa.array([f"{'x' * (number % 40)}{number}" for number in range(40_000)] + ["\0" * n for n in range(40)])
    hashes = np.concatenate([scan.content_hash(texts, seed) for seed in (0, 1)])
    assert len(set(hashes.tolist())) == len(hashes)
    assert np.abs(np.unpackbits(hashes.view(np.uint8)).reshape(-1, 64).mean(axis=0) - 0.5).max() < 0.01


def test_letters_are_counted_by_script():
    assert scan.script_counts(pa.array(["abc 12 كتَب", "ሰላም։ ա"])) == {
        "Latin": 3,
        "Arabic": 3,
        "Ethiopic": 3,
        "Armenian": 1,
    }
    assert scan.script_counts(pa.array(["12"])) == {}
