"""Cost against vocabulary size: what each language would pay had training stopped sooner."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from equitok.evaluation.subjects import Native
from equitok.evaluation.texts import Text
from equitok.resize import smallest_size, truncated
from equitok.runtime import Tokenizer

_POINTS = 16
_POINTS_BY_ENCODING = 6


def cost_curve(subject: Native, texts: Mapping[str, Text], uses: Mapping[str, Counter[int]]) -> dict[str, Any]:
    """Sizes, and each language's tokens at each of them. `uses` is how often it uses each token at the full size."""
    by_merges = subject.definition.matching == "merges"
    largest = subject.vocab_size
    smallest = min(max(smallest_size(subject.definition), largest // _POINTS), largest)
    points = _POINTS if by_merges else _POINTS_BY_ENCODING
    sizes = sorted(set(np.linspace(smallest, largest, points).round().astype(int).tolist()))
    tokens = _by_undoing_merges(subject, uses, sizes) if by_merges else _by_encoding(subject, texts, sizes)
    return {"vocab_sizes": sizes, "tokens": tokens}


def _by_undoing_merges(subject: Native, uses: Mapping[str, Counter[int]], sizes: list[int]) -> dict[str, list[int]]:
    """Without the last merge, each of its tokens falls back into two. So no text needs to be encoded again."""
    vocabulary = subject.definition.vocabulary
    tokens, ids = vocabulary.tokens, vocabulary.ids
    made: dict[int, tuple[int, int]] = {}
    for pair in vocabulary.merges:
        made.setdefault(ids[tokens[pair[0]] + tokens[pair[1]]], pair)
    last_first = list(reversed(made.items()))

    costs = {}
    for lang, counter in uses.items():
        counts = [0] * len(tokens)
        for token, count in counter.items():
            counts[token] = count
        totals = [counter.total()]
        for token, (left, right) in last_first:
            count = counts[token]
            totals.append(totals[-1] + count)
            counts[left] += count
            counts[right] += count
        costs[lang] = [totals[min(subject.vocab_size - size, len(made))] for size in sizes]
    return costs


def _by_encoding(subject: Native, texts: Mapping[str, Text], sizes: list[int]) -> dict[str, list[int]]:
    costs: dict[str, list[int]] = {lang: [] for lang in texts}
    for size in sizes:
        tokenizer = Tokenizer.from_definition(truncated(subject.definition, size))
        for lang, text in texts.items():
            costs[lang].append(sum(map(len, tokenizer.encode_batch(text.lines, threads=1))))
    return costs
