"""Which morphemes get a private-use code."""

import numpy as np
import pyarrow as pa

from equitok.morphology.codes import rank_by_saving, share_codes


def test_morphemes_rank_by_characters_saved_and_single_characters_save_none():
    words = pa.array([["walk", "s"], ["walk", "ed"], ["ال", "b"], ["ab", "ab"]], pa.large_list(pa.large_string()))
    assert rank_by_saving(words, np.array([1, 2, 10, 1])).to_pylist() == ["ال", "walk", "ab", "ed"]


def test_languages_share_codes_evenly_and_a_shared_morpheme_gets_one():
    chosen = share_codes({"en": ["on", "ed", "er", "ly"], "de": ["on", "ge", "er", "st"]}, 5)
    assert chosen == {"on": "de", "ed": "en", "ge": "de", "er": "en", "st": "de"}


def test_a_language_with_too_few_morphemes_passes_its_codes_on():
    rankings = {"a": ["aa"], "b": ["b1", "b2", "b3", "b4"], "c": []}
    assert list(share_codes(rankings, 4)) == ["aa", "b1", "b2", "b3"]
    assert len(share_codes(rankings, 100)) == 5
