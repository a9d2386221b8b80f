"""The inputs of the report's plain BPE. It needs only the lexicon, so it can be learned while Morfessor runs."""

from threading import Event
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from equitok.backend.ranking import top_words
from equitok.evaluation.baselines import PLAIN
from equitok.merges import bpe_steps
from equitok.pipeline.stage import Context, HeadStart
from equitok.settings import Settings
from equitok.settings.evaluation import split_label
from equitok.text.batches import handed_over
from equitok.trainers.atoms import minimum_atoms
from equitok.trainers.wanted import is_plain_bpe

# The baseline is learned on the driver, which may be unable to hold all the words of a large run.
_MOST_WORDS = 5_000_000
_SPARE_MERGES = 2048


def is_wanted(settings: Settings) -> bool:
    """Whether the report compares the run with plain BPE. A run that is plain BPE itself does so only on request."""
    is_named = PLAIN in [split_label(each)[1] for each in settings.baselines]
    return is_named and not settings.base and ("baselines" in settings.given or not is_plain_bpe(settings))


def _learn_early(context: Context, stop: Event) -> NDArray[Any] | None:
    """Returns the merges, or None if they are not wanted or the words would have to come from Spark."""
    settings = context.settings
    if not is_wanted(settings) or context.backend.publishes_tables:
        return None
    table = context.backend.load("lexicon").collect()
    if table.num_rows > _MOST_WORDS:
        return None
    words = handed_over(table)
    del table
    # The final size is not known yet. Too many merges are cut off later, and too few are learned again.
    size = settings.vocab_size or (settings.num_merges or 0) + 2 * len(minimum_atoms(settings)) + _SPARE_MERGES
    return bpe_steps(words, context.languages, size, stop)


HEAD_START = HeadStart("morphology", _learn_early)


def inputs(context: Context) -> tuple[pa.Table, NDArray[Any] | None]:
    """Returns the WORDS to learn the baseline from, and the head start's merges if it ran."""
    lexicon, counted = context.backend.load("lexicon"), context.facts["count"]["words"]
    if sum(facts["distinct"] for facts in counted.values()) <= _MOST_WORDS:
        return lexicon.collect(), context.head_start(HEAD_START)
    top = top_words(lexicon, _MOST_WORDS // len(counted))
    return pa.concat_tables(top[lang] for lang in context.languages), None
