"""The result of training: for every word, the tree of its splits down to morphs."""

from dataclasses import dataclass

import pyarrow as pa

from equitok.morphology.model import Model

NODES = pa.schema(
    [("text", pa.large_string()), ("count", pa.int64()), ("word_count", pa.int64()), ("split", pa.int64())]
)
"""Each row is a word or a part of one: how often it occurs in all, how often as a whole word, and after how many
characters it splits in two. A morph does not split, and has 0 there."""


@dataclass(frozen=True)
class Analyses:
    """The NODES of all split trees, and the corpus weight and number of epochs that training ended with."""

    nodes: pa.Table
    corpus_weight: float
    epochs: int

    def model(self) -> Model:
        """Returns the model made of the trees' leaves."""
        morphs = self.nodes.filter(self.nodes["split"].to_numpy() == 0)
        counts = dict(zip(morphs["text"].to_numpy().tolist(), morphs["count"].to_numpy().tolist(), strict=True))
        return Model(counts, int(self.nodes["word_count"].to_numpy().sum()), self.corpus_weight)
