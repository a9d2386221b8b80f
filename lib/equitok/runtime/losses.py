"""Measures the text that a tokenizer loses between encoding and decoding."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from equitok.core.native import Strings
from equitok.formats.triefile import TrieFile
from equitok.text.splitter import scan
from equitok.text.strings import to_arrow

if TYPE_CHECKING:
    import pyarrow as pa


def is_lossless(trie: TrieFile) -> bool:
    """Whether nothing in the tokenizer can drop or replace a part of a text."""
    outline = trie.outline
    scheme = outline.scheme
    changes = scheme.normalizer or scheme.spacing.marker or scheme.spacing.collapse != "never"
    removes = outline.inherited.options or any(step.behavior == "Removed" for step in scheme.split.chain)
    return not (changes or removes or trie.c.lacks_bytes or outline.matching == "other")


def missing_bytes(texts: Strings, decoded: Strings) -> NDArray[np.int64]:
    """Returns how many bytes of each text are missing from its decoded form. The order of the bytes is ignored."""
    import pyarrow.compute as pc

    missing = np.zeros(len(texts.offsets) - 1, np.int64)
    same = pc.equal(to_arrow(texts, binary=True), to_arrow(decoded, binary=True))
    for row in np.flatnonzero(~np.asarray(same)).tolist():
        before, after = (
            np.bincount(side.data[side.offsets[row] : side.offsets[row + 1]], minlength=256)
            for side in (texts, decoded)
        )
        missing[row] = np.maximum(before - after, 0).sum()
    return missing


def as_valid_strings(texts: Strings) -> pa.Array:
    """Returns large_string, with U+FFFD for bytes that are not a whole character."""
    import pyarrow as pa

    if (scan.first_invalid(to_arrow(texts, binary=True)) < 0).all():
        return to_arrow(texts)
    bounds = pairwise(texts.offsets.tolist())
    return pa.array([str(texts.data[start:end].data, "utf-8", "replace") for start, end in bounds], pa.large_string())
