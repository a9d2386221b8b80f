"""Batches of text as distinct lines, and encoded text as counts of each token in each row."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.core.native import Strings
from equitok.text.splitter import scan
from equitok.text.strings import to_arrow

Numbers = NDArray[np.int64]

FINGERPRINT_BITS = 32


@dataclass(frozen=True)
class Occurrences:
    """Each pair of a token and a row that has it, in order of token, with how often the row has it."""

    tokens: Numbers
    rows: Numbers
    counts: Numbers

    @classmethod
    def of(cls, encoded: pa.LargeListArray, wanted: NDArray[np.bool_] | None = None) -> "Occurrences":
        """Takes rows of ids, and optionally a mask of the only ids to keep."""
        ids, rows = encoded.values.to_numpy(), pc.list_parent_indices(encoded).to_numpy()
        if wanted is not None:
            kept = np.flatnonzero(wanted[ids])
            ids, rows = ids[kept], rows[kept]
        # The rows are in order already, and NumPy sorts 16-bit numbers by radix, which is several times quicker.
        order = np.argsort(ids.astype(np.uint16), kind="stable")
        order = order[np.argsort((ids >> 16).astype(np.uint16)[order], kind="stable")]
        ids, rows = ids[order].astype(np.int64), rows[order]
        starts = run_starts(ids << 32 | rows)
        return cls(ids[starts], rows[starts], np.diff(starts, append=len(ids)))

    def where(self, mask: NDArray[np.bool_]) -> "Occurrences":
        return self if mask.all() else Occurrences(self.tokens[mask], self.rows[mask], self.counts[mask])


def run_starts(values: Numbers) -> Numbers:
    """Returns the positions at which a run of equal values starts."""
    return np.flatnonzero(np.append(len(values) > 0, values[1:] != values[:-1]))


@dataclass(frozen=True)
class DocumentLines:
    """The lines of some documents, with their LFs. If every document is one line, the rows are the documents' own."""

    texts: pa.Array
    hashes: NDArray[np.uint64]
    copies: Numbers
    """For the first of equal lines, how many there are. It is 0 for the others, and for blank lines."""

    @classmethod
    def of(cls, documents: pa.Array, weights: Numbers) -> "DocumentLines":
        """Cuts documents into lines. `weights` says how many copies each document stands for."""
        strings = Strings.of(documents)
        first, last = strings.offsets[[0, -1]]
        offsets = np.union1d(strings.offsets, np.flatnonzero(strings.data[first:last] == ord("\n")) + first + 1)
        texts = to_arrow(Strings(strings.data, offsets))
        weights = weights[np.searchsorted(strings.offsets, offsets[:-1], "right") - 1]
        hashes = scan.content_hash(texts)
        _, firsts, numbers = np.unique(hashes, return_index=True, return_inverse=True)
        copies = np.zeros(len(texts), np.int64)
        np.add.at(copies, firsts[numbers], weights)
        copies[pc.ascii_is_space(texts).to_numpy(zero_copy_only=False)] = 0
        return cls(texts, hashes, copies)

    @property
    def fingerprints(self) -> Numbers:
        """The top bits of each line's hash, which are enough to tell apart the lines that hold one token."""
        return (self.hashes >> np.uint64(64 - FINGERPRINT_BITS)).astype(np.int64)
