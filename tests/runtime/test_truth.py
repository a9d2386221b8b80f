import pickle

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import specimens
from equitok import TruthSet


@given(st.lists(st.text("abŋሉ", max_size=4)), st.text("abŋሉ "))
def test_every_occurrence_is_found_in_characters(morphemes, text):
    spans = [(start, end) for start in range(len(text)) for end in range(start + 1, len(text) + 1)]
    assert TruthSet(morphemes).find(text) == [(a, b, text[a:b]) for a, b in spans if text[a:b] in morphemes]


def test_cuts_are_the_inner_edges_of_the_longest_matches():
    truth = pickle.loads(pickle.dumps(TruthSet(["omu", "mu", "omun", "tu"])))
    cuts = truth.cuts(pa.array(["x", "omuntu", " mux", "", "om", "u"])[1:])
    assert "".join(map(str, cuts)) == "000010" + "0101" + "00" + "0"


@pytest.mark.parametrize("kind", ["plain", "codes", "longest", "arabic"])
def test_the_fused_call_equals_the_two_calls(kind):
    tokenizer, truth = specimens.tokenizer(kind), TruthSet(specimens.MORPHEMES)
    for text in ("", specimens.HARD + "\n".join(specimens.LINES * 2)):
        assert tokenizer.encode_with_matches(text, truth) == (tokenizer.encode(text), truth.find(text))
