"""The read stage: one pass that accounts for every record, and measures the documents by hash bucket.

The same pass counts words for the lexicon stage, in the languages that are likely to be kept whole.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.backend.dataset import Dataset
from equitok.core.errors import EquitokError
from equitok.pipeline import survey
from equitok.pipeline.buckets import BUCKETS
from equitok.pipeline.counting import Counting, Tally
from equitok.pipeline.sampling import likely_whole
from equitok.pipeline.stage import Context, Counted, Facts, Stage
from equitok.reading.listing import warn_of_skipped
from equitok.reading.records import BLANK, RECORDS, tell
from equitok.reading.rejects import check_rejects
from equitok.settings import Settings
from equitok.settings.languages import check_language_name
from equitok.storage.arrowfile import read_table, write_table
from equitok.text.batches import WEIGHTED, WORDS, Batches, by_language

REJECTED = pa.schema([("source", pa.string()), ("reason", pa.string()), ("raw", pa.large_binary())])

_WITH_KIND = WEIGHTED.append(RECORDS.field("is_word"))
_HISTOGRAM = "work/histogram.arrow"
_UNNAMED = "(no language)"


def documents(context: Context, languages: Collection[str] | None = None) -> Dataset:
    """Returns all text that was neither empty nor rejected, as WEIGHTED. Text in other `languages` may be left out."""
    if context.settings.deduplicate:
        return context.backend.load("distinct")
    sources = [each for each in context.sources if languages is None or each.lang in (None, *languages)]
    return context.backend.read(sources).map(partial(_accepted, WEIGHTED), WEIGHTED)


def histogram(context: Context, lang: str, measure: str) -> NDArray[np.int64]:
    """Returns a language's `documents` or `chars` in each bucket."""
    table = read_table(context.run / _HISTOGRAM)
    rows = table.filter(pc.and_(pc.equal(table["lang"], lang), pc.equal(table["measure"], measure)))
    counts = np.zeros(BUCKETS, np.int64)
    counts[rows["bucket"].to_numpy()] = rows["count"].to_numpy()
    return counts


def _accepted(schema: pa.Schema, batches: Batches) -> Batches:
    for batch in batches:
        rows = pa.record_batch(batch.columns[: len(schema)], names=schema.names)
        has_text = pc.greater(pc.binary_length(batch["text"]), 0).fill_null(False)
        yield rows if pc.all(has_text).as_py() else rows.filter(has_text)


def _examine(seed: int, counting: Counting, counted: Collection[str] | None, batches: Batches) -> Batches:
    """From RECORDS to SURVEY, REJECTED, and the WORDS of the languages `counted`, where None means all."""
    found, tally = survey.Survey(seed), Tally(counting)
    for lang, batch in by_language(batches):
        found.add(lang, batch)
        if batch["text"].null_count:
            yield batch.filter(batch["text"].is_null()).select(REJECTED.names)
        if counted is None or lang in counted:
            for accepted in _accepted(WEIGHTED, iter([batch])):
                yield from tally.add(accepted)
    yield from tally.flush()
    yield from found.rows()


def _once_each(batches: Batches) -> Batches:
    """Makes documents count once. Counted words keep their sums."""
    for batch in batches:
        counts = pc.if_else(batch["is_word"], batch["count"], 1)
        yield pa.record_batch([batch["lang"], batch["text"], counts], names=WEIGHTED.names)


def _totals(figures: pa.Table) -> dict[str, Counter[str]]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for row in figures.group_by(["lang", "measure"]).aggregate([("count", "sum")]).to_pylist():
        totals[row["lang"]][row["measure"]] = row["count_sum"]
    return totals


def _reasons(batches: Batches) -> Batches:
    """The first few rejects of a partition, enough to name the cause."""
    for batch in batches:
        if batch.num_rows:
            yield batch.slice(0, 100).select(["source", "reason"])
            break


