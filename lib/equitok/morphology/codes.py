"""Chooses the morphemes that get a private-use code."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

FIRST_CODE = 0xE000


def rank_by_saving(morphemes: pa.LargeListArray, counts: NDArray[np.int64]) -> pa.ChunkedArray:
    """Takes each word's morphemes and its count. Returns the morphemes, those whose code would save most first.

    A code saves all characters but one, so a morpheme of one character is left out.
    """
    texts = morphemes.flatten()
    uses = counts[pc.list_parent_indices(morphemes).to_numpy()]
    savings = pa.table({"text": texts, "saved": uses * (pc.utf8_length(texts).to_numpy() - 1)})
    totals = savings.filter(pc.field("saved") > 0).group_by("text").aggregate([("saved", "sum")])
    return totals.sort_by([("saved_sum", "descending"), ("text", "ascending")])["text"]


def share_codes(rankings: Mapping[str, Iterable[str]], codes: int) -> dict[str, str]:
    """Returns each chosen morpheme and the language that chose it, in the order of their codes.

    Languages take turns at their best morpheme that is still free. One that runs out leaves its turns to the rest.
    """
    chosen: dict[str, str] = {}
    waiting = {lang: iter(rankings[lang]) for lang in sorted(rankings)}
    while waiting and len(chosen) < codes:
        lang = next(iter(waiting))
        ranking = waiting.pop(lang)
        if best := next((morpheme for morpheme in ranking if morpheme not in chosen), None):
            chosen[best] = lang
            waiting[lang] = ranking
    return chosen
