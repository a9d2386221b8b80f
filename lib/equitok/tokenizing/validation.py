"""Sets documents aside for validation by a hash of their text, so that copies of a text all land on the same side.

A document is set aside if its hash is in the lowest part of all hashes. A small language may have no such document.
Its document with the least hash is then set aside too, and so is the same text in any other language.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.storage.files import write_file
from equitok.storage.locations import Location
from equitok.text.splitter.scan import content_hash
from equitok.tokenizing.receipts import Receipt, language_totals

LEAST_DOCUMENTS = 10
"""A language with fewer documents than this keeps them all for training, unless the hash picks one."""

_SEED = 0x76616C6964  # not the seed of training's sample, which also takes the lowest hashes


def _limit(part: float) -> int:
    return int(part * 2**64)


class Chooser:
    """Chooses the validation documents of one task: that `part` of all texts, and those with the `extra` hashes."""

    def __init__(self, part: float, extra: Sequence[int]) -> None:
        self._limit, self._extra = np.uint64(_limit(part)), np.array(extra, np.uint64)
        self._seen: dict[str, list[NDArray[np.uint64]]] = defaultdict(list)

    def choose(self, lang: str, texts: pa.Array, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Returns, for each of the rows of `texts`, whether it is set aside."""
        hashes = content_hash(texts, _SEED)[rows]
        if len(hashes):
            self._seen[lang].append(hashes)
        return (hashes < self._limit) | np.isin(hashes, self._extra)

    @property
    def ranges(self) -> dict[str, list[int]]:
        """The least and the greatest hash so far in each language."""
        joined = {lang: np.concatenate(parts) for lang, parts in self._seen.items()}
        return {lang: [int(hashes.min()), int(hashes.max())] for lang, hashes in joined.items()}

    def store(self, file: Location) -> int:
        """Writes all hashes so far, and then a zero, into a file that `stored_among` reads. Returns its size."""
        content = b"".join(hashes.astype("<u8").tobytes() for parts in self._seen.values() for hashes in parts)
        content += bytes(8)  # Spark's writer runs one job for each different byte that a file ends with
        write_file(file, content)
        return len(content)


def extra_hashes(receipts: Sequence[Receipt], part: float) -> list[int]:
    """Returns the least hash of each language that has enough documents and would have none set aside."""
    seen: dict[str, list[int]] = defaultdict(list)
    for receipt in receipts:
        for lang, both_ends in receipt["hash_range"].items():
            seen[lang] += both_ends
    totals = language_totals(receipts)
    enough = [hashes for lang, hashes in seen.items() if totals[lang]["documents"] >= LEAST_DOCUMENTS]
    # A language with only copies of one text keeps them for training.
    return sorted({min(hashes) for hashes in enough if _limit(part) <= min(hashes) < max(hashes)})


def stored_among(wanted: Sequence[int], files: Sequence[str], folder: Location) -> list[int]:
    """Returns those of the `wanted` hashes that are in one of the files that `Chooser.store` wrote."""
    found: set[int] = set()
    for name in files:
        stored = np.frombuffer((folder / name).read_bytes(), "<u8")
        found.update(stored[np.isin(stored, np.array(wanted, np.uint64))].tolist())
    return sorted(found)
