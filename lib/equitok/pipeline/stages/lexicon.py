"""The lexicon stage: counts each language's words before any rewriting.

Needs the sample. Makes the table `lexicon` and, if the run finds morphemes, each language's word list.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.backend.ranking import top_words
from equitok.core.native import Strings
from equitok.morphology import MAX_WORD_CHARS
from equitok.pipeline.collectors.words import cutting_out, preparing, word_counts
from equitok.pipeline.passes import Collector
from equitok.pipeline.stage import Context, Facts, Scan, Stage, Text
from equitok.pipeline.stages import read, sample
from equitok.pipeline.start import added_tokens, lexicon_scheme, scheme_key
from equitok.runtime.batches import usable_cores
from equitok.settings import Settings
from equitok.settings.morphology import LEXICON_WORDS
from equitok.storage.arrowfile import read_table, write_table
from equitok.text.batches import Batches, handed_over
from equitok.text.sums import letter_words


def entries(context: Context, lang: str) -> tuple[pa.Array, NDArray[np.int64]]:
    """Returns a language's word list: the words made of letters alone, most frequent first, and their counts.

    A run of letters that is too long for Morfessor is left out.
    """
    table = read_table(context.run / f"work/lexicon_{lang}.arrow")
    return table["word"].combine_chunks(), table["count"].to_numpy()


def _text(settings: Settings) -> Text:
    """A sample that is the whole corpus is counted from the records, and so in the read stage's pass."""
    return read.records if sample.keeps_everything(settings) else sample.documents


def _collectors(context: Context) -> list[Collector]:
    settings, steps = context.settings, lexicon_scheme(context.settings)
    return [word_counts(settings, steps.split, [*cutting_out(added_tokens(settings)), *preparing(steps)])]


def _run(context: Context) -> Facts:
    (words,) = context.collected
    context.backend.save("lexicon", words.sum_counts())
    if context.settings.morphemes == "off":
        return {}
    top = top_words(context.backend.load("lexicon"), LEXICON_WORDS)
    batches = {lang: handed_over(top[lang]) for lang in context.languages}
    top.clear()
    with ThreadPoolExecutor(usable_cores()) as pool:
        sizes = {lang: pool.submit(_write_word_list, context, lang, batches[lang]) for lang in context.languages}
    return {"entries": {lang: size.result() for lang, size in sizes.items()}}


def _write_word_list(context: Context, lang: str, top: Batches) -> int:
    """Writes the list for later stages, and as the `count word` lines that Morfessor reads. Returns its length."""
    words, counts = letter_words(top, MAX_WORD_CHARS)
    write_table(pa.table({"word": words, "count": counts}), context.output(f"work/lexicon_{lang}.arrow"))
    space, newline, nothing = (pa.scalar(text, pa.large_string()) for text in (" ", "\n", ""))
    numbers = pa.array(counts).cast(pa.large_string())
    lines = Strings.of(pc.binary_join_element_wise(numbers, space, words.cast(pa.large_string()), newline, nothing))
    context.output(f"lexicons/lexicon_{lang}.txt").write_bytes(lines.data[: lines.offsets[-1]].data)
    return len(words)


def _depends_on(settings: Settings) -> object:
    return [scheme_key(settings, lexicon_scheme(settings)), settings.morphemes != "off", settings.max_word_bytes]


STAGE = Stage(
    "lexicon", _run, after=("sample",), depends_on=_depends_on, tables=("lexicon",), scan=Scan(_text, _collectors)
)
