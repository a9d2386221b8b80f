"""Two cheap measures that track a language model's loss: Rényi efficiency, and bits per byte under a bigram model."""

import math
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

RENYI_ORDER = 2.5
DISCOUNT = 0.75
FOLDS = 5


def renyi_efficiency(uses: NDArray[np.int64], vocab_size: int) -> float | None:
    """Returns the Rényi entropy of the tokens' counts over its maximum, log(vocab_size), or None with no tokens.

    Zouhar et al., "Tokenization and the Noiseless Channel", ACL 2023.
    """
    if not uses.any():
        return None
    shares = uses[uses > 0] / uses.sum()
    return abs(math.log((shares**RENYI_ORDER).sum()) / (1 - RENYI_ORDER)) / math.log(vocab_size)


def held_out_bits(encoded: pa.LargeListArray, vocab_size: int, fit: pa.LargeListArray | None = None) -> float | None:
    """Returns the bits that the lines of ids cost under a bigram model that has not seen them.

    The model is fitted on the lines `fit`. Without those, the lines are cut into FOLDS runs, and each run is scored by
    a model of the others; fewer than two lines then give None. The smoothing is interpolated Kneser-Ney (Chen and
    Goodman, 1998) with one discount, down to a uniform choice among all ids.
    """
    if fit is None and len(encoded) < 2:
        return None
    keys = _bigrams(encoded, vocab_size)
    if fit is None:
        edges = encoded.offsets.to_numpy()[np.arange(FOLDS + 1) * len(encoded) // FOLDS]
    else:
        edges, keys = np.array([0, len(keys)]), np.concatenate([keys, _bigrams(fit, vocab_size)])
    bigrams, numbers = _numbered(keys)
    # Numbering only the tokens that occur keeps the work independent of the size of the vocabulary.
    previous, current = (_numbered(ids)[1] for ids in np.divmod(bigrams, vocab_size))
    everywhere, bits = np.bincount(numbers), 0.0
    for start, end in pairwise(edges):
        if start < end:
            held_out = np.bincount(numbers[start:end], minlength=len(bigrams))
            scored = np.flatnonzero(held_out)
            probabilities = _kneser_ney(previous, current, everywhere - held_out, scored, vocab_size)
            bits -= float((held_out[scored] * np.log2(probabilities)).sum())
    return bits


def _numbered(values: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The distinct values, and each value's place among them."""
    encoded = pa.array(values).dictionary_encode()
    return encoded.dictionary.to_numpy(), encoded.indices.to_numpy().astype(np.int64)


def _bigrams(encoded: pa.LargeListArray, vocab_size: int) -> NDArray[np.int64]:
    """Packs each token and the one before it into one number. The id `vocab_size` stands for the start of a line."""
    ids, offsets = encoded.values.to_numpy().astype(np.int64), encoded.offsets.to_numpy()
    previous = np.append(0, ids)
    previous[offsets] = vocab_size
    return np.asarray(previous[:-1] * vocab_size + ids)


def _kneser_ney(
    previous: NDArray[np.int64],
    current: NDArray[np.int64],
    counts: NDArray[np.int64],
    scored: NDArray[np.int64],
    vocab_size: int,
) -> NDArray[np.float64]:
    """The probabilities of the bigrams `scored`. The first three arrays have an entry for each distinct bigram."""
    seen = counts > 0
    contexts = np.bincount(current, seen)
    unigram = _interpolate(contexts[current[scored]], contexts.sum(), int(np.count_nonzero(contexts)), 1 / vocab_size)
    totals, followers = np.bincount(previous, counts), np.bincount(previous, seen)
    return _interpolate(counts[scored], totals[previous[scored]], followers[previous[scored]], unigram)


_Numbers = NDArray[np.float64] | NDArray[np.int64] | float


def _interpolate(count: _Numbers, total: _Numbers, distinct: _Numbers, lower: _Numbers) -> NDArray[np.float64]:
    """Returns one level of Kneser-Ney smoothing for an outcome that was seen `count` times in `total`.

    DISCOUNT is taken from each of the `distinct` outcomes seen, and is shared out by the lower level's probability,
    `lower`. If nothing was seen, the result is `lower`.
    """
    mixed = (np.maximum(count - DISCOUNT, 0) + DISCOUNT * distinct * lower) / np.maximum(total, 1)
    return np.where(total > 0, mixed, lower)
