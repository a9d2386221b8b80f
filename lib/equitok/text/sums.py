"""Adds up word counts."""

import threading

import pyarrow as pa
import pyarrow.compute as pc

from equitok.text.batches import Batches, by_language, word_batches
from equitok.text.splitter import SplitRule, WordCounter


class _Language:
    def __init__(self) -> None:
        self.counter, self.lock, self.too_long = WordCounter(SplitRule()), threading.Lock(), 0


class WordSums:
    """The sums of WORDS, which several threads may add at once. Counts may be negative."""

    def __init__(self) -> None:
        self._languages: dict[str, _Language] = {}

    def add(self, words: pa.RecordBatch) -> None:
        """Adds a batch of WORDS."""
        for lang, rows in by_language(iter([words])):
            held = self._languages.get(lang) or self._languages.setdefault(lang, _Language())
            counts = rows["count"].to_numpy()
            too_long = int(counts[pc.binary_length(rows["word"]).to_numpy() == 0].sum())
            with held.lock:
                held.counter.add_words(rows["word"], counts)
                held.too_long += too_long

    def languages(self) -> list[str]:
        """Those that it holds, in sorted order."""
        return sorted(self._languages)

    def drain(self, lang: str) -> Batches:
        """Returns a language's WORDS, less those that sum to 0, and forgets them."""
        held = self._languages.pop(lang)
        return word_batches(lang, *held.counter.drain(), held.too_long)
