"""Documents and word counts as Arrow batches, which is how stages, backends and trainers pass text."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.arrow import repeated
from equitok.core.native import Strings
from equitok.text.splitter.scan import ranked_rows

Batches = Iterator[pa.RecordBatch]

Task = Callable[[Batches], Batches]
"""The work on one partition. It is pickled, so it must not hold C memory until it runs."""

DOCUMENTS = pa.schema([("lang", pa.string()), ("text", pa.large_string())])
WEIGHTED = DOCUMENTS.append(pa.field("count", pa.int64()))
"""Documents, each standing for `count` copies of itself."""

WORDS = pa.schema([("lang", pa.string()), ("word", pa.large_string()), ("count", pa.int64())])
"""Word counts. No real word is empty, so the count of the empty word is that of the words too long to keep."""


def word_batches(lang: str, words: pa.Array, counts: NDArray[np.int64], too_long: int = 0) -> Batches:
    """Yields one language's words as WORDS, in batches of a size that suits Spark."""
    if too_long:
        yield pa.record_batch([[lang], [""], [too_long]], schema=WORDS)
    for start in range(0, len(words), 1 << 16):
        part = words.slice(start, 1 << 16)
        yield pa.record_batch([repeated(lang, len(part)), part, counts[start : start + len(part)]], schema=WORDS)


def _is_constant(names: pa.Array) -> bool:
    """Whether all names are the same. That is so in most batches, and is quicker to confirm than to find by hashing."""
    if not len(names) or names.null_count:
        return False
    strings, first = Strings.of(names), names[0].as_py().encode()
    data = strings.data[strings.offsets[0] : strings.offsets[-1]]
    return data.tobytes() == first * len(names) and bool((np.diff(strings.offsets) == len(first)).all())


def by_language(batches: Batches) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Cuts batches so that each holds one language. Rows of one language keep their order."""
    for batch in batches:
        if _is_constant(batch["lang"]):
            yield batch["lang"][0].as_py(), batch
            continue
        languages = batch["lang"].dictionary_encode(null_encoding="encode")
        numbers = languages.indices.to_numpy()
        rows, start = batch.take(np.argsort(numbers, kind="stable")), 0
        for lang, size in zip(languages.dictionary.to_pylist(), np.bincount(numbers).tolist(), strict=True):
            yield lang, rows.slice(start, size)
            start += size


def handed_over(table: pa.Table) -> Batches:
    """Returns the table's batches, last first. If nothing else holds the table, each is freed once it has been used."""
    batches = table.to_batches()
    return (batches.pop() for _ in range(len(batches)))


def most_frequent(words: pa.Table, limit: int) -> pa.Table:
    """Returns the `limit` most frequent rows of WORDS, in any order. Of equal counts, the lesser bytes win."""
    if words.num_rows <= limit:
        return words
    counts = words["count"].to_numpy()
    least = np.partition(counts, -limit)[-limit]
    above, tied = words.filter(counts > least), words.filter(counts == least)
    order = ranked_rows(tied["word"], tied["count"].to_numpy())
    return pa.concat_tables([above, tied.take(order[: limit - above.num_rows])])