def _commonest_reject(context: Context) -> str:
    examples = context.backend.load("rejected").map(_reasons, REJECTED.remove(2)).collect().to_pylist()
    reason = Counter(example["reason"] for example in examples).most_common(1)[0][0]
    source = next(example["source"] for example in examples if example["reason"] == reason)
    return f"{source}: {reason.rstrip('.')}. All are in the table `rejected`."


def _under(prefix: str, total: Counter[str]) -> dict[str, int]:
    return {measure.removeprefix(prefix): total[measure] for measure in sorted(total) if measure.startswith(prefix)}


def _notes(total: Counter[str]) -> set[str]:
    return set(_under(survey.NOTE, total))


def _check_text(context: Context, totals: dict[str, Counter[str]]) -> None:
    for lang in sorted({source.lang for source in context.sources if source.lang is not None}):
        if not totals[lang]["documents"]:
            raise no_text(lang, _notes(totals[lang]), f"its {totals[lang]['read']:,} records are all empty.")
    if not any(total["documents"] for total in totals.values()):
        raise no_text("the input", set().union(*map(_notes, totals.values())), "every record is empty.")


def no_text(name: str, notes: Iterable[str], otherwise: str) -> EquitokError:
    """Returns the error for input with no text. It gives the note on a blank field if there is one."""
    blank = [line.partition(": ")[2] for note in notes for line in note.split("\n") if BLANK in line]
    return EquitokError(f"No text in {name}: {min(blank, default=otherwise)}")


def _saved_figures(context: Context, surveys: Dataset) -> pa.Table:
    context.backend.save("survey", surveys.sum_counts())
    return survey.figures(context.backend.load("survey"))


def run(context: Context) -> Facts:
    """Returns each language's record counts. Raises EquitokError if one has no text, or too many rejects."""
    backend, settings = context.backend, context.settings
    records = backend.read(context.sources)
    counted = likely_whole(settings, context.sources) if "lexicon" in context.upcoming else set()
    task = partial(_examine, settings.seed, Counting.of_lexicon(settings), counted)
    surveys, rejected, words = records.fork(task, [survey.SURVEY, REJECTED, WORDS])
    counts = _saved_figures(context, surveys)
    totals = _totals(counts)
    told = {note for source in context.sources for note in source.notes}
    tell(note for total in totals.values() for note in _notes(total) - told)
    backend.save("rejected", rejected)
    check_rejects(totals, settings.max_rejected, partial(_commonest_reject, context))
    _check_text(context, totals)
    if languages := (set(totals) if counted is None else counted):
        context.counted["lexicon"] = Counted(languages, words)

    usable = totals
    if settings.deduplicate:
        summed = records.map(partial(_accepted, _WITH_KIND), _WITH_KIND).sum_counts()
        backend.save("distinct", summed.map(_once_each, WEIGHTED))
        counts = _saved_figures(context, survey.of(backend.load("distinct"), settings.seed))
        usable = _totals(counts)
    write_table(counts, context.output(_HISTOGRAM))

    facts: Facts = {"languages": {}, "without_text": {}}
    for lang, total in sorted(totals.items()):
        entry = {name: total[name] for name in ("read", "empty", "rejected", "ready_counts")}
        entry |= {"duplicates": total["documents"] - usable[lang]["documents"], "chars": usable[lang]["chars"]}
        if letters := _under(survey.SCRIPT, total):
            facts.setdefault("letters_of_words", {})[lang] = letters
        facts["languages" if total["documents"] else "without_text"][lang or _UNNAMED] = entry
        if total["documents"]:
            check_language_name(lang)
    facts["skipped_files"] = sorted(str(file) for source in context.sources for file in source.skipped)
    warn_of_skipped(facts["skipped_files"])
    return facts


def _depends_on(settings: Settings) -> object:
    # The first revision took a counted word that ends in LF for a document.
    revision = {"revision": 2} if settings.deduplicate else {}
    return settings.reading_key() | settings.pick("seed", "deduplicate", "max_rejected") | revision


STAGE = Stage("read", run, after=(), depends_on=_depends_on, tables=("survey", "rejected", "distinct"))
