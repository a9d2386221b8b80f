"""The morfessor package: as the other back end, and as the reader of the .bin files, which Equitok only writes."""

import pickle
import random
import threading
from functools import cache
from typing import Any, Literal

import morfessor
import numpy as np
import pyarrow as pa
from morfessor.baseline import ConstrNode, NumMorphCorpusWeight
from numpy.typing import NDArray

from equitok.morphology.analyses import NODES, Analyses
from equitok.morphology.training import MAX_EPOCHS, SETTLED_GAINS

_PICKLE_PROTOCOL = 4

# The package shuffles with the `random` module's one generator, so languages on threads must take turns.
_shared_generator = threading.Lock()


def train(
    words: pa.Array,
    counts: NDArray[np.int64],
    *,
    seed: int = 0,
    corpus_weight: float = 1.0,
    morph_types: int | None = None,
    search: Literal["full", "quick"] = "full",
) -> Analyses:
    """The same as `equitok.morphology.train`, in Python."""
    model = morfessor.BaselineModel(corpusweight=corpus_weight, use_skips=search == "quick")
    if morph_types is not None:
        model.set_corpus_weight_updater(NumMorphCorpusWeight(morph_types))
    model.load_data(zip(counts.tolist(), words.to_pylist(), strict=True))
    with _shared_generator:
        state, bar = random.getstate(), morfessor.utils.show_progress_bar
        try:
            random.seed(seed)
            morfessor.utils.show_progress_bar = False
            epochs, _ = model.train_batch(finish_threshold=SETTLED_GAINS[search], max_epochs=MAX_EPOCHS)
        finally:
            random.setstate(state)
            morfessor.utils.show_progress_bar = bar
    rows = [
        {"text": text, "count": node.count, "word_count": node.rcount, "split": node.splitloc or 0}
        for text, node in model._analyses.items()
    ]
    return Analyses(pa.Table.from_pylist(rows, NODES), model.get_corpus_coding_weight(), epochs)


def baseline_model(analyses: Analyses) -> Any:
    """A `morfessor.BaselineModel` with these trees. Its public loader would rebuild them, and change the counts."""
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
    """What `MorfessorIO.read_binary_model_file` reads."""
    return pickle.dumps(baseline_model(analyses), _PICKLE_PROTOCOL)
