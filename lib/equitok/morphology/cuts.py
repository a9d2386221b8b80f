"""Morpheme boundaries as `Cuts`: an array with an entry for each byte of some strings, laid end to end.

An entry is 1 if a boundary lies before its byte, and 0 otherwise.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core import native
from equitok.text.strings import to_arrow

Cuts = NDArray[np.uint8]
Cutter = Callable[[pa.Array], Cuts]


def no_cuts(words: pa.Array) -> Cuts:
    """Returns cuts that mark no boundary in the words."""
    offsets = native.Strings.of(words).offsets
    return np.zeros(offsets[-1] - offsets[0], np.uint8)


def pieces(words: pa.Array, cuts: Cuts) -> pa.LargeListArray:
    """Returns each word as the list of its morphemes."""
    strings = native.Strings.of(words)
    edges = strings.offsets - strings.offsets[0]
    is_edge = np.append(cuts, 0)
    is_edge[edges] = 1
    starts = np.flatnonzero(is_edge).astype(np.int64)
    morphemes = to_arrow(native.Strings(strings.data[strings.offsets[0] :], starts))
    return pa.LargeListArray.from_arrays(np.searchsorted(starts, edges), morphemes)
