"""A pass is one job. It encodes the text, and sums by language what each token saves and how often each pair occurs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.backend.dataset import Dataset
from equitok.core.native import Strings, memory_advice
from equitok.text.batches import WORDS, Batches, by_language, word_batches
from equitok.text.splitter import SplitRule, WordCounter
from equitok.trainers.unigram.paths import USAGE, Integers, PathFinder, bounded_parts
from equitok.trainers.unigram.rules import UnigramRules

# All sums share one shuffle, as WORDS whose `lang` is "MEASURE LANG". A measure is a field of USAGE, or one of these.
_PAIRS, _TOTALS = "pairs", "totals"
_FIELDS: tuple[str, ...] = USAGE.names or ()

_MOST_PAIRS_HELD = 400_000
"""Most pairs occur once, so a larger counter would save the shuffle few rows, and would miss the cache more."""


@dataclass(frozen=True)
class LanguageCounts:
    """What a pass found in one language."""

    bytes: int
    tokens: int
    used: Integers
    """The ids of the tokens that it uses, in order."""
    usage: NDArray[Any]
    """The USAGE of each of those."""
    candidates: pa.Array
    """Adjacent tokens joined into one, and characters that are not tokens."""
    savings: Integers
    """How many tokens each candidate would save."""


@dataclass
class _Sums:
    usage: NDArray[Any]
    pairs: WordCounter = field(default_factory=lambda: WordCounter(SplitRule()))
    bytes: int = 0
    tokens: int = 0

    @property
    def memory(self) -> int:
        return self.usage.nbytes + self.pairs.memory

    def rows(self, lang: str, tokens: pa.Array) -> Batches:
        if not self.bytes:
            return
        totals = pa.array(["bytes", "tokens"], pa.large_string())
        yield from word_batches(f"{_TOTALS} {lang}", totals, np.array([self.bytes, self.tokens], np.int64))
        for measure in _FIELDS:
            ids = np.flatnonzero(self.usage[measure])
            yield from word_batches(f"{measure} {lang}", tokens.take(ids), self.usage[measure][ids])
        yield from word_batches(f"{_PAIRS} {lang}", *self.pairs.drain())


def _encode(tokens: pa.Array, with_pairs: bool, budget: int, batches: Batches) -> Batches:
    finder: PathFinder | None = None
    sums: dict[str, _Sums] = {}
    memory = 0

    def flush() -> Batches:
        for lang in list(sums):
            yield from sums.pop(lang).rows(lang, tokens)

    with memory_advice("Lower --set count_memory_mb, or give the process more memory."):
        for lang, batch in by_language(batches):
            finder = finder or PathFinder(tokens)
            for texts, weights in bounded_parts(batch["text"], batch["count"].to_numpy()):
                memory -= sums[lang].memory if lang in sums else 0
                own = sums.get(lang) or sums.setdefault(lang, _Sums(np.zeros(len(tokens), USAGE)))
                own.bytes += int(np.diff(Strings.of(texts).offsets) @ weights)
                own.tokens += finder.count(texts, weights, own.usage, own.pairs if with_pairs else None)
                if own.pairs.size > _MOST_PAIRS_HELD:
                    yield from word_batches(f"{_PAIRS} {lang}", *own.pairs.drain(keep_table=True))
                if (memory := memory + own.memory) > budget:
                    yield from flush()
                    memory = 0
        yield from flush()


def _drop_poor_pairs(least: Mapping[str, int], rules: UnigramRules, batches: Batches) -> Batches:
    for key, batch in by_language(batches):
        measure, lang = key.split(" ", 1)
        if measure == _PAIRS:
            batch = batch.filter(batch["count"].to_numpy() >= least[lang])
            batch = batch.filter(rules.allowed(batch["word"].cast(pa.large_string())))
        yield batch


def run_pass(
    texts: Dataset, tokens: pa.Array, least: Mapping[str, int] | None, rules: UnigramRules, budget: int
) -> dict[str, LanguageCounts]:
    """Encodes rows of `lang`, `text` and `count` with `tokens`, and returns the counts of each language that has text.

    With `least`, it also returns the pairs that `rules` allow and that save that many tokens in their language.
    A task hands its sums to the shuffle whenever they take more than `budget` bytes.
    """
    summed = texts.map(partial(_encode, tokens, least is not None, budget), WORDS).sum_counts()
    if least is not None:
        summed = summed.map(partial(_drop_poor_pairs, least, rules), WORDS)
    return _by_language(summed.collect(), tokens)


def _by_language(table: pa.Table, tokens: pa.Array) -> dict[str, LanguageCounts]:
    keys = table["lang"].combine_chunks().dictionary_encode()
    words, counts = table["word"].combine_chunks(), table["count"].to_numpy()
    ids = pc.index_in(words, tokens).fill_null(-1).to_numpy()
    numbers = keys.indices.to_numpy()
    groups = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
    rows, none = dict(zip(keys.dictionary.to_pylist(), groups, strict=False)), np.empty(0, np.int64)
    found = {}
    for lang in sorted(key.split(" ", 1)[1] for key in rows if key.startswith(_TOTALS)):
        totals, pairs = rows[f"{_TOTALS} {lang}"], rows.get(f"{_PAIRS} {lang}", none)
        total = dict(zip(words.take(totals).to_pylist(), counts[totals].tolist(), strict=True))
        usage = np.zeros(len(tokens), USAGE)
        for measure in _FIELDS:
            own = rows.get(f"{measure} {lang}", none)
            usage[measure][ids[own]] = counts[own]
        used = np.flatnonzero(usage["uses"])
        found[lang] = LanguageCounts(
            total["bytes"], total["tokens"], used, usage[used], words.take(pairs), counts[pairs]
        )
    return found
