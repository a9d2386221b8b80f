"""The morfessor package: as the other back end, and as the reader of the .bin files, which Equitok only writes."""

import pickle
import random
import threading
from typing import Any

import morfessor
import numpy as np
import pyarrow as pa
from morfessor.baseline import ConstrNode, NumMorphCorpusWeight
from numpy.typing import NDArray

from equitok.morphology.analyses import NODES, Analyses
from equitok.morphology.training import MAX_EPOCHS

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
) -> Analyses:
    """The same as `equitok.morphology.train`, in Python."""
    model = morfessor.BaselineModel(corpusweight=corpus_weight)
    if morph_types is not None:
        model.set_corpus_weight_updater(NumMorphCorpusWeight(morph_types))
    model.load_data(zip(counts.tolist(), words.to_pylist(), strict=True))
    with _shared_generator:
        state, bar = random.getstate(), morfessor.utils.show_progress_bar
        try:
            random.seed(seed)
            morfessor.utils.show_progress_bar = False
            epochs, _ = model.train_batch(max_epochs=MAX_EPOCHS)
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
    for text, count, word_count, split in zip(*analyses.nodes.to_pydict().values(), strict=True):
        model._analyses[text] = ConstrNode(word_count, count, split)
        model._corpus_coding.boundaries += word_count
        if not split:
            model._corpus_coding.update_count(text, 0, count)
            model._lexicon_coding.add(text)
    return model


def binary_file(analyses: Analyses) -> bytes:
    """What `MorfessorIO.read_binary_model_file` reads."""
    return pickle.dumps(baseline_model(analyses), _PICKLE_PROTOCOL)
