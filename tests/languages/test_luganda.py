"""Luganda syllables, against their grammar as a regular expression, and the recipe."""

import random
import re
from itertools import accumulate

import pytest

import equitok
import prose
from equitok.languages import luganda
from recipes import held_out, stock_ids, token_count, train_on_corpus

EXAMPLES = (
    "o-mu-ntu a-baa-na sse-bo wee-ba-le e-nnyu-mba e-kya-lo e-mbwa e-ggwa-nga o-ku-nywa o-mwa-na e-mpo-lo-go-ma "
    "e-ŋŋo-ma Ka-mpa-la ng'o-mbe n-'-a-baa-na ng’o-mbe a-e-i s-t-ra-p"
)
SYLLABLE = re.compile(
    r"(?:(?:ng['’]|nny|ny|m[bpfv]|n[cdfgjkstvz]|([bcdfghjklmnpqrstvwxyzŋ])\1?)[wy]?)?([aeiou])\2?|.", re.I | re.S
)


@pytest.mark.parametrize("example", EXAMPLES.split())
def test_the_examples_syllabify_as_shown_in_any_case(example):
    for case in (str, str.upper, str.swapcase):
        assert luganda.syllabify(case(example).replace("-", "")) == case(example).split("-")


def test_any_text_syllabifies_as_the_grammar_says_and_is_rewritten_a_syllable_at_a_time():
    rng = random.Random(1)
    text = "".join(rng.choices([*"aaAeiouUnnNmMgGyYwwbkŋŊ'’ z.é\n\ue000", "ng", "nny"], k=60_000))
    assert luganda.syllabify(text) == [match[0] for match in SYLLABLE.finditer(text)]
    rewriter = equitok.ByteRewriter(luganda.table())
    assert rewriter.rewrite_text(text[:5000]) == "".join(map(rewriter.rewrite_text, luganda.syllabify(text[:5000])))
    assert rewriter.restore_text(rewriter.rewrite_text(text)) == text


def test_a_truth_file_replaces_the_built_in_set(tmp_path):
    lines = ["omuntu"] * 50
    (tmp_path / "truth.txt").write_text("muntu\n")
    settings = {"recipe": "luganda", "num_merges": 1, "guided_part": 1}
    assert equitok.train({"lg": lines}, **settings).tokenize("omuntu", style="text") == ["omu", "ntu"]
    own = equitok.train({"lg": lines}, **settings, truth=tmp_path / "truth.txt")
    assert own.tokenize("omuntu", style="text") == ["o", "muntu"]


def test_a_likely_syllable_that_the_corpus_lacks_is_one_token():
    lines = prose.lines("lg", 300)
    assert "ke" not in "".join(lines)
    assert len(equitok.train({"lg": lines}, "luganda", vocab_size=2500).encode("ke")) == 1


def test_the_recipe_meets_its_targets_on_real_text(corpora, tmp_path):
    tokenizer = train_on_corpus(corpora, "lg", "luganda", tmp_path)
    lines = held_out(corpora, "lg")
    ids = tokenizer.encode_batch(lines)
    assert tokenizer.vocab_size == 8000
    assert token_count(tokenizer, lines) <= 38_927
    assert ids == stock_ids(tmp_path, lines)
    assert list(map(tokenizer.decode, ids)) == lines
    for line in lines:
        edges = {0, *accumulate(map(len, luganda.syllabify(line)))}
        assert {edge for span in tokenizer.encode_with_offsets(line)[1] for edge in span} <= edges
