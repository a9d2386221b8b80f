"""Training in C, held against the morfessor package."""

import gzip
import math
import random
import re
from collections import Counter

import morfessor
import numpy as np
import pyarrow as pa
import pytest

from equitok import EquitokError, morphology
from equitok.core import native
from equitok.morphology import package


class Steady(morfessor.BaselineModel):
    """The package's running sums drift, and the drift would decide between splits that cost the same."""

    def get_cost(self):
        return round(super().get_cost(), 5)


def splitmix(state):
    while True:
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


def test_the_logarithm_is_within_one_unit_of_the_last_place():
    rng = random.Random(0)
    counts = [*range(1, 5000), *(rng.randrange(1, 2**bits) for bits in range(2, 63) for _ in range(200))]
    errors = [abs(native.lib.eq_morfessor_log(n) - math.log(n)) / math.ulp(math.log(n)) for n in counts]
    assert max(errors) <= 1
    assert sum(errors) < len(errors) / 100


def test_log_dampening_rounds_as_the_package_does():
    counts = np.array([*range(1, 3000), 2**40, 2**62])
    assert morphology.dampen(counts, "log").tolist() == [round(math.log2(count + 1)) for count in counts.tolist()]


@pytest.mark.parametrize(("dampening", "weight"), [("none", 0.1), ("log", 1.0), ("ones", 1.0), ("ones", 0.4)])
def test_the_package_finds_the_same_morphs_when_it_visits_words_in_our_order(lexicon, dampening, weight):
    words, counts = lexicon[0], morphology.dampen(lexicon[1], dampening)
    analyses = morphology.train(words, counts, seed=7, corpus_weight=weight)

    oracle = Steady(corpusweight=weight)
    order, numbers = words.to_pylist(), splitmix(7)
    oracle.load_data(zip(counts.tolist(), order, strict=True))
    for _ in range(analyses.epochs):
        for left in range(len(order), 1, -1):
            pick = next(numbers) % left
            order[pick], order[left - 1] = order[left - 1], order[pick]
        for word in order:
            oracle._recursive_optimize(word)

    model = analyses.model()
    assert len(model.morphs) < len(words)
    assert model.morphs == dict(oracle.get_constructions())
    assert model.cost == pytest.approx(oracle.get_cost(), abs=1e-5)


def test_real_words_cost_at_most_one_percent_more_than_in_the_package(corpora):
    with gzip.open(corpora / "train" / "ar.txt.gz", "rt", encoding="utf-8") as file:
        found = Counter(re.findall(r"[^\W\d_]+", file.read(300_000))).most_common(3000)
    words, counts = pa.array([word for word, _ in found]), np.ones(len(found), np.int64)
    full, quick = (morphology.train(words, counts, search=search) for search in ("full", "quick"))
    theirs = morfessor.BaselineModel()
    theirs.load_data((1, word) for word, _ in found)
    random.seed(0)
    theirs.train_batch()
    assert max(full.model().cost, quick.model().cost) <= 1.01 * theirs.get_cost()
    assert quick.epochs < full.epochs


def test_the_seed_alone_decides_the_result(lexicon):
    words, counts = lexicon[0], morphology.dampen(lexicon[1], "ones")
    first, again, other = (morphology.train(words, counts, seed=seed).nodes for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("target", [250, 500])
def test_the_corpus_weight_moves_until_there_are_as_many_morphs_as_asked(lexicon, target):
    analyses = morphology.train(lexicon[0], morphology.dampen(lexicon[1], "log"), morph_types=target)
    assert len(analyses.model().morphs) == pytest.approx(target, rel=0.03)


def test_an_impossible_number_of_morphs_still_ends(lexicon):
    assert len(morphology.train(*lexicon, morph_types=10**6).model().morphs) <= len(lexicon[0])


def test_a_binary_file_loads_segments_and_trains_on_in_the_package(lexicon, tmp_path):
    words = lexicon[0]
    analyses = morphology.train(words, morphology.dampen(lexicon[1], "ones"))
    (tmp_path / "model.bin").write_bytes(package.binary_file(analyses))
    loaded = morfessor.MorfessorIO().read_binary_model_file(str(tmp_path / "model.bin"))

    assert loaded.get_cost() == pytest.approx(analyses.model().cost, rel=1e-10)
    assert Counter(morph for word in words.to_pylist() for morph in loaded.segment(word)) == analyses.model().morphs
    assert loaded.train_batch(max_epochs=1)[1] <= analyses.model().cost * 1.001


def test_no_words_give_a_model_that_cuts_nothing():
    model = morphology.train(pa.array([], pa.string()), np.empty(0, np.int64)).model()
    assert model.segment(pa.array(["word"])).to_pylist() == [["word"]]


@pytest.mark.parametrize(("word", "count"), [("", 1), ("a" * 101, 1), ("a", 0), ("a", 2**60)])
def test_impossible_words_and_counts_are_refused(word, count):
    with pytest.raises(EquitokError, match="Morfessor takes"):
        morphology.train(pa.array([word]), np.array([count]))
