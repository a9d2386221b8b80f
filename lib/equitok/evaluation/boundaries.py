"""Boundary precision, recall and F1: how well token boundaries agree with morpheme boundaries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.core.native import Strings
from equitok.evaluation.lines import Lines, after_a_space
from equitok.evaluation.subjects import Subject
from equitok.morphology.cuts import pieces
from equitok.runtime import TruthSet


@dataclass(frozen=True)
class AnalysedWords:
    """Words whose morphemes are known, and how much each word counts."""

    morphemes: pa.LargeListArray
    """Each word as a list of strings."""
    weights: NDArray[np.int64]

    @classmethod
    def of_gold(cls, words: Iterable[Sequence[str]]) -> "AnalysedWords":
        """Takes each word as a list of its morphemes. Every word counts once."""
        morphemes = pa.array(map(list, words), pa.large_list(pa.large_string()))
        return cls(morphemes, np.ones(len(morphemes), np.int64))

    @classmethod
    def of_truth(cls, lines: Lines, truth: TruthSet) -> "AnalysedWords":
        """The words of a text, cut at the edges of the truth set's longest matches, and weighted by count."""
        words, counts = lines.words()
        return cls(pieces(words, truth.cuts(words)), counts)


def agreement(subject: Subject, analysed: AnalysedWords, prefix: str) -> dict[str, float]:
    """Returns precision, recall and F1, pooled over the words, under keys that start with `prefix`.

    Each word is encoded after a space, as it stands in text. A boundary just after that space is not counted.
    """
    morphemes = analysed.morphemes
    words = after_a_space(pc.binary_join(morphemes, pa.scalar("", pa.large_string())))
    starts = Strings.of(words).offsets
    # The words are laid end to end. Entry i of each array below describes the position just before byte i.
    weights = np.append(analysed.weights.repeat(np.diff(starts)), 0)
    weights[starts], weights[starts[:-1] + 1] = 0, 0
    expected, found = np.zeros((2, len(weights)), bool)
    spaces = pc.list_parent_indices(morphemes).to_numpy() + 1
    expected[pc.binary_length(morphemes.values).to_numpy().cumsum() + spaces] = True
    ends = subject.token_ends(words)
    found[ends.values.to_numpy() + starts[pc.list_parent_indices(ends).to_numpy()]] = True
    in_both, in_tokens, in_morphemes = (int(weights[places].sum()) for places in (expected & found, found, expected))
    return {
        f"{prefix}_precision": in_both / max(in_tokens, 1),
        f"{prefix}_recall": in_both / max(in_morphemes, 1),
        f"{prefix}_f1": 2 * in_both / max(in_tokens + in_morphemes, 1),
    }
