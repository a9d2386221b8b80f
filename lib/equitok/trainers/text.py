"""The text that a trainer learns from."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from equitok.backend.dataset import Dataset
from equitok.merges import Cutter
from equitok.model.definition import Scheme
from equitok.text.batches import Batches
from equitok.text.splitter import scan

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
        table = self.words.load().map(_count_code_points, _CODE_POINTS).sum_counts().collect()
        rows = table.sort_by([("count", "descending"), ("code", "ascending")]).to_pylist()
        return {chr(row["code"]): row["count"] for row in rows}


def prepared(scheme: Scheme, texts: Sequence[str]) -> list[str]:
    """Returns the texts as the training text would have them: normalised and rewritten."""
    return list(scheme.prepare(pa.array(texts, pa.large_string())).to_pylist()) if texts else []


def _count_code_points(batches: Batches) -> Batches:
    for batch in batches:
        counts = scan.code_point_counts(batch["word"], batch["count"].to_numpy())
        codes = np.flatnonzero(counts)
        yield pa.record_batch([codes, counts[codes]], schema=_CODE_POINTS)
