"""Fidel decomposition, the default tokenizer and the recipe."""

import runpy
import unicodedata
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import equitok
import prose
from equitok.languages import amharic
from recipes import held_out, stock_ids, token_count, train_on_corpus

ETHIOPIC = [chr(code) for code in range(0x1F000) if unicodedata.name(chr(code), "").startswith("ETHIOPIC")]


def test_every_pair_of_ethiopic_characters_round_trips():
    text = " ".join(first + second for first in ETHIOPIC for second in ETHIOPIC)
    assert amharic.recompose(amharic.decompose(text)) == text
    tokenizer = equitok.Tokenizer.from_default()
    assert tokenizer.decode(tokenizer.encode_to_numpy(text)) == text


@given(st.text(st.sampled_from("ለልኣዊ፡ a1\n\ue000\ue001\ue011\uf8ff")))
def test_other_text_round_trips_even_with_the_vowel_symbols_in_it(text):
    assert amharic.recompose(amharic.decompose(text)) == text


def test_a_consonant_looks_the_same_before_every_vowel():
    assert {amharic.decompose(letter)[0] for letter in "ለሉሊላሌልሎሏⶀ"} == {"ል"}
    assert {amharic.decompose(letter)[0] for letter in "ቀቇቈቊቋቌቍ\U0001e7f0"} == {"ቅ"}
    assert len({amharic.decompose(letter)[1] for letter in "ሉሙሩቁኡዑ"}) == 1


def test_every_syllable_of_every_block_is_a_consonant_or_becomes_one():
    consonants = set(amharic.alphabet())
    assert all(amharic.decompose(letter)[0] in consonants for letter in ETHIOPIC if letter.isalpha())
    assert len(consonants) < 100


def test_cleaning_is_off_unless_asked_for():
    text, lines = " ሰላም,  world 12 ዓለም። ", prose.lines("am", 200)
    for settings, decoded in (({}, text), ({"normalizer": "amharic"}, "ሰላም ዓለም።")):
        tokenizer = equitok.train({"am": "\n".join(lines)}, "amharic", num_merges=100, **settings)
        assert tokenizer.detokenize(tokenizer.tokenize(text)) == decoded
    assert amharic.clean(text) == "ሰላም ዓለም።"


def test_the_wordspace_separates_words():
    tokenizer = equitok.train({"am": ["ሰላም፡ዓለም"] * 9}, "amharic", num_merges=50)
    assert tokenizer.tokenize("ሰላም፡ዓለም", style="text") == ["ሰላም", "፡ዓለም"]


def test_the_default_tokenizer_is_what_its_script_builds():
    built = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "build_amharic_default.py"))["train"]()
    default = equitok.Tokenizer.from_default()
    assert default.definition == built.definition
    assert default.tokenize("ሰላም ሀገር ናት", style="text") == ["ሰላም", " ሀገር", " ናት"]


def test_the_recipe_meets_its_targets_on_real_text(corpora, tmp_path):
    tokenizer, lines = train_on_corpus(corpora, "am", "amharic", tmp_path, vocab_size=30_000), held_out(corpora, "am")
    ids = tokenizer.encode_batch(lines)
    assert token_count(tokenizer, lines) <= 29_500
    assert ids == stock_ids(tmp_path, lines)
    assert list(map(tokenizer.decode, ids)) == lines
