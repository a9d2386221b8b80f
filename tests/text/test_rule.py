"""Every split rule, on every kernel set, against the regex engine in `tokenizers`."""

import gzip
import pickle
import random
import re
import runpy
from functools import cache
from pathlib import Path

import pytest
from tokenizers import Regex, pre_tokenizers

from equitok import EquitokError
from equitok.core.native import lib
from equitok.text.splitter import PRIVATE_USE, Split, SplitRule, kernels

MARKS = ((0x55B, 0x55C), (0x55E, 0x55E))
RULES = [
    *(SplitRule(family) for family in ("ours", "gpt2", "llama3", "qwen2", "chunks")),
    SplitRule(phrases=True),
    SplitRule(extra_letters=(PRIVATE_USE,)),
    SplitRule(extra_letters=(*MARKS, PRIVATE_USE), digit_groups="runs", phrases=True),
    SplitRule("gpt2", extra_letters=(PRIVATE_USE,), phrases=True),
    SplitRule("llama3", phrases=True),
    SplitRule("llama3", extra_letters=MARKS, digit_groups="runs"),
    *(SplitRule(family) for family in ("none", "spaces", "each_space", "gpt2_digits", "o200k", "tekken", "deepseek")),
    SplitRule(digit_groups="left3"),
    SplitRule("aya"),
    SplitRule(extra_letters=MARKS, phrases=True, digit_groups="right3"),
]
PIECES = [
    *"    \n\n\r\t\x0b\x1c\x00\x85\xa0\u2028\u3000'''sStTdmlLrevſab.,#1",
    *"٣²𝟘كَّ،աՄ՞ևሀቈ\u1249።፩\u0301\ue000\uf8ff\uf900é中😀𐐀",
    *("'ll", "'re", "'VE", "\r\n", " the", "word", "كتاب", "ሰላም"),
    *"/AÉǅʰЖж・かー龦$\x7f\u200d\ufe0f\U000e0100",
]
every_rule = pytest.mark.parametrize("rule", RULES, ids=range(len(RULES)))


@cache
def engine(rule):
    behaviors = {"MergedWithPrevious": "merged_with_previous", "MergedWithNext": "merged_with_next"}
    return pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(step.pattern), behaviors.get(step.behavior, step.behavior.lower()), step.invert)
            for step in rule.steps
        ]
    )


def assert_splits_like_the_regex(rule, texts, monkeypatch):
    expected = [[word for word, _ in engine(rule).pre_tokenize_str(text) if word] for text in texts]
    for name in kernels.available():
        monkeypatch.setenv("EQUITOK_SIMD", name)
        for text, words in zip(texts, expected, strict=True):
            assert rule.split(text) == words, name


def random_texts(count, pieces):
    """Each draws on a few pieces, some repeated, so that long runs cross the kernels' blocks."""
    rng = random.Random(7)
    for _ in range(count):
        chosen = rng.sample(PIECES, rng.choice([2, 4, 8, 30]))
        yield "".join(rng.choice(chosen) * rng.choice([1] * 20 + [2, 3, 25, 70]) for _ in range(rng.randrange(pieces)))


def test_the_default_pattern_is_the_published_one():
    assert SplitRule().pattern == (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}"
        r"| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )


@every_rule
def test_random_text_splits_like_the_regex(rule, monkeypatch):
    assert_splits_like_the_regex(rule, list(random_texts(400, 100)), monkeypatch)


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("behavior", ["Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"])
def test_a_chain_of_any_patterns_splits_like_tokenizers(behavior, invert, monkeypatch):
    for pattern in (r"[\s']", r"\p{L}{2}|^\p{N}|\x{4E2D}$", "a*"):
        rule = SplitRule.from_steps([Split(r"\n+"), Split(pattern, behavior, invert), *SplitRule("gpt2").steps])
        assert rule.chain
        assert_splits_like_the_regex(rule, list(random_texts(25, 30)), monkeypatch)


@pytest.mark.parametrize("language", ["am", "ar", "en", "hy", "lg"])
def test_real_text_splits_like_the_regex(language, corpora, monkeypatch):
    with gzip.open(corpora / "train" / f"{language}.txt.gz", "rt", encoding="utf-8") as file:
        text = file.read(30_000)
    for rule in RULES:
        assert_splits_like_the_regex(rule, [text], monkeypatch)


