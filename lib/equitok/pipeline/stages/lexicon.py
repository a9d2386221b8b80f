"""The lexicon stage: counts each language's words before any rewriting, and lists them for Morfessor."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.backend.dataset import Dataset
from equitok.core.native import Strings
from equitok.pipeline.added import added_tokens
from equitok.pipeline.counting import Counting
from equitok.pipeline.scheme import rule_key, unrewritten
from equitok.pipeline.stage import Context, Facts, Stage
from equitok.pipeline.stages import sample
from equitok.runtime.batches import usable_cores
from equitok.settings import Settings
from equitok.storage.arrowfile import read_table, write_table
from equitok.text.batches import WORDS, of_languages
from equitok.text.splitter import letter_words

_MAX_CHARS = 100
"""Longer runs of letters are not words, and are left out of the lexicon."""


def entries(context: Context, lang: str) -> tuple[pa.Array, NDArray[np.int64]]:
    """A language's lexicon: its words of letters alone, most frequent first, and their counts."""
    table = read_table(context.run / f"work/lexicon_{lang}.arrow")
    return table["word"].combine_chunks(), table["count"].to_numpy()


def _write(context: Context, lang: str, top: pa.Table) -> int:
    words, counts = letter_words(top["word"], top["count"].to_numpy(), _MAX_CHARS)
    write_table(pa.table({"word": words, "count": counts}), context.output(f"work/lexicon_{lang}.arrow"))
    space, newline, nothing = (pa.scalar(text, pa.large_string()) for text in (" ", "\n", ""))
    numbers = pa.array(counts).cast(pa.large_string())
    lines = Strings.of(pc.binary_join_element_wise(numbers, space, words.cast(pa.large_string()), newline, nothing))
    context.output(f"lexicons/lexicon_{lang}.txt").write_bytes(lines.data[: lines.offsets[-1]].data)
    return len(words)


def _words(context: Context) -> Dataset:
    """The sample's WORDS. Where the read stage has counted all of a language, those sampled out are subtracted."""
    counting, counted = Counting.of_lexicon(context.settings), context.counted.pop("lexicon", None)
    if counted is None:
        return sample.documents(context).map(counting, WORDS)
    whole = [lang for lang in context.languages if lang in counted.languages and sample.mostly_kept(context, lang)]
    words = counted.words if whole == context.languages else counted.words.map(partial(of_languages, whole), WORDS)
    difference = sample.difference(context, whole)
    return words if difference is None else words.union(*difference.fork(counting, [WORDS]))


def run(context: Context) -> Facts:
    """Saves the table `lexicon` and, if morphemes are wanted, writes each language's word list."""
    context.backend.save("lexicon", _words(context).sum_counts())
    if context.settings.morphemes == "off":
        return {}
    lexicon, limit = context.backend.load("lexicon"), context.settings.lexicon_words
    with ThreadPoolExecutor(usable_cores()) as pool:
        sizes = {lang: pool.submit(_write, context, lang, lexicon.top(lang, limit)) for lang in context.languages}
    return {"entries": {lang: size.result() for lang, size in sizes.items()}}


def _depends_on(settings: Settings) -> object:
    scheme = unrewritten(settings)
    normalizer = scheme.normalizer and scheme.normalizer.to_json()
    return [
        [rule_key(scheme.split), repr(scheme.spacing)] if scheme.spacing else rule_key(scheme.split),
        normalizer,
        settings.morphemes != "off",
        settings.pick("max_word_bytes", "lexicon_words"),
        *added_tokens(settings),
    ]


STAGE = Stage("lexicon", run, after=("sample",), depends_on=_depends_on, tables=("lexicon",))
