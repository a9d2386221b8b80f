"""The count stage: counts the strings that tokens are learned from.

Needs the rewritten sample, or only the lexicon if nothing is rewritten. Makes the table `words` and, for a trainer
whose tokens may cross words, the table `sequences`.
"""

from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.backend.dataset import Dataset
from equitok.core.native import Strings
from equitok.core.progress import log
from equitok.pipeline.collectors.words import cutting_out, word_counts
from equitok.pipeline.passes import Collector, EachBatch, run_pass
from equitok.pipeline.stage import Context, Facts, Scan, Stage
from equitok.pipeline.stages import rewrite
from equitok.pipeline.start import added_tokens, lexicon_scheme, scheme, scheme_key, trainer
from equitok.settings import Settings
from equitok.storage.jsonfile import write_json
from equitok.text.batches import WEIGHTED, WORDS, Batches, Task
from equitok.text.splitter import SplitRule, scan

_MEASURES = pa.schema([("lang", pa.string()), ("measure", pa.string()), ("count", pa.int64())])


def documents(context: Context) -> Dataset:
    """Returns the text that tokens are learned from, as WEIGHTED: the rewritten sample without its added tokens."""
    dataset = rewrite.documents(context)
    for step in _cutting_added(context):
        dataset = dataset.map(step, WEIGHTED)
    return dataset


def words(context: Context) -> Dataset:
    """Returns the WORDS that occur at least `min_word_count` times."""
    return context.backend.load("words").map(partial(_frequent, context.settings.min_word_count), WORDS)


def sequences(context: Context) -> Dataset:
    """Returns the pieces that the final split rule makes, as WORDS. Each may hold several words."""
    return context.backend.load("sequences").map(partial(_frequent, 1), WORDS)


def _is_kept(least: int, words: pa.RecordBatch) -> NDArray[np.bool_]:
    """Marks the words that occur at least `least` times, except the empty word, which stands for over-long ones."""
    counts: NDArray[np.int64] = words["count"].to_numpy()
    return (counts >= least) & (np.diff(Strings.of(words["word"]).offsets) > 0)


def _frequent(least: int, batches: Batches) -> Batches:
    for batch in batches:
        keep = _is_kept(least, batch)
        yield batch if keep.all() else batch.filter(keep)


def _cutting_added(context: Context) -> list[Task]:
    return cutting_out(added_tokens(context.settings), scheme(context.settings, context.run))


def _counter(context: Context, rule: SplitRule) -> Collector:
    return word_counts(context.settings, rule, _cutting_added(context))


def _collectors(context: Context) -> list[Collector]:
    """Asks for the rewritten words, unless they are those of the lexicon."""
    final = scheme(context.settings, context.run)
    is_lexicon = final.rewrite is None and final.split.words() == lexicon_scheme(context.settings).split
    return [] if is_lexicon else [_counter(context, final.split.words())]


def _joins_words(settings: Settings) -> bool:
    return trainer(settings).needs_sequences(settings)


def _unchanged(words: pa.RecordBatch) -> Batches:
    yield words


def _measure(least: int, words: pa.RecordBatch) -> Batches:
    """Takes one language's WORDS, and yields their _MEASURES. Words that occur under `least` times count as pruned."""
    counts, sizes = words["count"].to_numpy(), pc.binary_length(words["word"]).to_numpy()
    kept = _is_kept(least, words)
    totals = {
        "distinct": kept.sum(),
        "distinct_bytes": sizes[kept].sum(),
        "occurrences": counts[kept].sum(),
        "pruned_long": counts[sizes == 0].sum(),
        "pruned_rare": counts[~kept & (sizes > 0)].sum(),
        "bytes": counts @ sizes,
        "chars": counts @ scan.count_chars(words["word"]),
    }
    yield pa.record_batch([[words["lang"][0].as_py()] * len(totals), [*totals], [*totals.values()]], schema=_MEASURES)


def _save_and_measure(context: Context, table: str, summed: Dataset, least: int) -> dict[str, Counter[str]]:
    """Saves WORDS as a table, and returns each language's measures of them, in one pass."""
    saving = Collector(WORDS, partial(EachBatch, _unchanged), table)
    _, measures = run_pass(summed, [saving, Collector(_MEASURES, partial(EachBatch, partial(_measure, least)))])
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for row in measures.collect().to_pylist():
        totals[row["lang"]][row["measure"]] += row["count"]
    return {lang: totals[lang] for lang in context.languages}


def _write_statistics(context: Context, after: dict[str, Counter[str]], rules: int) -> None:
    languages = {}
    for lang, measures in after.items():
        chars = context.facts["sample"]["languages"][lang]["chars"]
        languages[lang] = {
            "documents": context.facts["sample"]["languages"][lang]["kept"],
            "chars_before": chars,
            "chars_after": measures["chars"],
            "bytes_after": measures["bytes"],
            "chars_per_symbol": round(chars / max(measures["chars"], 1), 4),
        }
    statistics = {"format_version": 1, "rules": rules, "languages": languages}
    write_json(context.output("training/phase1_stats.json"), statistics)


def _run(context: Context) -> Facts:
    """Returns the measures of each table, by language."""
    settings, final = context.settings, scheme(context.settings, context.run)
    counted = context.collected[0].sum_counts() if context.collected else context.backend.load("lexicon")
    facts = {"words": _save_and_measure(context, "words", counted, settings.min_word_count)}
    if _joins_words(settings):
        counted = rewrite.documents(context).map(_counter(context, final.split), WORDS).sum_counts()
        facts["sequences"] = _save_and_measure(context, "sequences", counted, 1)
    if final.rewrite is not None:
        _write_statistics(context, facts["words"], len(final.rewrite.rules))
    for lang, measures in facts["words"].items():
        if measures["pruned_long"]:
            log.warning("%s: left out %d words longer than max_word_bytes.", lang, measures["pruned_long"])
    return facts


def _depends_on(settings: Settings) -> object:
    return [scheme_key(settings, scheme(settings, None)), _joins_words(settings), settings.min_word_count]


STAGE = Stage(
    "count",
    _run,
    after=("sample", "lexicon", "map"),
    depends_on=_depends_on,
    tables=("words", "sequences"),
    unused_tables=lambda context: () if _joins_words(context.settings) else ("sequences",),
    scan=Scan(lambda _: rewrite.documents, _collectors),
)
