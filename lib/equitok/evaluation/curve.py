"""Cost against vocabulary size: what each language would pay under the tokenizer that `equitok resize` makes."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.evaluation.lines import Lines
from equitok.evaluation.measures import Uses
from equitok.evaluation.subjects import Subject
from equitok.model.pruning import droppable
from equitok.model.resizing import truncated
from equitok.runtime import Tokenizer

_POINTS = 16
_POINTS_BY_ENCODING = 6
_MOST_MERGES_PER_TOKEN = 1.01


def cost_curve(subject: Subject, texts: Mapping[str, Lines], uses: Mapping[str, Uses]) -> dict[str, Any] | None:
    """Returns sizes, and each language's tokens at each of them, or None for a model that cannot be resized.

    `uses` has each language's token counts at the full size.
    """
    if subject.definition.matching == "other":
        return None
    merges, largest = None if subject.word_lists else _merges(subject), subject.vocab_size
    if merges is None or subject.definition.scheme.rewrite:
        may_go = droppable(subject.definition)
        fixed = largest - len(may_go)
        if merges is not None and not np.isin(merges[len(merges) - len(may_go) :, 0], may_go).all():
            merges = None  # Resizing keeps a rewriter's codes, so it would not just drop the last merges.
    else:  # Every merge can be dropped, so `droppable` need not loop over the vocabulary.
        fixed = largest - len(merges)
    points = _POINTS_BY_ENCODING if merges is None else _POINTS
    smallest = min(max(fixed, largest // _POINTS), largest)
    sizes = sorted(set(np.linspace(smallest, largest, points).round().astype(int).tolist()))
    tokens = _by_encoding(subject, texts, sizes) if merges is None else _by_undoing(merges, uses, sizes)
    return {"vocab_sizes": sizes, "tokens": tokens}


def _merges(subject: Subject) -> NDArray[np.int64] | None:
    """Returns a row for each merge, by rank: the id that it makes and the two that it joins. None unless plain BPE."""
    definition, tokens = subject.definition, subject.tokens.matched
    if definition.matching != "merges" or definition.inherited.ignore_merges or definition.vocabulary.scores:
        return None
    pairs = np.fromiter(chain.from_iterable(definition.vocabulary.merges), np.int64).reshape(-1, 2)
    joined = pc.binary_join_element_wise(*map(tokens.take, pairs.T), pa.scalar(b"", tokens.type))
    made = pc.index_in(joined, tokens).to_numpy()
    # A few tokens may be made by two merges, and the first is used. Some files list every possible split of every
    # token. Their merges do not show how a token was built, so their sizes have to be measured by encoding.
    firsts = np.sort(np.unique(made, return_index=True)[1])
    return np.column_stack([made, pairs])[firsts] if len(pairs) <= _MOST_MERGES_PER_TOKEN * len(firsts) else None


def _by_undoing(merges: NDArray[np.int64], uses: Mapping[str, Uses], sizes: list[int]) -> dict[str, list[int]]:
    """Computes the costs without encoding: when the last merge is dropped, each use of its token becomes two tokens."""
    ranks = np.full(sizes[-1], -1)
    ranks[merges[:, 0]] = np.arange(len(merges))
    # For each merge, the first of the sizes that has it.
    first_points = np.searchsorted(sizes, sizes[-1] - np.arange(len(merges))[::-1])
    costs = {}
    for lang, used in uses.items():
        saved, level, counts = np.zeros(len(sizes)), ranks[used.ids], used.counts
        while len(level):
            level, counts = level[level >= 0], counts[level >= 0]
            saved += np.bincount(first_points[level], counts, len(sizes))
            level, counts = ranks[merges[level, 1:]].ravel(), counts.repeat(2)
        costs[lang] = (used.counts.sum() + saved.sum() - saved.cumsum()).astype(np.int64).tolist()
    return costs


def _by_encoding(subject: Subject, texts: Mapping[str, Lines], sizes: list[int]) -> dict[str, list[int]]:
    costs: dict[str, list[int]] = {lang: [] for lang in texts}
    definition, tokenizer = subject.definition, subject.tokenizer
    for size in reversed(sizes):
        if size < subject.vocab_size:
            # Which words stay whole depends on the size, so then each size has to start from the full one.
            larger = subject.definition if subject.word_lists else definition
            definition = truncated(larger, size, word_lists=subject.word_lists)
            tokenizer = Tokenizer.from_definition(definition)
        for lang, lines in texts.items():
            costs[lang].insert(0, len(tokenizer.encode_arrow(lines.array).values))
    return costs