def test_the_class_tables_are_those_of_the_installed_regex_engine():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "generate_tables.py"))
    # Grapheme classes follow the regex package's Unicode version, which moves with each release.
    tables = (
        re.sub(r"(?s)const \w+ eq_grapheme.*?};", "", text)
        for text in ((script["FOLDER"] / "tables.c").read_text(), script["source"]())
    )
    assert next(tables) == next(tables)


def test_every_code_point_splits_like_the_regex(monkeypatch):
    """Runs of one class stay one word, so a character in the wrong class shows, and the test is quick."""
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    assert_splits_like_the_regex(SplitRule(), ["".join(characters)], monkeypatch)
    for rule in (SplitRule("qwen2"), RULES[7]):
        assert_splits_like_the_regex(rule, ["".join(characters[:0x10000])], monkeypatch)


def test_only_the_long_s_folds_into_a_contraction(monkeypatch):
    cased = [chr(code) for code in range(0x20000) if chr(code).casefold() != chr(code) or code < 128]
    assert_splits_like_the_regex(SplitRule(), ["".join(f"a'{c}x'{c}ex'l{c}x'r{c}x" for c in cased)], monkeypatch)
    assert SplitRule().split("it'ſo") == ["it", "'ſ", "o"]


@every_rule
def test_a_stream_can_be_cut_where_the_splitter_says(rule):
    rng = random.Random(3)
    for text in random_texts(200, 60):
        data = text.encode()
        seen = data[: rng.randint(0, len(data))]
        cut = lib.eq_split_last_cut(rule.c, seen, len(seen))
        assert rule.split(data[:cut].decode()) + rule.split(data[cut:].decode()) == rule.split(text)


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule.family not in ("none", "spaces", "each_space")])
@pytest.mark.parametrize("unit", ["a.", "1a", ".\n", "a\n ", "中。", "a, b ", "1\t"])
def test_a_stream_is_cut_near_its_end_whenever_it_has_short_words(rule, unit):
    data = (unit * 2000).encode()
    assert lib.eq_split_last_cut(rule.c, data, len(data)) > len(data) - 800


@every_rule
def test_long_runs_are_split_without_rescanning(rule):
    for text in (" " * 1_100_000 + "x", "ه" * 1_000_000, "\n " * 300_000, "ab " * 300_000):
        assert "".join(rule.split(text)) == text


def test_chunks_are_capped_end_before_a_space_and_stop_at_lines():
    assert SplitRule("chunks").split("a" * 100 + " " + "b" * 200 + "\nc d") == [
        *("a" * 100, " " + "b" * 127, "b" * 73, "\n", "c d")
    ]


@every_rule
def test_a_rule_comes_back_from_its_patterns_and_from_a_pickle(rule):
    assert SplitRule.from_steps(rule.steps) == rule == pickle.loads(pickle.dumps(rule))


def test_an_unknown_pattern_runs_and_a_faulty_one_is_refused_by_name():
    assert SplitRule.from_pattern("[a-z]+").split("ab, c") == ["ab", ", ", "c"]
    with pytest.raises(EquitokError, match=r"\[a-z"):
        SplitRule.from_pattern("[a-z")


@pytest.mark.parametrize("letters", [(0x2D, 0x2D), (0x660, 0x669), (0x2000, 0x2010), (0xF0000, 0xF0001)])
def test_only_symbols_can_be_made_letters(letters):
    with pytest.raises(EquitokError):
        SplitRule(extra_letters=(letters,))


@pytest.mark.parametrize("name", ["mmx", "neon" if "neon" not in kernels.available() else "avx2"])
def test_a_kernel_set_that_cannot_run_is_refused(name, monkeypatch):
    monkeypatch.setenv("EQUITOK_SIMD", name)
    with pytest.raises(EquitokError, match=f"EQUITOK_SIMD={name}.*scalar"):
        kernels.active()


def test_avx512_runs_only_when_it_is_asked_for(monkeypatch):
    monkeypatch.delenv("EQUITOK_SIMD", raising=False)
    assert kernels.active() == [name for name in kernels.available() if name != "avx512"][-1]
