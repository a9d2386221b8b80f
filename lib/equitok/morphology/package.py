"""Writes a model as the .bin file that the morfessor package reads. Equitok itself never reads one."""

import pickle
from functools import cache
from typing import Any

import morfessor
from morfessor.baseline import ConstrNode

from equitok.morphology.analyses import Analyses

_PICKLE_PROTOCOL = 4


def baseline_model(analyses: Analyses) -> Any:
    """Returns a `morfessor.BaselineModel` with these split trees.

    Its private fields are filled directly, because its public loader would rebuild the trees and change the counts.
    """
    model = morfessor.BaselineModel(corpusweight=analyses.corpus_weight)
    texts = analyses.nodes["text"].to_numpy().tolist()
    numbers = (analyses.nodes[name].to_numpy().tolist() for name in ("word_count", "count", "split"))
    # Few nodes differ, and pickle writes a shared one only once.
    model._analyses.update(zip(texts, map(cache(ConstrNode), *numbers), strict=True))
    found = analyses.model()
    model._corpus_coding.boundaries = found.word_tokens
    for morph, count in found.morphs.items():
        model._corpus_coding.update_count(morph, 0, count)
    lexicon = model._lexicon_coding
    lexicon.boundaries = len(found.morphs)
    lexicon.atoms.update("".join(found.morphs))
    for letter, count in lexicon.atoms.items():
        lexicon.update_count(letter, 0, count)
    return model


def binary_file(analyses: Analyses) -> bytes:
    """Returns the bytes that `MorfessorIO.read_binary_model_file` reads."""
    return pickle.dumps(baseline_model(analyses), _PICKLE_PROTOCOL)
