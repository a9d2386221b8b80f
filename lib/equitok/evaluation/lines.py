"""A language's test text as an Arrow array, with the counts that do not depend on the tokenizer."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.core.native import Strings
from equitok.text.splitter import scan

_AROUND_A_WORD = r"^[^\pL\pM]+|[^\pL\pM]+$"


class Lines:
    def __init__(self, lines: Sequence[str]) -> None:
        self.array = pa.array(lines, pa.large_string())
        self.chars = int(scan.count_chars(self.array).sum())
        self.bytes = int(np.diff(Strings.of(self.array).offsets).sum())

    @cached_property
    def spans(self) -> pa.Array:
        """The runs of non-whitespace, which are the words of "tokens per word"."""
        spans = pc.utf8_split_whitespace(self.array).values
        return spans.filter(pc.not_equal(spans, ""))

    def words(self, limit: int | None = None) -> tuple[pa.Array, NDArray[np.int64]]:
        """Returns the `limit` most frequent spans, without the punctuation and digits around them, and their counts."""
        spans, counts = pc.value_counts(self.spans).flatten()
        common = np.argsort(-counts.to_numpy(), kind="stable")[:limit]
        words = pc.replace_substring_regex(spans.take(common), _AROUND_A_WORD, "").dictionary_encode()
        totals = np.bincount(words.indices.to_numpy(), counts.to_numpy()[common]).astype(np.int64)
        filled = pc.not_equal(words.dictionary, "").to_numpy(zero_copy_only=False)
        return pc.filter(words.dictionary, filled), totals[filled]


def after_a_space(words: pa.Array) -> pa.Array:
    """Returns each word as it stands in running text."""
    return pc.binary_replace_slice(words, 0, 0, " ")
