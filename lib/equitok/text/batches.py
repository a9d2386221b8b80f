"""Documents and word counts as Arrow batches, which is how stages, backends and trainers pass text."""

from collections.abc import Callable, Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.core.native import Strings

Batches = Iterator[pa.RecordBatch]

Task = Callable[[Batches], Batches]
"""The work on one partition. It is pickled, so it must not hold C memory until it runs."""

DOCUMENTS = pa.schema([("lang", pa.string()), ("text", pa.large_string())])
WEIGHTED = DOCUMENTS.append(pa.field("count", pa.int64()))
"""Documents, each standing for `count` copies of itself."""

WORDS = pa.schema([("lang", pa.string()), ("word", pa.large_string()), ("count", pa.int64())])
"""No real word is empty, so the empty word counts those that were too long to keep."""


def word_batches(lang: str, words: pa.Array, counts: NDArray[np.int64], too_long: int = 0) -> Batches:
    """One language's words as WORDS, in batches of a size that Spark takes well."""
    if too_long:
        yield pa.record_batch([[lang], [""], [too_long]], schema=WORDS)
    for start in range(0, len(words), 1 << 16):
        part = words.slice(start, 1 << 16)
        yield pa.record_batch([pa.repeat(lang, len(part)), part, counts[start : start + len(part)]], schema=WORDS)


def _distinct(names: pa.Array) -> list[str]:
    """Most batches hold one language, which is quicker to confirm than to find by hashing."""
    if len(names) and not names.null_count:
        strings, first = Strings.of(names), names[0].as_py()
        data, ends = strings.data[strings.offsets[0] : strings.offsets[-1]], strings.offsets
        if data.tobytes() == first.encode() * len(names) and (ends[1:] - ends[:-1] == len(first.encode())).all():
            return [first]
    return list(pc.unique(names).to_pylist())


def by_language(batches: Batches) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Cuts batches so that each holds one language."""
    for batch in batches:
        languages = _distinct(batch["lang"])
        for lang in languages:
            if len(languages) == 1:
                yield lang, batch
            else:
                yield lang, batch.filter(pc.is_in(batch["lang"], pa.array([lang], pa.string())))


def of_languages(languages: Collection[str], batches: Batches) -> Batches:
    """A task that keeps the rows of some languages."""
    return (batch for lang, batch in by_language(batches) if lang in languages)


def most_frequent(words: pa.Table, limit: int) -> pa.Table:
    """Up to `limit` rows of WORDS, ties by bytes, in any order."""
    if words.num_rows <= limit:
        return words
    counts = words["count"].to_numpy()
    least = np.partition(counts, -limit)[-limit]
    above = words.filter(counts > least)
    return pa.concat_tables([above, words.filter(counts == least).sort_by("word").slice(0, limit - above.num_rows)])
