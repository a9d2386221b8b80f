"""The count stage: reduces the rewritten sample to the weighted sequences that merges are learned from."""

from collections import Counter, defaultdict
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from equitok.backend.dataset import Dataset
from equitok.core.progress import log
from equitok.pipeline.added import cutting_added
from equitok.pipeline.counting import Counting, frequent, through
from equitok.pipeline.scheme import keeps_lexicon, scheme, scheme_settings, trainer
from equitok.pipeline.stage import Context, Facts, Stage
from equitok.pipeline.stages import rewrite
from equitok.settings import Settings
from equitok.storage.jsonfile import write_json
from equitok.text.batches import WORDS, Batches, by_language
from equitok.text.splitter import SplitRule, scan

_MEASURES = pa.schema([("lang", pa.string()), ("measure", pa.string()), ("count", pa.int64())])


def documents(context: Context) -> Dataset:
    """The text that tokens are learned from, as WEIGHTED: the rewritten sample, less its added tokens."""
    return through(rewrite.documents(context), cutting_added(context.settings, scheme(context.settings, context.run)))


def words(context: Context) -> Dataset:
    """The WORDS that occur at least `min_word_count` times."""
    return frequent(context.backend.load("words"), context.settings.min_word_count)


def sequences(context: Context) -> Dataset:
    """What the final split rule cuts the sample into, where that may be longer than a word."""
    return frequent(context.backend.load("sequences"), 1)


def _counted(context: Context, rule: SplitRule) -> Dataset:
    counting = Counting.of_prepared(context.settings, scheme(context.settings, context.run), rule)
    return rewrite.documents(context).map(counting, WORDS).sum_counts()


def _joins_words(settings: Settings) -> bool:
    return trainer(settings).needs_sequences(settings)


def _measure(least: int, batches: Batches) -> Batches:
    totals: Counter[tuple[str, str]] = Counter()
    for lang, batch in by_language(batches):
        counts, sizes = batch["count"].to_numpy(), pc.binary_length(batch["word"]).to_numpy()
        kept = (sizes > 0) & (counts >= least)
        totals[lang, "distinct"] += int(kept.sum())
        totals[lang, "distinct_bytes"] += int(sizes[kept].sum())
        totals[lang, "occurrences"] += int(counts[kept].sum())
        totals[lang, "pruned_long"] += int(counts[sizes == 0].sum())
        totals[lang, "pruned_rare"] += int(counts[~kept & (sizes > 0)].sum())
        totals[lang, "bytes"] += int(counts @ sizes)
        totals[lang, "chars"] += int(counts @ scan.count_chars(batch["word"]))
    rows = [{"lang": lang, "measure": measure, "count": count} for (lang, measure), count in totals.items()]
    yield pa.RecordBatch.from_pylist(rows, _MEASURES)


def _measures(context: Context, table: str, least: int) -> dict[str, Counter[str]]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for row in context.backend.load(table).map(partial(_measure, least), _MEASURES).collect().to_pylist():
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


def run(context: Context) -> Facts:
    """Saves the tables `words` and `sequences`, and returns each language's measures of them."""
    settings, backend = context.settings, context.backend
    final = scheme(settings, context.run)
    if keeps_lexicon(settings, final):
        backend.save("words", backend.load("lexicon"))
    elif counted := context.counted.pop("count", None):
        backend.save("words", counted.words.sum_counts())
    else:
        backend.save("words", _counted(context, final.split.words()))
    facts = {"words": _measures(context, "words", settings.min_word_count)}
    if _joins_words(settings):
        backend.save("sequences", _counted(context, final.split))
        facts["sequences"] = _measures(context, "sequences", 1)
    if final.rewrite is not None:
        _write_statistics(context, facts["words"], len(final.rewrite.rules))
    for lang, measures in facts["words"].items():
        if measures["pruned_long"]:
            log.warning("%s: left out %d words longer than max_word_bytes.", lang, measures["pruned_long"])
    return facts


STAGE = Stage(
    "count",
    run,
    after=("sample", "lexicon", "map"),
    depends_on=lambda settings: [scheme_settings(settings), _joins_words(settings), settings.min_word_count],
    tables=("words", "sequences"),
)
