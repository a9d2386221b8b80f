"""The tokenizers that stand beside ours: other people's files, and plain BPE learned from the same words."""

import os
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from equitok.evaluation.subjects import Subject
from equitok.merges import learn_bpe
from equitok.model.definition import Definition
from equitok.model.scheme import Scheme
from equitok.model.vocabulary import BYTE_ORDER
from equitok.runtime import Tokenizer

PLAIN = "plain"


def plain_baseline(like: Definition, words: pa.Table, known: NDArray[Any] | None = None) -> Subject:
    """Returns plain BPE with as many ids as `like`, and its normaliser and word rule, learned from a table of WORDS.

    `known` is as in `learn_bpe`.
    """
    vocabulary = learn_bpe(words, len(like.vocabulary.tokens) - len(BYTE_ORDER), known=known)
    definition = Definition(Scheme(like.scheme.split.words(), like.scheme.normalizer), vocabulary)
    return Subject("plain BPE", Tokenizer.from_definition(definition), definition)


def load_baseline(source: str | os.PathLike[str], name: str | None = None) -> Subject:
    """Returns a tokenizer for `evaluate` to measure, as its subject or as a baseline.

    `source` is anything that `Tokenizer.load` takes. The report calls it `name`, or else `source`. Raises EquitokError
    if there is no tokenizer there.
    """
    return Subject.of(source, name)
