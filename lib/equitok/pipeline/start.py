"""What a run starts from: a tokenizer that is empty or a base, its trainer, and the steps that text goes through."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from equitok.core.errors import EquitokError
from equitok.formats import read_definition
from equitok.formats.locating import locate
from equitok.formats.writing import to_documents
from equitok.languages import NORMALIZERS, REWRITERS
from equitok.model.definition import Definition, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.settings import Settings, needs
from equitok.text.rewriter import RewriteTable
from equitok.trainers import TRAINERS, Trainer

MORPHEME_MAP = "morfessor/morf_map.json"

_CANNOT_BE_EXTENDED = {
    "longest": "encodes by longest match and has no merges to go on from. Train it again instead.",
    "other": "is neither BPE nor Unigram in a form that Equitok can extend.",
}


def base_definition(settings: Settings) -> Definition | None:
    """Returns the tokenizer in the setting `base`, or None. It is cached, so do not change it.

    Raises EquitokError if it cannot be read, or is of a kind that cannot be extended.
    """
    if settings.base is None:
        return None
    file = locate(settings.base)
    neighbours = tuple((path.name, path.stat().st_mtime_ns) for path in sorted(file.parent.glob("*.j*")))
    base = _read(file, (file.stat().st_mtime_ns, neighbours))
    if base.matching in _CANNOT_BE_EXTENDED:
        raise EquitokError(f"{settings.base} {_CANNOT_BE_EXTENDED[base.matching]} {base.inherited.reason}".strip())
    return base


@lru_cache(maxsize=1)
def _read(file: Path, _times: object) -> Definition:
    """The files' modification times are an argument only so that a changed base misses the cache."""
    return read_definition(file)


def check_base(settings: Settings) -> None:
    """Raises EquitokError for a base that cannot be written again, or a given setting that cannot act on it."""
    if base := base_definition(settings):
        needs.refuse_unmet_by_base(settings, base.matching)
        if base.inherited.sentencepiece is not None:
            to_documents(base)  # raises if no tokenizer.json would give the model's ids


def trainer(settings: Settings) -> Trainer:
    """Returns the trainer that `algorithm` names or, when a base is extended, the one for its kind."""
    base = base_definition(settings)
    return TRAINERS["unigram" if base and base.matching == "unigram" else settings.algorithm]


def start(settings: Settings, run: Path | None = None) -> Definition:
    """Returns the tokenizer before anything is learned: the base, or an empty one of the algorithm's kind.

    It has the run's morpheme codes if `run` is given, and otherwise an empty table in their place.
    """
    empty = Vocabulary.of_scores([], []) if settings.algorithm == "unigram" else Vocabulary()
    return base_definition(settings) or trainer(settings).definition(scheme(settings, run), empty)


def base_scheme(settings: Settings) -> Scheme:
    """Returns the text's steps as far as the settings decide them: all but the morpheme codes, which are learned."""
    if base := base_definition(settings):
        return base.scheme
    normalizer = None if settings.normalizer == "off" else NORMALIZERS[settings.normalizer].make(dict(settings))
    if settings.split_pattern:
        return Scheme(settings.word_rule, normalizer)
    rule = trainer(settings).split_rule(settings, settings.word_rule)
    if settings.rewriter != "off":
        return _rewriting(Scheme(rule, normalizer), REWRITERS[settings.rewriter].table())
    return Scheme(rule if settings.morphemes == "pua" else rule.portable(), normalizer)


def scheme(settings: Settings, run: Path | None) -> Scheme:
    """Returns all of the text's steps. The morpheme codes are those that the map stage wrote into `run`."""
    if settings.morphemes != "pua":
        return base_scheme(settings)
    return _rewriting(base_scheme(settings), RewriteTable.load(run / MORPHEME_MAP) if run else RewriteTable({}))


def _rewriting(plain: Scheme, table: RewriteTable) -> Scheme:
    return replace(plain, split=plain.split.with_private_use(), rewrite=table)


def lexicon_scheme(settings: Settings) -> Scheme:
    """Returns the steps under which the lexicon is counted: no rewriting, and a split into single words."""
    known = base_scheme(settings)
    return replace(known, split=known.split.words(), rewrite=None)


def added_tokens(settings: Settings) -> list[str]:
    """Returns the tokens that are found in text before it is split: the setting `added_tokens`, and the base's."""
    return sorted({*settings.added_tokens, *start(settings).inherited.added})


def scheme_key(settings: Settings, steps: Scheme) -> object:
    """Returns what stands for `steps` in a stage's key. A rewriter's table is known by the settings that name it."""
    rewriter = None if steps.rewrite is None else [settings.rewriter, settings.base]
    normalizer = steps.normalizer and steps.normalizer.to_json()
    return [repr(steps.split), repr(steps.spacing), normalizer, rewriter, added_tokens(settings)]
