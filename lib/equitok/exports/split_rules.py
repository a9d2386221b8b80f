"""A split rule in the forms that other runtimes need: a name for llama.cpp, and one regular expression for tiktoken."""

from __future__ import annotations

from dataclasses import dataclass

from equitok.text.splitter import SplitRule
from equitok.text.splitter.chain import Split
from equitok.text.splitter.rule import Family
from equitok.text.strings import pack


@dataclass(frozen=True)
class NamedRule:
    """One of llama.cpp's built-in split rules. `name` is its value of `tokenizer.ggml.pre`."""

    name: str
    patterns: tuple[str, ...]
    whole_words: bool = False
    """Under this name, llama.cpp does not split a word that is a token, as with `ignore_merges` in tokenizer.json."""
    approximate: bool = False
    """llama.cpp's form of the rule knows letter case only in ASCII, and cuts words at combining marks."""


def patterns_of(rule: SplitRule) -> tuple[str, ...] | None:
    """Returns the rule's regular expressions, or None if one of its steps does more than cut around the matches."""
    for step in rule.steps:
        keeps_matches = step.behavior == "Removed" and step.invert and matches_everything(step.pattern)
        if step.behavior != "Isolated" and not keeps_matches:
            return None
    return tuple(step.pattern.replace("\r", r"\r").replace("\n", r"\n") for step in rule.steps)


def one_pattern(rule: SplitRule) -> str | None:
    """Returns a single regular expression that splits as the rule does, or None if none is known."""
    if rule.family == "gpt2_digits":
        return rule.pattern
    if rule.family == "deepseek":
        return _deepseek_pattern()
    patterns = patterns_of(rule) or ()
    return patterns[0] if len(patterns) == 1 else None


def _deepseek_pattern() -> str:
    """DeepSeek's rule cuts out digits, then runs of Han and kana, and then applies its main expression to each part.

    Here the main expression appears twice, limited to the characters inside those runs and to those outside them.
    """
    cjk = "\u4e00-\u9fa5\u3040-\u30ff"
    branches = [r"\p{N}{1,3}", r"[!-/:-@\[-`{-~][A-Za-z]+"]
    for part, before, after in ((f"[^{cjk}]", " ?", r"[\r\n]*"), (f"[{cjk}]", "", "")):
        letter = rf"[\p{{L}}\p{{M}}&&{part}]"
        branches += [
            rf"[[^\r\n\p{{L}}\p{{P}}\p{{S}}\p{{N}}]&&{part}]?{letter}+",
            rf"{before}[\p{{P}}\p{{S}}&&{part}]+{after}",
            rf"(?:[\p{{C}}&&\S&&{part}](?!{letter}))+",  # what the main expression leaves between its matches
        ]
    return "|".join([*branches, r"\s*[\r\n]+", rf"\s+(?![^\s\p{{N}}{cjk}])", r"\s+"])


def matches_everything(pattern: str) -> bool:
    """Returns whether the pattern's matches leave no text out, judged on all pairs of many kinds of character."""
    kinds = "aZǅʰሀ一\u0301\u093f7٧Ⅷ½ \t\n\r\xa0\u2028'.,-_/(“$+^©😀\0\x85\u200d\ue000\u0378"
    texts = [first + second for first in kinds for second in ["", *kinds]]
    leftovers, _ = Split(pattern, "Removed").apply(pack([text.encode() for text in texts]))
    return not leftovers.data.size


def _named(name: str, family: Family, **traits: bool) -> NamedRule:
    return NamedRule(name, patterns_of(SplitRule(family)) or (), **traits)


LLAMA_CPP_RULES = (
    _named("qwen35", "ours"),
    _named("qwen2", "qwen2"),
    _named("gpt-2", "gpt2"),
    _named("smollm", "gpt2_digits"),
    _named("llama-bpe", "llama3", whole_words=True),
    _named("dbrx", "llama3"),
    _named("deepseek-v3", "deepseek"),
    _named("tiny_aya", "aya"),
    _named("tekken", "tekken", whole_words=True, approximate=True),
    _named("gpt-4o", "o200k", approximate=True),
)
