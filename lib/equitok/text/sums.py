"""Adds up word counts, in shards by hash so that threads seldom wait for each other and each table fits the cache."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.core.arrow import with_column
from equitok.core.memory import release_unused
from equitok.text.batches import WORDS, Batches, by_language, word_batches
from equitok.text.splitter import SplitRule, WordCounter, scan

Counts = tuple[pa.Array, NDArray[np.int64]]

_SHARDS = 64
_FEW_ROWS = 1 << 17
"""A language with no more rows is not sharded, and a shard with no more is not summed before it is drained."""
_SEED = 1
"""Spark's shuffle has already divided the words by their hash under the seed 0."""


class _Shard:
    """Word counts that wait to be summed. They are summed whenever they have doubled, which bounds their memory."""

    def __init__(self, counters: list[WordCounter]) -> None:
        self.parts: list[Counts] = []
        self.rows = 0
        self._limit, self._lock, self._counters = _FEW_ROWS, threading.Lock(), counters

    def add(self, words: pa.Array, counts: NDArray[np.int64]) -> None:
        with self._lock:
            self.parts.append((words, counts))
            self.rows += len(words)
            if self.rows > self._limit:
                self.parts = [self.drain()]
                self.rows = len(self.parts[0][0])
                self._limit = max(_FEW_ROWS, 2 * self.rows)

    def drain(self) -> Counts:
        try:
            counter = self._counters.pop()
        except IndexError:
            counter = WordCounter(SplitRule())
        if self.parts:
            words, counts = zip(*self.parts, strict=True)
            self.parts = []
            counter.add_words(pa.concat_arrays(words), np.concatenate(counts))
        summed = counter.drain(keep_table=True)
        self._counters.append(counter)
        return summed


class _Language:
    """One language's word counts. They start in one shard, and are spread over _SHARDS once they pass _FEW_ROWS."""

    def __init__(self, counters: list[WordCounter]) -> None:
        self.shards, self.too_long = [_Shard([])], 0
        self._lock, self._counters = threading.Lock(), counters

    def add(self, words: pa.Array, counts: NDArray[np.int64]) -> None:
        too_long, parts = int(counts[pc.binary_length(words).to_numpy() == 0].sum()), [(words, counts)]
        with self._lock:
            self.too_long += too_long
            if len(self.shards) == 1:
                if self.shards[0].rows + len(words) <= _FEW_ROWS:
                    self.shards[0].add(words, counts)
                    return
                parts += self.shards[0].parts
                self.shards = [_Shard(self._counters) for _ in range(_SHARDS)]
        for part in parts:
            for shard, own in zip(self.shards, _by_hash(*part), strict=True):
                shard.add(*own)


def _by_hash(words: pa.Array, counts: NDArray[np.int64]) -> Iterator[Counts]:
    shards = (scan.content_hash(words, _SEED) % np.uint64(_SHARDS)).astype(np.uint8)
    order = np.argsort(shards, kind="stable")
    words, counts, ends = words.take(order), counts[order], np.bincount(shards, minlength=_SHARDS).cumsum()
    return ((words.slice(start, end - start), counts[start:end]) for start, end in pairwise([0, *ends.tolist()]))


class WordSums:
    """The sums of WORDS, which several threads may add at once."""

    def __init__(self) -> None:
        self._languages: dict[str, _Language] = {}
        self._counters: list[WordCounter] = []
        """Idle counters. Reusing their tables saves mapping new memory for every shard."""

    def add(self, words: pa.RecordBatch) -> None:
        """Adds a batch of WORDS."""
        for lang, rows in by_language(iter([words])):
            held = self._languages.get(lang) or self._languages.setdefault(lang, _Language(self._counters))
            held.add(rows["word"].cast(pa.large_string()), rows["count"].to_numpy())

    def drain_all(self, threads: int = 1) -> Batches:
        """Returns the sums as WORDS, in order of language, and forgets them. Words that sum to 0 are left out."""
        languages, self._languages = sorted(self._languages.items()), {}
        with ThreadPoolExecutor(threads) as pool:
            for (lang, held), sums in [(each, pool.map(_Shard.drain, each[1].shards)) for each in languages]:
                for number, (words, counts) in enumerate(sums):
                    yield from word_batches(lang, words, counts, 0 if number else held.too_long)
        self._counters.clear()


def letter_words(words: Batches, max_chars: int) -> Counts:
    """Takes one language's WORDS, and returns a lexicon with its counts, commonest first.

    The lexicon has the words that are made of letters, without a leading space or symbol.
    """
    sums = WordSums()
    for batch in words:
        sums.add(with_column(batch, "word", scan.letters(batch["word"], max_chars)))
    parts = (batch for batch in sums.drain_all() if batch["word"][0].as_py())  # the empty word has a batch of its own
    letters, counts = map(pa.ChunkedArray.combine_chunks, pa.Table.from_batches(parts, WORDS).columns[1:])
    if len(letters) > _FEW_ROWS:
        release_unused()  # ranking takes the most memory, and cannot use the small blocks that the shards have freed
    rows = scan.ranked_rows(letters, counts)
    return letters.take(rows), counts.to_numpy()[rows]
