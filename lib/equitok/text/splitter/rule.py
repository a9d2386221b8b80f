"""`SplitRule`, and its conversions to and from regular expressions and to the C splitter's struct."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise, product
from typing import Any, Literal, get_args

import numpy as np

from equitok.core.errors import EquitokError
from equitok.core.native import Buffer, Strings, call, lib, new
from equitok.text.patterns import compiled
from equitok.text.splitter import kernels
from equitok.text.splitter.chain import Split, Words
from equitok.text.strings import single, utf8

Family = Literal[
    "ours",
    "gpt2",
    "llama3",
    "qwen2",
    "chunks",
    "none",
    "spaces",
    "each_space",
    "gpt2_digits",
    "o200k",
    "tekken",
    "deepseek",
    "aya",
    "chain",
]
_FAMILIES: tuple[Family, ...] = get_args(Family)  # in the order of C's eq_split_family, which lacks `chain`

DigitGroups = Literal["single", "left3", "right3", "runs"]

DIGIT_PATTERNS: dict[DigitGroups, str] = {
    "single": r"\p{N}",
    "left3": r"\p{N}{1,3}",
    # Only a run's first group looks for its end, so a long run takes linear time.
    "right3": r"(?<=\p{N})\p{N}{3}|\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))",
    "runs": r" ?\p{N}+",
}

_C_DIGITS = ("single", "runs", "left3", "right3")  # in the order of eq_digits

PRIVATE_USE = (0xE000, 0xF8FF)
"""The range of code points that holds a rewriter's codes and its escape character."""

_CONTRACTIONS = "'s|'t|'re|'ve|'m|'ll|'d"
_CAP = f"{{1,{lib.EQ_SPLIT_CHUNK_CHARS}}}"
_BLANKS = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_GPT2 = rf"{_CONTRACTIONS}| ?\p{{L}}+| ?\p{{N}}+| ?[^\s\p{{L}}\p{{N}}]+|\s+(?!\S)|\s+"


def _cased(suffix: str, digits: str) -> str:
    lead, upper, lower = r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
    words = f"{lead}{upper}*{lower}+{suffix}|{lead}{upper}+{lower}*{suffix}"
    return rf"{words}|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_BLANKS}"


_FIXED: dict[Family, tuple[Split, ...]] = {
    "chunks": (Split(rf"[^\r\n]{_CAP}(?![^ \r\n])|[^\r\n]{_CAP}|[\r\n]"),),
    "none": (),
    "spaces": (Split(" *[^ ]+| +"),),
    "each_space": (Split(" ", "MergedWithNext"),),
    "gpt2_digits": (Split(r"\p{N}"), Split(_GPT2)),
    "o200k": (Split(_cased(f"(?i:{_CONTRACTIONS})?", r"\p{N}{1,3}")),),
    "tekken": (Split(_cased("", r"\p{N}")),),
    "deepseek": (
        Split(r"\p{N}{1,3}"),
        Split("[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+"),
        Split(
            "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+"
            "| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+"
        ),
    ),
    # Tiny Aya's rule as llama.cpp runs it, which takes upper and lower case for one class.
    "aya": (
        Split(
            rf"[^\r\n\p{{L}}\p{{N}}]?[\p{{L}}\p{{M}}]+(?i:{_CONTRACTIONS})?|{DIGIT_PATTERNS['right3']}"
            rf"| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_BLANKS}"
        ),
    ),
}
"""The families that take no options."""


