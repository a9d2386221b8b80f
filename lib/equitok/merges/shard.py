"""A shard: weighted sequences in C memory, to which a picker's merges are applied."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.native import Buffer, Strings, call, create, lib
from equitok.merges.encoding import word_encoder
from equitok.model.definition import Matching
from equitok.model.vocabulary import Vocabulary
from equitok.text.batches import Batches, by_language

SEQUENCES = pa.schema([("lang", pa.string()), ("symbols", pa.large_list(pa.uint32())), ("count", pa.int64())])

# Rows are put in order of count this many at a time, which keeps their text in the processor's cache.
_ROWS_PER_CALL = 1 << 16
_PARTS_AHEAD = 3

WEIGHT_UNIT = 1024
"""The weight of the language whose counts are scaled least."""

Cutter = Callable[[str, pa.Array], NDArray[np.uint8]]
"""Takes a language and its strings. Returns, for each of their bytes, 1 if a morpheme boundary lies before it.

Several threads may call it at once.
"""


@dataclass(frozen=True)
class InitialVocabulary:
    """What every shard of one run starts from. It can be pickled."""

    vocabulary: Vocabulary
    languages: Sequence[str]
    weights: Sequence[int] | None = None
    """For each language, the factor on its counts wherever languages are summed."""
    cutter: Cutter | None = None
    """Finds the morpheme boundaries in one language's sequences."""
    matching: Matching = "merges"
    """How the initial vocabulary encodes a word."""
    shares: Sequence[float] | None = None
    """For each language, the part of the merges that it chooses from its own counts, outside parity, or 0."""

    def tokens(self) -> pa.Array:
        """Returns the bytes of each id."""
        return pa.array(self.vocabulary.tokens, pa.large_binary())

    def extended(self, steps: NDArray[Any]) -> Vocabulary:
        """Returns the vocabulary after a picker's steps."""
        vocabulary = self.vocabulary.copy()
        tokens, merges = vocabulary.tokens, list(zip(steps["left"].tolist(), steps["right"].tolist(), strict=True))
        add = vocabulary.add if vocabulary.scores else tokens.append  # the same without scores, but quicker
        for (left, right), result in zip(merges, steps["result"].tolist(), strict=True):
            if result == len(tokens):
                add(tokens[left] + tokens[right])
        vocabulary.merges += merges
        return vocabulary


def _with_cuts(
    parts: Iterable[tuple[str, pa.RecordBatch]], cutter: Cutter | None
) -> Iterator[tuple[str, pa.RecordBatch, NDArray[np.uint8] | None]]:
    """Yields each part with its morpheme boundaries. Threads find those for the next few parts meanwhile."""
    if cutter is None:
        yield from ((lang, rows, None) for lang, rows in parts)
        return
    pending: deque[tuple[str, pa.RecordBatch, Future[NDArray[np.uint8]]]] = deque()
    with ThreadPoolExecutor(_PARTS_AHEAD) as pool:
        for lang, rows in parts:
            pending.append((lang, rows, pool.submit(cutter, lang, rows["word"])))
            if len(pending) > _PARTS_AHEAD:
                oldest, its_rows, cuts = pending.popleft()
                yield oldest, its_rows, cuts.result()
        yield from ((lang, rows, cuts.result()) for lang, rows, cuts in pending)


class Shard:
    """A part of the training text, with an index from each pair to its positions."""

    def __init__(self, initial: InitialVocabulary, threads: int = 1) -> None:
        self._initial = initial
        self._numbers = {lang: number for number, lang in enumerate(initial.languages)}
        weights = np.array(initial.weights or [1] * len(initial.languages), np.int64)
        weights[np.flatnonzero(initial.shares or ())] = 0
        self.c = create(lib.eq_shard_new, lib.eq_shard_free, initial.tokens(), weights, len(weights))
        call(lib.eq_shard_set_threads, self.c, threads)

    def add(self, batches: Batches) -> None:
        """Takes in WORDS, before the first merge, and encodes them with the initial vocabulary."""
        vocabulary, matching, cutter = self._initial.vocabulary, self._initial.matching, self._initial.cutter
        has_bytes = not vocabulary.merges and all(bytes([byte]) in vocabulary.ids for byte in range(256))
        encode = None if has_bytes and matching == "merges" else word_encoder(vocabulary, matching)
        parts = (
            (lang, batch.slice(start, _ROWS_PER_CALL))
            for lang, batch in by_language(batches)
            for start in range(0, batch.num_rows, _ROWS_PER_CALL)
        )
        for lang, rows, cuts in _with_cuts(parts, cutter):
            words, counts = rows["word"], rows["count"].to_numpy()
            ids, offsets = encode(Strings.of(words)) if encode else (None, None)
            # Rows with equal counts share one record in C. Only small counts recur, and 16 bits sort in linear time.
            order = np.argsort(np.minimum(counts, 0xFFFF).astype(np.uint16), kind="stable")
            call(lib.eq_shard_add, self.c, words, ids, offsets, counts, order, self._numbers[lang], cuts)

    def apply_merges(self, batch: bytes | memoryview) -> NDArray[np.uint8]:
        """Takes a picker's batch, and returns the report of how pair counts changed."""
        report = Buffer()
        call(lib.eq_shard_apply_merges, self.c, batch, len(batch), report)
        return report.numpy()

    @property
    def size(self) -> dict[str, int]:
        """The `symbols` that the sequences began with, and the `bytes` that they and the index take."""
        return {"symbols": lib.eq_shard_symbols(self.c), "bytes": lib.eq_shard_memory(self.c)}

    def sequences(self, part: int, parts: int) -> pa.Table:
        """Returns one of `parts` parts of the SEQUENCES, once merging is over. A sequence's symbols decide its part."""
        table, sums = self._final
        return table.filter(sums % parts == part)

    @cached_property
    def _final(self) -> tuple[pa.Table, NDArray[np.uint32]]:
        flat, rows = Buffer(), Buffer()
        call(lib.eq_shard_export, self.c, flat, rows)
        symbols, (ends, numbers, counts) = flat.numpy(np.uint32), rows.numpy(np.int64).reshape(-1, 3).T
        offsets = np.concatenate([[0], ends])
        languages = pa.array(self._initial.languages, pa.string()).take(numbers)
        table = pa.table([languages, pa.LargeListArray.from_arrays(offsets, symbols), counts], schema=SEQUENCES)
        return table, np.add.reduceat(symbols, offsets[:-1], dtype=np.uint32)
