import unicodedata
from itertools import count

import pytest
import tiktoken
from tokenizers import Regex, pre_tokenizers

from equitok import EquitokError
from equitok.settings import recipes
from equitok.text import patterns
from equitok.text.splitter import SplitRule


@pytest.mark.parametrize("compile_pattern", [patterns.compiled, patterns.compiled_python])
@pytest.mark.parametrize(
    "pattern",
    [
        "((a{1000}){1000}){1000}",
        "a{99999999999}",
        "a{1,99999999999}",
        "(?:[ab]{900}|c){900,}?",
        "(?x)(a{1000}) {1000}",
        "(?x)(a{9 9 9 9}){9 9 9 9}",
        "(?x)(a{1000})#c\n{1000}",
        "((a{999})(?#c){999})(?#c){999}",
        "(" * 40 + "a" + ")+" * 40,
        "(" * 5000 + ")" * 5000,
        "(unclosed",
    ],
    ids=lambda pattern: pattern[:30],
)
def test_a_pattern_that_cannot_be_compiled_is_refused_and_quoted(compile_pattern, pattern):
    with pytest.raises(EquitokError) as refusal:
        compile_pattern(pattern)
    assert repr(pattern[:20])[1:-1] in str(refusal.value)


@pytest.mark.parametrize("pattern", [r"[^\n]{1,100000}", "(a{1,1000}){1,1000}", r"a{3}\{999999}?", "[a{999999}]{3}"])
def test_large_numbers_that_cost_nothing_are_taken(pattern):
    assert patterns.compiled(pattern).match("aaa{999999}")


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (r"\p{N}{1,3}+|\s++$", r"(?>\p{N}{1,3})|\s++\z"),
        (r"^a(b|[$^)]){2}+", r"\Aa(?>(b|[$^)]){2})"),
        (r"x[^\]]{2,}+", r"x(?>[^\]]{2,})"),
    ],
)
def test_tiktokens_possessive_counts_and_anchors_are_translated(theirs, ours):
    assert patterns.from_tiktoken(theirs) == ours


@pytest.mark.parametrize("pattern", [r"\X", "(?s).", "(?P<a>b)", "(?R)", "(a)(?1)", r"[\w--\d]"])
def test_syntax_that_the_engines_do_not_share_is_refused(pattern):
    with pytest.raises(EquitokError, match=r"split_pattern.*engine"):
        recipes.load("plain", {"split_pattern": pattern})


EVERY_KIND = "".join(chr(code) for code in range(1, 0x3000) if unicodedata.category(chr(code)) != "Cn")
CLASSES = ["word", "^word", "digit", "alnum", "punct", "alpha", "space"]


@pytest.mark.parametrize(
    "pattern",
    [
        r"\w+",
        r"\W+",
        r"[\w']+|[^\w\s]",
        r"[\W\d]+",
        r".\b",
        r".\B",
        r"\p{Word}+",
        r"\d{,3}|\w+",
        r"(?<=\w)|\A.|\w",
        r"(?i:a)\(?x",
    ]
    + [f"[[:{name}:]-]+" for name in CLASSES],
)
def test_classes_hold_what_they_do_in_tokenizers(pattern):
    theirs = pre_tokenizers.Split(Regex(pattern), "isolated").pre_tokenize_str(EVERY_KIND)
    assert SplitRule.from_pattern(pattern).split(EVERY_KIND) == [word for word, _ in theirs]


@pytest.mark.parametrize("pattern", [r"\w+|\W+", r"[\w']+|[^\w']", r"\p{L}+\b|[\s\S]"])
def test_word_characters_are_translated_to_and_from_tiktoken(pattern):
    def tiktokens_words(pat_str, words):
        """With these words as the only longer tokens, any other way to split gives other tokens."""
        tokens = [*dict.fromkeys([*(bytes([byte]) for byte in range(256)), *map(str.encode, words)])]
        encoding = tiktoken.Encoding("", pat_str=pat_str, mergeable_ranks=dict(zip(tokens, count())), special_tokens={})
        return [tokens[index].decode(errors="replace") for index in encoding.encode_ordinary(EVERY_KIND)]

    for ours, theirs in ((pattern, patterns.to_tiktoken(pattern)), (patterns.from_tiktoken(pattern), pattern)):
        words = SplitRule.from_pattern(ours).split(EVERY_KIND)
        assert tiktokens_words(theirs, words) == words
