"""The text that a trainer learns from."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from equitok.backend.dataset import Dataset
from equitok.core.native import Strings, lib, pointer
from equitok.merges import Cutter
from equitok.model.definition import Scheme
from equitok.text.batches import Batches

_CODE_POINTS = pa.schema([("code", pa.int64()), ("count", pa.int64())])


@dataclass(frozen=True)
class WordTable:
    """Distinct strings with their counts."""

    name: str
    """`words` or `sequences`."""
    load: Callable[[], Dataset]
    """Returns the table, with the schema WORDS."""
    measures: Mapping[str, Mapping[str, int]]
    """For each language: `distinct`, `distinct_bytes`, `occurrences`, `bytes` and `chars`."""

    def total(self, measure: str) -> int:
        """Returns one of the measures, summed over the languages."""
        return sum(measures.get(measure, 0) for measures in self.measures.values())


@dataclass(frozen=True)
class TrainingText:
    """The sample of the corpus, already normalised and rewritten. Parts that are costly to load are functions."""

    languages: Sequence[str]
    """In sorted order, which breaks every tie between languages."""
    scheme: Scheme
    """The normaliser and rewriter that the text has been through, and the rule that splits it."""
    words: WordTable
    """The counts of the single words."""
    sequences: WordTable | None
    """The counts of the split rule's pieces, which may hold several words. None unless the trainer needs them."""
    documents: Callable[[], Dataset]
    """Returns the documents, as rows of `lang`, `text` and `count`."""
    cutter: Callable[[], Cutter | None]
    """Returns the function that finds morpheme boundaries, or None if they do not guide training."""
    guided: Collection[str]
    """The languages whose morpheme boundaries guide training."""

    @cached_property
    def characters(self) -> dict[str, int]:
        """How often each character occurs, most frequent first. This takes one pass over the words."""
        totals: Counter[str] = Counter()
        for row in self.words.load().map(_count_code_points, _CODE_POINTS).collect().to_pylist():
            totals[chr(row["code"])] += row["count"]
        return dict(sorted(totals.items(), key=lambda item: (-item[1], item[0])))


def prepared(scheme: Scheme, texts: Sequence[str]) -> list[str]:
    """Returns the texts as the training text would have them: normalised and rewritten."""
    return list(scheme.prepare(pa.array(texts, pa.large_string())).to_pylist()) if texts else []


def _count_code_points(batches: Batches) -> Batches:
    counts = np.zeros(lib.EQ_CODE_POINTS, np.int64)
    for batch in batches:
        words, weights = Strings.of(batch["word"]), batch["count"].to_numpy()
        lib.eq_scan_code_points(words.c, pointer(weights, "int64_t"), pointer(counts, "int64_t"))
    codes = np.flatnonzero(counts)
    yield pa.record_batch([codes, counts[codes]], schema=_CODE_POINTS)
