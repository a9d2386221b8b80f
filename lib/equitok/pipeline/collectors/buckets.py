"""Puts documents in a seeded order, by the hash of their text, and divides that order into buckets."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.text.splitter import scan

_MANTISSA_BITS = 10
BUCKETS = 54 << _MANTISSA_BITS


def buckets(texts: pa.Array, seed: int) -> NDArray[np.int64]:
    """Returns each text's bucket, which rises with its hash.

    Buckets are spaced like floating-point numbers, so each holds under a thousandth of all those before it. A sample
    that ends at a bucket's edge is therefore near its target, whether it is most of the corpus or a millionth of it.
    """
    exact = ((scan.content_hash(texts, seed) >> np.uint64(11)) + np.uint64(1)).astype(np.float64)
    return (exact.view(np.int64) >> (52 - _MANTISSA_BITS)) - (1023 << _MANTISSA_BITS)


def reaching(counts: NDArray[np.int64], amount: int) -> int:
    """Returns how many buckets, from the first, it takes for their `counts` to add up to `amount`."""
    return min(int(np.searchsorted(counts.cumsum(), amount)) + 1, len(counts))
