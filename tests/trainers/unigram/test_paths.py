"""The C search against its twin."""

import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import prose
import unigram_twin as twin
from equitok import EquitokError
from equitok.text.splitter import SplitRule, WordCounter
from equitok.trainers.unigram.paths import USAGE, PathFinder, windows

LETTERS = "ab é語😀"


def array(texts):
    return pa.array(texts, pa.large_string())


def by_token(tokens, numbers):
    return {token: number for token, number in zip(tokens, numbers.tolist(), strict=True) if number}


def drained(counter):
    words, counts = counter.drain()
    return by_token(words.to_pylist(), counts)


def counted(texts, weights, tokens):
    usage, pairs = np.zeros(len(tokens), USAGE), WordCounter(SplitRule())
    total = PathFinder(array(tokens)).count(texts, np.array(weights, np.int64), usage, pairs)
    return total, *(by_token(tokens, usage[field]) for field in USAGE.names), drained(pairs)


def pieces_of(texts, chance, count, longest):
    """Random parts of the texts, so that many of them match and overlap."""
    starts = [(text, chance.randrange(len(text))) for text in chance.choices(texts, k=count)]
    return sorted({text[start : start + chance.randint(1, longest)] for text, start in starts})


@settings(max_examples=300)
@given(st.lists(st.text(LETTERS, min_size=1, max_size=7), min_size=1, max_size=3), st.integers(0, 20), st.randoms())
def test_uses_losses_and_pairs_equal_those_of_listing_every_path(texts, size, chance):
    tokens, weights = pieces_of(texts, chance, size, 4), [chance.choice([1, 3, 2**33]) for _ in texts]
    sliced = array(["skipped", *texts, ""])[1:]
    assert counted(sliced, [*weights, 1], tokens) == twin.count(texts, weights, set(tokens))


def test_agreement_and_its_candidates_equal_those_of_listing_every_path():
    chance, seen = random.Random(0), Counter()
    for _ in range(600):
        word = "".join(chance.sample("abcdef é語", chance.randint(1, 7)))
        tokens = pieces_of([word], chance, 12, 4)[:8]
        # Distinct powers of two give every path its own cost.
        ties = dict(zip(tokens, chance.sample([1 << bit for bit in range(8)], len(tokens)), strict=True))
        boundaries = {place for place in range(1, len(word)) if chance.random() < 0.4}
        cuts, candidates = np.zeros(len(word.encode()), np.uint8), WordCounter(SplitRule())
        cuts[[len(word[:place].encode()) for place in boundaries]] = 1
        arguments = np.array(list(ties.values()), np.uint8), array([word]), np.ones(1, np.int64), cuts, candidates
        agreement, overlap = PathFinder(array(tokens)).align(*arguments)
        found = *(by_token(tokens, agreement[field]) for field in agreement.dtype.names), overlap.item()
        expected = twin.align(word, boundaries, ties)
        assert (*found, drained(candidates)) == expected
        seen.update(unwanted=found[0] != found[1], harmful=int(agreement["loss"].min() < 0), proposed=len(expected[-1]))
    assert min(seen.values()) > 10


def test_long_texts_in_one_batch_give_the_sums_of_each_alone():
    chance = random.Random(1)
    texts = [" ".join(prose.lines(lang, 12, seed)) for seed in range(12) for lang in prose.LANGUAGES]
    texts += ["a" * 700, "ab" * 500]
    tokens = sorted({*pieces_of(texts, chance, 3000, 6), *pieces_of(texts, chance, 2000, 31), "a" * 31})
    total, *together = counted(array(texts), [1] * len(texts), tokens)
    assert total == sum(twin.fewest_tokens(text, set(tokens)) for text in texts)
    alone = [counted(array([text]), [1], tokens)[1:] for text in texts]
    assert together == [sum(map(Counter, parts), Counter()) for parts in zip(*alone, strict=True)]


def test_losses_in_long_texts_equal_those_of_searching_again_without_each_token():
    chance = random.Random(2)
    texts = ["".join(chance.choices(LETTERS[:size], k=150)) for size in (1, 2, 3, 6, 6)]
    tokens = sorted({*pieces_of(texts, chance, 60, 5), *pieces_of(texts, chance, 30, 31)})
    losses = sum((twin.losses(text, set(tokens)) for text in texts), Counter())
    assert counted(array(texts), [1] * len(texts), tokens)[3] == losses
    assert max(losses.values()) > 10


def test_windows_are_short_whole_characters_that_join_to_the_texts():
    texts = ["", "short", "語" * 5000, "some words " * 1000, "line\n" * 2000]
    parts, weights = windows(array(texts), np.arange(len(texts)))
    parts.validate(full=True)
    assert max(len(part.encode()) for part in parts.to_pylist()) <= 4096
    by_text = [parts.filter(pa.array(weights == row)).to_pylist() for row in range(len(texts))]
    assert list(map("".join, by_text)) == texts
    assert all(part.startswith(" ") for part in by_text[3][1:])
    assert all(part.endswith("\n") for part in by_text[4])


def test_a_token_that_is_too_long_is_refused():
    with pytest.raises(EquitokError, match="more than 31 characters"):
        PathFinder(array(["a", "a" * 32]))
