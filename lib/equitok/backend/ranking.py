"""Finds every language's most frequent words in a table that may be too large for the driver."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa

from equitok.backend.dataset import Dataset
from equitok.text.batches import WORDS, Batches, by_language, most_frequent

_HISTOGRAM = pa.schema([("lang", pa.string()), ("occurrences", pa.int64()), ("count", pa.int64())])
_HIGHEST_BIN = 1024
"""Words that occur this often or more share the histogram's last bin. They are few, so all of them are collected."""

_MOST_COLLECTED = 3
"""If ties would bring over this many times the limit to the driver, each partition first keeps only its own best."""


def top_words(words: Dataset, limit: int) -> dict[str, pa.Table]:
    """Returns up to `limit` rows of WORDS for each language, in no order. Ties go to the word with the lower bytes.

    It takes two passes for any number of languages: one finds the count at which to cut, and one collects the words.
    A language without words gives an empty table.
    """
    bins: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(_HIGHEST_BIN + 1, np.int64))
    for lang, rows in by_language(iter(words.map(_histogram, _HISTOGRAM).collect().to_batches())):
        np.add.at(bins[lang], rows["occurrences"].to_numpy(), rows["count"].to_numpy())
    least, most_kept = {}, 0
    for lang, counts in bins.items():
        at_least = counts[::-1].cumsum()[::-1]
        least[lang] = max(int(np.count_nonzero(at_least >= limit)) - 1, 0)
        most_kept = max(most_kept, at_least[least[lang]])
    kept = words.map(partial(_at_least, least), WORDS)
    if most_kept > _MOST_COLLECTED * limit:
        kept = kept.map(partial(_best_of_partition, limit), WORDS)
    return defaultdict(WORDS.empty_table, _best(limit, iter(kept.collect().to_batches())))


def _histogram(batches: Batches) -> Batches:
    for lang, batch in by_language(batches):
        counts = np.bincount(np.minimum(batch["count"].to_numpy(), _HIGHEST_BIN))
        used = np.flatnonzero(counts)
        yield pa.record_batch([pa.repeat(lang, len(used)), used, counts[used]], schema=_HISTOGRAM)


def _at_least(least: Mapping[str, int], batches: Batches) -> Batches:
    for lang, batch in by_language(batches):
        yield batch if least[lang] <= 1 else batch.filter(batch["count"].to_numpy() >= least[lang])


def _best(limit: int, batches: Batches) -> dict[str, pa.Table]:
    held: dict[str, list[pa.RecordBatch]] = defaultdict(list)
    for lang, batch in by_language(batches):
        held[lang].append(batch)
    return {lang: most_frequent(pa.Table.from_batches(rows), limit) for lang, rows in held.items()}


def _best_of_partition(limit: int, batches: Batches) -> Batches:
    for table in _best(limit, batches).values():
        yield from table.to_batches()
