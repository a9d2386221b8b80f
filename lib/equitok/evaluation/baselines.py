"""The tokenizers that stand beside ours: other people's files, and plain BPE learned from the same words."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.evaluation.subjects import Subject
from equitok.merges import learn_bpe
from equitok.model.definition import Definition
from equitok.model.text_steps import Scheme
from equitok.model.vocabulary import BYTE_ORDER
from equitok.runtime import Tokenizer
from equitok.settings.evaluation import split_label

PLAIN, _PLAIN_NAME = "plain", "plain BPE"

Source = str | os.PathLike[str]


def labelled(baselines: Iterable[Source] | Mapping[str, Source] | Source) -> dict[str, Source]:
    """Returns the baselines by the names that a report gives them. Raises EquitokError if two have the same name.

    A string may be written as `NAME=PATH`. One with no label is named by its path, and PLAIN is named "plain BPE".
    """
    if isinstance(baselines, Mapping):
        return dict(baselines)
    listed = dict.fromkeys([baselines] if isinstance(baselines, str | os.PathLike) else baselines)
    split = [split_label(each) if isinstance(each, str) else (None, each) for each in listed]
    named = [(label or (_PLAIN_NAME if source == PLAIN else os.fspath(source)), source) for label, source in split]
    for name, count in Counter(name for name, _ in named).items():
        if count > 1:
            raise EquitokError(f"Two baselines are named {name!r}. Give each its own label, as in NAME=PATH.")
    return dict(named)


def plain_baseline(
    like: Definition, words: pa.Table, known: NDArray[Any] | None = None, *, name: str = _PLAIN_NAME
) -> Subject:
    """Returns plain BPE with as many ids as `like`, and its normaliser and word rule, learned from a table of WORDS.

    `known` holds merges that were already learned from the same words, as `learn_bpe` takes them.
    """
    vocabulary = learn_bpe(words, len(like.vocabulary.tokens) - len(BYTE_ORDER), known=known)
    definition = Definition(Scheme(like.scheme.split.words(), like.scheme.normalizer), vocabulary)
    return Subject(name, Tokenizer.from_definition(definition), definition)


def load_baseline(source: str | os.PathLike[str], name: str | None = None) -> Subject:
    """Returns a tokenizer for `evaluate` to measure, as its subject or as a baseline.

    `source` is anything that `Tokenizer.load` takes. The report calls it `name`, or else `source`. Raises EquitokError
    if there is no tokenizer there.
    """
    return Subject.of(source, name)
