"""The report's plain BPE. It needs only the lexicon, so it can be learned beside Morfessor, which leaves cores idle."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from equitok.evaluation.baselines import PLAIN
from equitok.merges import bpe_steps
from equitok.pipeline.atoms import minimum_atoms
from equitok.pipeline.stage import Context
from equitok.settings import Settings

# It is learned on the driver, which must not be made to hold a table that the sharded engine spared it.
_MOST_WORDS = 5_000_000
_SPARE_MERGES = 2048


def is_wanted(settings: Settings) -> bool:
    """Whether the report compares the run with plain BPE."""
    switches = settings.morphemes, settings.parity, settings.rewriter
    is_plain = set(switches) == {"off"} and settings.algorithm == "bpe" and not settings.phrases
    return PLAIN in settings.baselines and not (settings.base or is_plain)


def _likely_size(settings: Settings) -> int:
    """The final size is not known yet. Too many merges are cut off, and too few are learned again."""
    return settings.vocab_size or (settings.num_merges or 0) + 2 * len(minimum_atoms(settings)) + _SPARE_MERGES


@contextmanager
def learning_ahead(context: Context) -> Iterator[None]:
    """Learns it in a thread while the block runs, if that is in this process and the report is to follow."""
    ahead = is_wanted(context.settings) and "evaluate" in context.upcoming and not context.backend.publishes_tables
    if not ahead or (words := context.backend.load("lexicon").collect()).num_rows > _MOST_WORDS:
        yield
        return
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        steps = pool.submit(bpe_steps, words, _likely_size(context.settings), threads=1, stop=stop)
        try:
            yield
            context.ahead[PLAIN] = steps.result()
        finally:
            stop.set()


def inputs(context: Context) -> tuple[pa.Table, NDArray[Any] | None]:
    """The WORDS that it is learned from, and the steps that were learned ahead from the same, if any."""
    lexicon, counted = context.backend.load("lexicon"), context.facts["count"]["words"]
    if sum(facts["distinct"] for facts in counted.values()) <= _MOST_WORDS:
        return lexicon.collect(), context.ahead.pop(PLAIN, None)
    return pa.concat_tables(lexicon.top(lang, _MOST_WORDS // len(counted)) for lang in context.languages), None
