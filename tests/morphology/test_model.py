"""Viterbi segmentation, held against the morfessor package, and the model's file."""

import pickle
import random

import pyarrow as pa
import pytest

from equitok import EquitokError, morphology
from equitok.morphology import Model, package
from equitok.morphology.cuts import pieces

ENGLISH = Model({"un": 50, "lock": 40, "ed": 60, "walk": 30, "ing": 70}, word_tokens=120)


@pytest.mark.parametrize(("dampening", "weight"), [("none", 1.0), ("log", 2.5), ("ones", 1.0)])
def test_viterbi_equals_the_package_on_seen_and_unseen_words(lexicon, dampening, weight):
    analyses = morphology.train(lexicon[0], morphology.dampen(lexicon[1], dampening), corpus_weight=weight)
    rng, seen = random.Random(2), lexicon[0].to_pylist()
    unseen = ["".join(rng.choices([*seen, *"xyž?" * 60], k=rng.randint(1, 5)))[:100] for _ in range(300)]
    words = [*seen, *unseen, "s" * 70, "q" * 45]
    oracle = package.baseline_model(analyses)
    assert analyses.model().segment(pa.array(words)).to_pylist() == [oracle.viterbi_segment(word)[0] for word in words]


def test_cuts_fall_inside_words_and_not_at_spaces_or_punctuation():
    texts = pa.array(["skipped", " unlocked", "(walking", "", "walked unlocking.", "42"])[1:]
    assert pieces(texts, ENGLISH.cuts(texts)).to_pylist() == [
        [" un", "lock", "ed"],
        ["(walk", "ing"],
        [],
        ["walk", "ed un", "lock", "ing."],
        ["42"],
    ]


def test_a_very_long_word_gets_no_cuts_and_its_neighbour_does():
    texts = pa.array(["lock" * 250_000 + " unlock"])
    assert ENGLISH.cuts(texts).nonzero()[0].tolist() == [1_000_003]


def test_a_model_survives_its_file_and_a_trip_to_an_executor(tmp_path):
    model = Model({"a\x00b": 2, "\u2028": 1, '"#': 2**40}, 7, 0.1 + 0.2)
    (tmp_path / "model.json").write_text(model.to_json(), encoding="utf-8")
    assert Model.load(tmp_path / "model.json") == model
    assert model.cost == pickle.loads(pickle.dumps(model)).cost


@pytest.mark.parametrize("content", ["", "[]", '{"version": 2}', '{"version": 1, "morphs": []}'])
def test_a_damaged_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "model.json").write_text(content)
    with pytest.raises(EquitokError, match=r"model\.json"):
        Model.load(tmp_path / "model.json")
