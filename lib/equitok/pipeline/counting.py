"""The tasks that turn documents into words: normalising and rewriting, then counting within a memory budget."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from equitok.backend.dataset import Dataset
from equitok.core.native import memory_advice
from equitok.model.definition import Scheme
from equitok.pipeline.added import cutting_added
from equitok.pipeline.scheme import unrewritten
from equitok.settings import Settings
from equitok.text.batches import WEIGHTED, WORDS, Batches, Task, by_language, word_batches
from equitok.text.splitter import SplitRule, WordCounter

_ADVICE = "Lower --set count_memory_mb, or give the process more memory."


def preparing(scheme: Scheme) -> list[Task]:
    """The task, if one is needed, that makes WEIGHTED documents what the splitter will see."""
    return [partial(_prepare, scheme)] if scheme.changes_text else []


def _prepare(scheme: Scheme, batches: Batches) -> Batches:
    for batch in batches:
        yield pa.record_batch([batch["lang"], scheme.prepare(batch["text"]), batch["count"]], names=WEIGHTED.names)


def through(documents: Dataset, steps: Sequence[Task]) -> Dataset:
    """Returns WEIGHTED documents after each of the steps."""
    for step in steps:
        documents = documents.map(step, WEIGHTED)
    return documents


@dataclass(frozen=True)
class Counting:
    """A task from WEIGHTED documents to WORDS, among which a word may recur. The documents first take the `steps`."""

    steps: Sequence[Task]
    rule: SplitRule
    max_word_bytes: int
    budget: int

    @classmethod
    def of_lexicon(cls, settings: Settings) -> Counting:
        """For documents as they are read."""
        scheme = unrewritten(settings)
        return cls._of([*cutting_added(settings), *preparing(scheme)], scheme.split, settings)

    @classmethod
    def of_prepared(cls, settings: Settings, scheme: Scheme, rule: SplitRule) -> Counting:
        """For documents that `scheme` has prepared."""
        return cls._of(cutting_added(settings, scheme), rule, settings)

    @classmethod
    def _of(cls, steps: Sequence[Task], rule: SplitRule, settings: Settings) -> Counting:
        return cls(steps, rule, settings.max_word_bytes, settings.count_memory_mb << 20)

    def __call__(self, batches: Batches) -> Batches:
        tally = Tally(self)
        for batch in batches:
            yield from tally.add(batch)
        yield from tally.flush()


class Tally:
    """One partition's `Counting`, fed batch by batch, so that a task can do other work on the same batches."""

    def __init__(self, counting: Counting) -> None:
        self._counting = counting
        self._counters: dict[str, WordCounter] = {}

    def add(self, documents: pa.RecordBatch) -> Batches:
        """Counts WEIGHTED documents. Gives WORDS whenever the counters outgrow the budget."""
        counting, batches = self._counting, iter([documents])
        for step in counting.steps:
            batches = step(batches)
        with memory_advice(_ADVICE):
            for lang, batch in by_language(batches):
                if lang not in self._counters:
                    self._counters[lang] = WordCounter(counting.rule, counting.max_word_bytes)
                self._counters[lang].add(batch["text"], batch["count"].to_numpy())
                if sum(counter.memory for counter in self._counters.values()) > counting.budget:
                    yield from self.flush()

    def flush(self) -> Batches:
        """Gives the WORDS that it holds, and forgets them."""
        with memory_advice(_ADVICE):
            for lang in list(self._counters):
                counter = self._counters.pop(lang)
                yield from word_batches(lang, *counter.drain(), counter.pruned)


def frequent(words: Dataset, least: int) -> Dataset:
    """Leaves out the empty word, and words that occur fewer than `least` times."""
    return words.map(partial(_frequent, least), WORDS)


def _frequent(least: int, batches: Batches) -> Batches:
    for batch in batches:
        keep = pc.and_(pc.greater_equal(batch["count"], least), pc.greater(pc.binary_length(batch["word"]), 0))
        yield batch if pc.all(keep).as_py() else batch.filter(keep)