@dataclass(frozen=True)
class SplitRule:
    """How a text is cut into the words that tokens stay inside. Every family but `chain` runs in C."""

    family: Family = "ours"
    """Most families are named after the model that has the rule. `ours` is Qwen2's, except that combining marks count
    as letters. `chunks` is for Re-Pair: it cuts each line into at most 128 characters, before a space where possible.
    `none` leaves a text whole. `spaces` cuts before each run of spaces, and `each_space` before each space."""
    extra_letters: tuple[tuple[int, int], ...] = ()
    """Ranges of code points, first and last, that count as letters. Only non-ASCII symbols below U+10000 can."""
    phrases: bool = False
    """Runs of letters with one space between them are one word."""
    chain: tuple[Split, ...] = ()
    """The steps of the family `chain`. Each step cuts the words that the step before it made."""
    digit_groups: DigitGroups = "single"
    """How the family `ours` splits a number: into single digits, into threes from the left (123|456|7) or from the
    right (1|234|567), or not at all. Under `runs` the number also keeps the space before it."""

    def __post_init__(self) -> None:
        known = self.family in _FAMILIES and len(self.extra_letters) <= lib.EQ_SPLIT_MAX_RANGES
        known &= self.digit_groups in DIGIT_PATTERNS
        if not (known and lib.eq_split_rule_valid(self.c) and bool(self.chain) == (self.family == "chain")):
            raise EquitokError(f"The splitter cannot follow {self}.")
        for step in self.chain:
            compiled(step.pattern)

    @property
    def steps(self) -> tuple[Split, ...]:
        """The rule as the regular expressions that tokenizer.json holds."""
        if self.chain or self.family in _FIXED:
            return self.chain or _FIXED[self.family]
        extra = "".join(rf"\u{a:04X}" if a == b else rf"\u{a:04X}-\u{b:04X}" for a, b in self.extra_letters)
        letters = (r"\p{L}\p{M}" if self.family == "ours" else r"\p{L}") + extra
        run = r"\p{L}+" if letters == r"\p{L}" else f"[{letters}]+"
        word = f"{run}(?: {run})*" if self.phrases else run
        symbols = rf" ?[^\s{letters}\p{{N}}]+"
        if self.family == "gpt2":
            return (Split(rf"{_CONTRACTIONS}| ?{word}| ?\p{{N}}+|{symbols}|\s+(?!\S)|\s+"),)
        usual = self.family == "llama3" and self.digit_groups == "single"
        digits = DIGIT_PATTERNS["left3" if usual else self.digit_groups]
        return (Split(rf"(?i:{_CONTRACTIONS})|[^\r\n\p{{L}}\p{{N}}]?{word}|{digits}|{symbols}[\r\n]*|{_BLANKS}"),)

    @property
    def pattern(self) -> str:
        """One regular expression whose matches are the words. Raises EquitokError if the rule has no such form."""
        if self.family == "gpt2_digits":
            return _GPT2.replace(r" ?\p{N}+", r"\p{N}").replace(r"(?!\S)", r"(?![^\s\p{N}])")
        match self.steps:
            case (Split(pattern, "Isolated", _),):
                return rf"(?:{pattern})|(?:(?!{pattern})[\s\S])+" if self.chain else pattern
            case (Split(pattern, "Removed", True),):
                return pattern
        raise EquitokError(f"The split rule {self.family!r} is not one regular expression.")

    @classmethod
    def from_pattern(cls, pattern: str) -> SplitRule:
        """Returns the rule whose words are the matches and what lies between them. Raises EquitokError if invalid."""
        return cls.from_steps([Split(pattern)])

    @classmethod
    def from_steps(cls, steps: Iterable[Split]) -> SplitRule:
        """Returns the family that equals these steps, or else a chain of them. Raises EquitokError if invalid."""
        steps = tuple(steps)
        return _known(steps) or cls("chain", chain=steps)

    def words(self) -> SplitRule:
        """Returns the rule for counting words: this one without phrases, and `spaces` in place of `none`."""
        return SplitRule("spaces") if self.family == "none" else replace(self, phrases=False)

    def portable(self) -> SplitRule:
        """Returns the rule that a new tokenizer gets in place of this one, so that llama.cpp can run it.

        llama.cpp has our rule only with single digits. With digit groups and no other option, the result is its
        nearest rule that groups them the same way and keeps marks inside words. Any other rule is returned as it is.
        """
        nearest: dict[SplitRule, Family] = {
            SplitRule(digit_groups="left3"): "deepseek",
            SplitRule(digit_groups="right3"): "aya",
        }
        return SplitRule(nearest[self]) if self in nearest else self

    def with_private_use(self) -> SplitRule:
        """Returns the rule for rewritten text, in which codes stand for letters if the family has that option."""
        if self.chain or self.family in _FIXED:
            return self
        return replace(self, extra_letters=(*self.extra_letters, PRIVATE_USE))

    def split(self, text: str) -> list[str]:
        """Returns the words of one text."""
        words, _ = self.split_each(single(utf8(text)))
        data = words.data.tobytes()
        return [data[start:end].decode() for start, end in pairwise(words.offsets.tolist())]

    def split_each(self, texts: Strings) -> Words:
        """Returns the words of many texts, none of them empty."""
        rows = np.arange(len(texts.offsets))
        for step in self.chain:
            known = _known((step,))
            texts, inner = known.split_each(texts) if known else step.apply(texts)
            rows = inner[rows]
        if self.chain:
            return texts, rows
        ends = Buffer()
        call(lib.eq_split_each, self.c, kernels.simd(), texts, ends, rows)
        return Strings(texts.data, np.append(texts.offsets[0], ends.numpy(np.int64))), rows

    @property
    def c(self) -> Any:
        """The rule as an `eq_split_rule *`, which is never freed. A chain becomes the family `none`."""
        return _struct(self)


def ranges_of(characters: str) -> tuple[tuple[int, int], ...]:
    """Returns the fewest ranges of code points that hold just these characters."""
    codes = set(map(ord, characters))
    firsts, lasts = (sorted(code for code in codes if code + step not in codes) for step in (-1, 1))
    return tuple(zip(firsts, lasts, strict=True))


@cache
def _known(steps: tuple[Split, ...]) -> SplitRule | None:
    """Returns the rule that C runs and whose regular expressions are these steps, or None."""
    ranges = dict.fromkeys(re.findall(r"\\u([0-9A-F]{4})(?:-\\u([0-9A-F]{4}))?", steps[0].pattern if steps else ""))
    extra = tuple((int(first, 16), int(last or first, 16)) for first, last in ranges)
    spellings = [steps]
    # The known patterns leave no text unmatched, so keeping only their matches is the same as isolating them.
    if len(steps) == 1 and steps[0].invert and steps[0].behavior in ("Isolated", "Removed"):
        spellings.append((Split(steps[0].pattern),))
    for groups, phrases, family in product(DIGIT_PATTERNS, (False, True), _FAMILIES[:-1]):
        try:
            rule = SplitRule(family, extra, phrases=phrases, digit_groups=groups)
        except EquitokError:
            continue
        if rule.steps in spellings:
            return rule
    return None


@cache
def _struct(rule: SplitRule) -> Any:
    family = _FAMILIES.index("none" if rule.family == "chain" else rule.family)
    digits = _C_DIGITS.index(rule.digit_groups)
    return new("eq_split_rule *", [family, digits, rule.phrases, len(rule.extra_letters), rule.extra_letters])
