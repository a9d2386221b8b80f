"""The phrases stage: lists the phrases that must each be one token, mined from the corpus or read from a file.

Needs the table `sequences`. Makes training/phrase_vocab.json.
"""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equitok.backend.ranking import top_words
from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.languages import SEGMENTERS
from equitok.model.definition import Scheme
from equitok.pipeline.stage import Context, Facts, Stage
from equitok.pipeline.stages import count
from equitok.pipeline.start import base_scheme, scheme
from equitok.runtime import ByteRewriter
from equitok.settings import Settings, recipes
from equitok.storage.jsonfile import read_object, write_json
from equitok.storage.locations import Location
from equitok.text.batches import WORDS, Batches
from equitok.text.rewriter import RewriteTable
from equitok.text.splitter import SplitRule, WordCounter, scan

PHRASE_FILE = "training/phrase_vocab.json"
TOKENS_PER_PHRASE = 10
"""A listed phrase may take several merges, so at most one is listed for this many tokens of the setting `phrases`."""

_CANDIDATES = "work/phrases.json"
"""The phrases of PHRASE_FILE, followed by those for which only a larger size in `compare_sizes` has room."""

_ALL = "*"  # phrases are counted over all languages together
_MAX_WORD_CHARS = 40
_MIN_COUNT = 2


def lists_phrases(settings: Settings) -> bool:
    """Whether the run mines phrases, or is given some."""
    return settings.phrases > 0 and (settings.mined_phrases > 0 or settings.phrase_file is not None)


def listed_phrases(context: Context) -> list[str]:
    """Returns what must be one token, normalised and rewritten: phrases, most frequent first, then protected names.

    A segmenter sees one word at a time in training, so only a token of its own keeps a name of several words whole.
    """
    settings, final = context.settings, scheme(context.settings, context.run)
    phrases = list(read_object(context.run / _CANDIDATES))[: _limit(settings)] if lists_phrases(settings) else []
    for segmenter in settings.segmenters if settings.phrases else ():
        names = SEGMENTERS[segmenter].whole(dict(settings))[: settings.phrases // TOKENS_PER_PHRASE]
        phrases += map(final.normalizer.normalize_text, names) if final.normalizer else names
    rewritten = phrases if final.rewrite is None else map(ByteRewriter(final.rewrite).rewrite_text, phrases)
    return list(dict.fromkeys(rewritten))


def _windows(sequences: pa.Array, length: int) -> tuple[pa.Array, pa.Array, np.ndarray]:
    """Finds each run of `length` words. Returns the runs without their last words, those words, and their rows."""
    lists = pc.split_pattern(sequences, " ")
    words, rows = scan.letters(lists.flatten(), _MAX_WORD_CHARS), lists.value_parent_indices().to_numpy()
    # Whatever is not a word of letters has become empty. A run is good if it has no such gap and stays in one row.
    gaps = np.append(0, np.cumsum(pc.binary_length(words).to_numpy() == 0))
    starts = np.arange(max(len(words) - length + 1, 0))
    starts = starts[(rows[starts] == rows[starts + length - 1]) & (gaps[starts] == gaps[starts + length])]
    return _joined(*(words.take(starts + i) for i in range(length - 1))), words.take(starts + length - 1), rows[starts]


def _joined(*words: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*words, pa.scalar(" ", pa.large_string()))


def _count_phrases(
    length: int, heads: list[str] | None, table: RewriteTable | None, memory: int, batches: Batches
) -> Batches:
    """Counts the phrases of `length` words that begin with one of `heads`, or all of them if that is None."""
    counter = WordCounter(SplitRule())

    def drained() -> pa.RecordBatch:
        phrases, counts = counter.drain()
        return pa.record_batch([pa.repeat(_ALL, len(phrases)), phrases, counts], schema=WORDS)

    for batch in batches:
        sequences = batch["word"] if table is None else ByteRewriter(table).restore(batch["word"])
        head, last, rows = _windows(sequences, length)
        weights = batch["count"].to_numpy()[rows]
        if heads is not None:
            weights = weights * np.asarray(pc.is_in(head, pa.array(heads, pa.large_string())))
        counter.add_words(_joined(head, last), weights)
        if counter.memory > memory:
            yield drained()
    yield drained()


def _limit(settings: Settings) -> int | None:
    """Returns how many phrases to list, or None for all those of a `phrase_file`."""
    return None if settings.phrase_file else min(settings.mined_phrases, settings.phrases // TOKENS_PER_PHRASE)


def _most_mined(settings: Settings) -> int:
    """Returns the highest limit of any size that the run trains."""
    sizes = [settings, *(recipes.resized(settings, size) for size in settings.compare_sizes)]
    return max(_limit(each) or 0 for each in sizes)


def _mine(context: Context) -> Counter[str]:
    """Returns the commonest phrases.

    A phrase is never commoner than its own beginning, so each pass counts only those that extend the last pass's best.
    """
    settings = context.settings
    limit = _most_mined(settings)
    table, memory = scheme(settings, context.run).rewrite, settings.count_memory_mb << 20
    found: Counter[str] = Counter()
    heads = None
    for length in range(2, settings.max_phrase_words + 1):
        if not limit or heads == []:
            break
        counted = count.sequences(context).map(partial(_count_phrases, length, heads, table, memory), WORDS)
        rows = top_words(counted.sum_counts(), limit)[_ALL].to_pylist()
        level = {row["word"]: row["count"] for row in rows if row["count"] >= _MIN_COUNT}
        found.update(level)
        heads = list(level)
    return Counter(dict(_ranked(found)[:limit]))


def _ranked(phrases: Counter[str]) -> list[tuple[str, int]]:
    return sorted(phrases.items(), key=lambda item: (-item[1], item[0]))


def read_counts(path: Location) -> dict[str, int]:
    """Reads a user's phrase_vocab.json. Raises EquitokError unless it maps each phrase to a number."""
    counts = read_object(path)
    for phrase, number in counts.items():
        if not isinstance(number, int | float) or isinstance(number, bool):
            raise EquitokError(f"In {path}, {phrase!r} has {number!r}. The file must map each phrase to its count.")
    return {phrase: int(number) for phrase, number in counts.items()}


def _given_phrases(path: Location, text: Scheme) -> Counter[str]:
    """Returns the phrases of a `phrase_file`, normalised, without those that the split rule would cut."""
    phrases: Counter[str] = Counter()
    cut = []
    for phrase, number in read_counts(path).items():
        spelling = " ".join((text.normalizer.normalize_text(phrase) if text.normalizer else phrase).split())
        if len(text.split.split(spelling)) == 1:
            phrases[spelling] += number
        else:
            cut.append(phrase)
    if cut:
        log.warning("%s: left out %d phrases that are not letters and spaces, such as %r.", path, len(cut), cut[0])
    return phrases


def _run(context: Context) -> Facts:
    """Writes the listed phrases, most frequent first, and returns their number."""
    path = context.settings.phrase_file
    phrases = _mine(context) if path is None else _given_phrases(path, base_scheme(context.settings))
    write_json(context.output(_CANDIDATES), dict(_ranked(phrases)))
    listed = dict(_ranked(phrases)[: _limit(context.settings)])
    write_json(context.output(PHRASE_FILE), listed)
    return {"phrases": len(listed), "mined": path is None}


def _depends_on(settings: Settings) -> object:
    return [_limit(settings), _most_mined(settings), settings.max_phrase_words, settings.phrase_file]


STAGE = Stage("phrases", _run, after=("map", "count"), depends_on=_depends_on, wanted=lists_phrases)
