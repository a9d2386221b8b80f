"""Why another runtime would not give a tokenizer's ids, and which training setting is the cause."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from equitok.model.definition import Definition
from equitok.text.splitter import SplitRule

BASE = "base"
"""The setting that is named for what only other people's tokenizers have. A run gets it by extending one."""


@dataclass(frozen=True)
class Obstacle:
    """One difference between a tokenizer and what a runtime can do."""

    reason: str
    """A clause that follows "because", in which "it" is the runtime."""
    setting: str = BASE
    """The setting that causes it, such as `normalizer` or `digits=runs`."""
    partial: bool = False
    """Only some texts would get other ids, so `--inexact` may write the file."""


def that_apply(candidates: Iterable[tuple[object, Obstacle]]) -> list[Obstacle]:
    """Takes pairs of a condition and an obstacle, and returns the obstacles whose condition is true."""
    return [obstacle for applies, obstacle in candidates if applies]


def no_rewriter(definition: Definition) -> tuple[bool, Obstacle]:
    """Returns whether the tokenizer rewrites text, which no export format can express, and the obstacle for that."""
    table = definition.scheme.rewrite
    # The languages' rewriters say how a stray symbol decodes. A table of morpheme codes has no stray symbols.
    setting = "rewriter" if table is not None and table.orphans else "morphemes=pua"
    return table is not None, Obstacle("it has no rewriter", setting)


def algorithm_setting(definition: Definition) -> str:
    """Returns the setting that gives a tokenizer its kind of model."""
    names = {"merges": "algorithm=bpe", "longest": "algorithm=repair", "unigram": "algorithm=unigram"}
    return names.get(definition.matching, BASE)


def split_setting(definition: Definition) -> str:
    """Returns the settings that make a tokenizer's split rule differ from the default one."""
    rule = definition.scheme.split
    if rule.family != "ours":
        return "split_pattern"
    codes = SplitRule().with_private_use().extra_letters if definition.scheme.rewrite is not None else ()
    changed = {
        "phrases": rule.phrases and definition.matching == "merges",  # a Unigram rule always has them
        "extra_letters": rule.extra_letters != codes,
    }
    # Digit groups alone have a rule in llama.cpp, so they are in the way only where no rule can be kept at all.
    groups = definition.matching != "merges" and rule.digit_groups != "single"
    changed[f"digits={rule.digit_groups}"] = groups or rule.digit_groups == "runs"
    return " and ".join(name for name, applies in changed.items() if applies) or "digits"


def added_setting(definition: Definition, token: str) -> str:
    """Returns the setting that lists this added token."""
    return "special_tokens" if token in definition.specials else "added_tokens"


def blame_base(obstacle: Obstacle) -> Obstacle:
    """Returns the obstacle as it is for an extended tokenizer, whose base decides all but the added tokens."""
    return obstacle if obstacle.setting in ("special_tokens", "added_tokens") else replace(obstacle, setting=BASE)
