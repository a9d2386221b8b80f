"""From settings to the trainer, the tokenizer that is extended, and the steps that text goes through."""

from dataclasses import replace
from pathlib import Path

from equitok.core.errors import EquitokError
from equitok.languages import NORMALIZERS, REWRITERS
from equitok.model.definition import Scheme
from equitok.pipeline.base import base_definition
from equitok.settings import Settings
from equitok.text.rewriter import RewriteTable
from equitok.text.splitter import SplitRule
from equitok.trainers import TRAINERS, Trainer


def trainer(settings: Settings) -> Trainer:
    """The one that `algorithm` names or, when a base is extended, the one for its kind."""
    base = base_definition(settings)
    return TRAINERS["unigram" if base and base.matching == "unigram" else settings.algorithm]


def _rewriting(plain: Scheme, table: RewriteTable) -> Scheme:
    return replace(plain, split=plain.split.with_private_use(), rewrite=table)


def base_scheme(settings: Settings) -> Scheme:
    """The scheme as far as the settings decide it: without a table of morphemes, which is learned."""
    if base := base_definition(settings):
        return base.scheme
    normalizer = None if settings.normalizer == "off" else NORMALIZERS[settings.normalizer].make(dict(settings))
    rule = settings.word_rule
    plain = Scheme(rule if settings.split_pattern else trainer(settings).split_rule(settings, rule), normalizer)
    return plain if settings.rewriter == "off" else _rewriting(plain, REWRITERS[settings.rewriter].table())


def unrewritten(settings: Settings) -> Scheme:
    """The scheme under which the lexicon is counted."""
    known = base_scheme(settings)
    return replace(known, split=known.split.words(), rewrite=None)


def scheme(settings: Settings, run: Path) -> Scheme:
    """The whole scheme, once the map stage has written into `run`."""
    if settings.morphemes == "pua":
        return _rewriting(base_scheme(settings), RewriteTable.load(run / "morfessor" / "morf_map.json"))
    return base_scheme(settings)


def keeps_lexicon(settings: Settings, final: Scheme) -> bool:
    """Whether the words of the final scheme are those of the lexicon, so that they need no counting."""
    return final.rewrite is None and final.split.words() == unrewritten(settings).split


def rule_key(rule: SplitRule) -> str:
    """What stands for a split rule in a stage's key."""
    try:
        return rule.pattern
    except EquitokError:  # a chain of rules, or none
        return repr(rule)


def scheme_settings(settings: Settings) -> object:
    """What the scheme depends on, apart from the map stage."""
    known = base_scheme(settings)
    normalizer = known.normalizer and known.normalizer.steps
    return [rule_key(known.split), normalizer, settings.rewriter, settings.morphemes == "pua", settings.base]
