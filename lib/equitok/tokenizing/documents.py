"""Encoded documents in memory, on their way to a shard."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.native import lib, new, pointer

Mask = NDArray[np.bool_] | None
"""For each id of a chat, whether the assistant says it. None for other documents."""


@dataclass(frozen=True)
class Ends:
    """The ids that go before and after each document."""

    prefix: tuple[int, ...] = ()
    """Usually BOS alone. A few tokenizers put more after it, as GLM's does with `[gMASK]<sop>`."""
    eos: int | None = None

    @property
    def bos(self) -> int | None:
        return self.prefix[0] if self.prefix else None


@dataclass(frozen=True)
class Documents:
    """Encoded documents. Document i has the ids from `offsets[i]` up to `offsets[i + 1]`."""

    ids: NDArray[Any]
    offsets: NDArray[np.int64]
    masks: Sequence[Mask] | None = None
    """One for each document, or None if there is no chat among them."""

    def packed(self, rows: NDArray[np.int64], ends: Ends, id_type: str) -> Documents:
        """Returns the documents that `rows` names, with `ends` around each, and with ids of the NumPy type."""
        if rest := ends.prefix[1:]:
            # A document that starts with BOS has its prefix already.
            firsts = np.append(self.ids, 0)[self.offsets[:-1]]
            lacks = (np.diff(self.offsets) == 0) | (firsts != ends.bos)
            inserted = np.insert(self.ids, self.offsets[:-1][lacks].repeat(len(rest)), np.tile(rest, lacks.sum()))
            longer = Documents(inserted, self.offsets + len(rest) * np.append(0, lacks.cumsum()))
            return longer.packed(rows, Ends(ends.prefix[:1], ends.eos), id_type)
        ids, offsets = np.empty(len(self.ids) + 2 * len(rows), id_type), np.empty(len(rows) + 1, np.int64)
        memory = pointer(self.ids, "uint32_t"), pointer(self.offsets, "int64_t")
        documents = new("eq_documents *", [*memory, *(-1 if end is None else end for end in (ends.bos, ends.eos))])
        chosen = pointer(rows, "int64_t"), len(rows)
        lib.eq_documents_pack(documents, *chosen, ids.itemsize, pointer(ids), pointer(offsets, "int64_t"))
        return Documents(ids[: offsets[-1]], offsets, self.masks and [self.masks[row] for row in rows])
