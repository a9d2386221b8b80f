import pytest

from equitok import EquitokError
from equitok.text import patterns


@pytest.mark.parametrize("compile_pattern", [patterns.compiled, patterns.compiled_python])
@pytest.mark.parametrize(
    "pattern",
    [
        "((a{1000}){1000}){1000}",
        "a{99999999999}",
        "a{1,99999999999}",
        "(?:[ab]{900}|c){900,}?",
        "(?x)(a{1000}) {1000}",
        "(" * 40 + "a" + ")+" * 40,
        "(" * 5000 + ")" * 5000,
        "(unclosed",
    ],
    ids=lambda pattern: pattern[:30],
)
def test_a_pattern_that_cannot_be_compiled_is_refused_and_quoted(compile_pattern, pattern):
    with pytest.raises(EquitokError) as refusal:
        compile_pattern(pattern)
    assert pattern[:20] in str(refusal.value)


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
