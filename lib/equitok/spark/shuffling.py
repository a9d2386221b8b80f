"""Sums word counts through a shuffle of packed rows, which the JVM moves without looking at any word."""

from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa

from equitok.core.arrow import cast_batch
from equitok.reading.splitting import joined
from equitok.text.batches import WORDS, Batches, by_language
from equitok.text.splitter import scan
from equitok.text.sums import WordSums

KEYED = pa.schema([("key", pa.int64()), ("words", pa.binary())])
"""Each row is a serialised batch of one language's WORDS whose hash has that key."""

_ROW_BYTES = 32 << 10
"""Spark 3.5 hands a worker 10,000 rows at a time, whatever their size."""


def by_key(keys: int, batches: Batches) -> Batches:
    """A task from WORDS to KEYED, with that many keys."""
    for _, run in groupby(by_language(batches), itemgetter(0)):
        for words in joined((cast_batch(batch, WORDS) for _, batch in run), keys * _ROW_BYTES):
            yield _keyed(keys, words)


def _keyed(keys: int, words: pa.RecordBatch) -> pa.RecordBatch:
    found = (scan.content_hash(words["word"]) % np.uint64(keys)).astype(np.min_scalar_type(keys))
    ordered, sizes = words.take(np.argsort(found, kind="stable")), np.bincount(found)
    used, ends = np.flatnonzero(sizes), sizes.cumsum()
    rows = [ordered[ends[key] - sizes[key] : ends[key]].serialize().to_pybytes() for key in used]
    return pa.record_batch([used, rows], schema=KEYED)


def summed(batches: Batches) -> Batches:
    """A task from KEYED, in order of key, to distinct WORDS. It holds the words of one key at a time."""
    rows = (row for batch in batches for row in zip(batch["key"].to_pylist(), batch["words"], strict=True))
    for _, group in groupby(rows, itemgetter(0)):
        sums = WordSums()
        for _, packed in group:
            sums.add(pa.ipc.read_record_batch(packed.as_py(), WORDS))
        yield from sums.drain_all()
