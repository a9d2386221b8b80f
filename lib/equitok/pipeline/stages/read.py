"""The read stage: accounts for every record of the corpus, and surveys its text.

Needs the inputs. Makes the tables `survey` and `rejected`, `distinct` under `deduplicate`, and each language's counts.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok import reading
from equitok.backend.dataset import Dataset
from equitok.core.errors import EquitokError
from equitok.pipeline.collectors import survey
from equitok.pipeline.collectors.buckets import BUCKETS
from equitok.pipeline.collectors.words import with_text
from equitok.pipeline.passes import Collector, EachBatch
from equitok.pipeline.stage import Context, Facts, Scan, Stage
from equitok.reading.listing import warn_of_skipped
from equitok.reading.records import RECORDS, tell
from equitok.reading.rejects import check_rejects, no_text
from equitok.settings import Settings
from equitok.settings.languages import check_language_name
from equitok.storage.arrowfile import read_table, write_table
from equitok.text.batches import WEIGHTED, Batches, by_language

REJECTED = pa.schema([("source", pa.string()), ("reason", pa.string()), ("raw", pa.large_binary())])

_WITH_KIND = WEIGHTED.append(RECORDS.field("is_word"))
_HISTOGRAM = "work/histogram.arrow"
_UNNAMED = "(no language)"
_MOST_COUNTED_MEBIBYTES = 2**38
"""That is 2**58 bytes, which leaves the trainers room to add and weigh counts in 64 bits."""

_Totals = dict[str, Counter[str]]
"""For each language, the sum of each measure of the survey."""


@dataclass(frozen=True)
class Histogram:
    """How many documents and characters a language has in each hash bucket."""

    documents: NDArray[np.int64]
    chars: NDArray[np.int64]


def records(context: Context) -> Dataset:
    """Returns every record of the inputs, as RECORDS."""
    return context.backend.read(context.sources)


def documents(context: Context, languages: Collection[str] | None = None) -> Dataset:
    """Returns all text that was neither empty nor rejected, as WEIGHTED. Text in other `languages` may be left out."""
    if context.settings.deduplicate:
        return context.backend.load("distinct")
    sources = [each for each in context.sources if languages is None or each.lang is None or each.lang in languages]
    return context.backend.read(sources).map(with_text, WEIGHTED)


def histograms(context: Context) -> dict[str, Histogram]:
    """Returns the histogram of each language that has text."""
    found = {lang: Histogram(*np.zeros((2, BUCKETS), np.int64)) for lang in context.languages}
    table = read_table(context.run / _HISTOGRAM)
    for measure in ("documents", "chars"):
        for lang, rows in by_language(iter(table.filter(pc.equal(table["measure"], measure)).to_batches())):
            getattr(found[lang], measure)[rows["bucket"].to_numpy()] = rows["count"].to_numpy()
    return found


def _rejected_rows(batch: pa.RecordBatch) -> Batches:
    if batch["text"].null_count:
        yield batch.filter(batch["text"].is_null()).select(REJECTED.names)


def _collectors(context: Context) -> list[Collector]:
    return [
        survey.collector(context.settings.seed),
        Collector(REJECTED, partial(EachBatch, _rejected_rows), "rejected"),
    ]


def _run(context: Context) -> Facts:
    """Returns each language's record counts. Raises EquitokError if one has no text, or too many rejects."""
    surveys, _ = context.collected
    figures = _save_survey(context, surveys)
    totals = usable = _totals(figures)
    told = {note for source in context.sources for note in source.notes}
    tell(note for total in totals.values() for note in _notes(total) - told)
    check_rejects(totals, context.settings.max_rejected, partial(_commonest_reject, context))
    _check_amount_of_text(context, totals)
    if context.settings.deduplicate:
        figures = _deduplicate(context)
        usable = _totals(figures)
    write_table(figures, context.output(_HISTOGRAM))

    facts: Facts = {"languages": {}, "without_text": {}}
    for lang, total in sorted(totals.items()):
        entry = {name: total[name] for name in ("read", "empty", "rejected", "ready_counts")}
        entry |= {"duplicates": total["documents"] - usable[lang]["documents"], "chars": usable[lang]["chars"]}
        if letters := _starting_with(survey.SCRIPT, total):
            facts.setdefault("letters_of_words", {})[lang] = letters
        facts["languages" if total["documents"] else "without_text"][lang or _UNNAMED] = entry
        if total["documents"]:
            check_language_name(lang)
    if unread := reading.unread(context.sources):
        facts["unread"] = unread
    facts["skipped_files"] = sorted(str(file) for source in context.sources for file in source.skipped)
    warn_of_skipped(facts["skipped_files"])
    return facts


def _save_survey(context: Context, surveys: Dataset) -> pa.Table:
    """Sums the partitions' surveys into the table `survey`, and returns its FIGURES."""
    context.backend.save("survey", surveys.sum_counts())
    return survey.figures(context.backend.load("survey"))


def _deduplicate(context: Context) -> pa.Table:
    """Saves the table `distinct`, surveys it in place of the corpus, and returns the new FIGURES."""
    summed = records(context).map(partial(with_text, schema=_WITH_KIND), _WITH_KIND).sum_counts()
    context.backend.save("distinct", summed.map(_once_each, WEIGHTED))
    surveys = context.backend.load("distinct").map(survey.collector(context.settings.seed), survey.SURVEY)
    return _save_survey(context, surveys)


def _once_each(batches: Batches) -> Batches:
    """Gives each document the count 1. Input that was given as word counts keeps its sums."""
    for batch in batches:
        counts = pc.if_else(batch["is_word"], batch["count"], 1)
        yield pa.record_batch([batch["lang"], batch["text"], counts], names=WEIGHTED.names)


def _totals(figures: pa.Table) -> _Totals:
    totals: _Totals = defaultdict(Counter)
    for row in figures.group_by(["lang", "measure"]).aggregate([("count", "sum")]).to_pylist():
        totals[row["lang"]][row["measure"]] = row["count_sum"]
    return totals


def _starting_with(prefix: str, total: Counter[str]) -> dict[str, int]:
    """Returns the measures whose names start with `prefix`, by the rest of their names."""
    return {measure.removeprefix(prefix): total[measure] for measure in sorted(total) if measure.startswith(prefix)}


def _notes(total: Counter[str]) -> set[str]:
    return set(_starting_with(survey.NOTE, total))


def _first_reasons(batches: Batches) -> Batches:
    """Keeps the first few rejects of a partition, which are enough to name the cause."""
    for batch in batches:
        if batch.num_rows:
            yield batch.slice(0, 100).select(["source", "reason"])
            break


def _commonest_reject(context: Context) -> str:
    examples = context.backend.load("rejected").map(_first_reasons, REJECTED.remove(2)).collect().to_pylist()
    reason = Counter(example["reason"] for example in examples).most_common(1)[0][0]
    source = next(example["source"] for example in examples if example["reason"] == reason)
    return f"{source}: {reason.rstrip('.')}. All are in the table `rejected`."


def _check_amount_of_text(context: Context, totals: _Totals) -> None:
    for lang in sorted({source.lang for source in context.sources if source.lang is not None}):
        if not totals[lang]["documents"]:
            raise no_text(lang, _notes(totals[lang]), f"its {totals[lang]['read']:,} records are all empty.")
    if not any(total["documents"] for total in totals.values()):
        raise no_text("the input", set().union(*map(_notes, totals.values())), "every record is empty.")
    if sum(total[survey.COUNTED_MEBIBYTES] for total in totals.values()) >= _MOST_COUNTED_MEBIBYTES:
        largest = max(totals, key=lambda lang: totals[lang][survey.COUNTED_MEBIBYTES])
        raise EquitokError(
            f"The word counts of {largest} are too large: the input stands for over 2**58 bytes of text. "
            "Divide the counts by a common factor."
        )


def _depends_on(settings: Settings) -> object:
    return settings.reading_key() | settings.pick("seed", "deduplicate", "max_rejected")


STAGE = Stage(
    "read",
    _run,
    after=(),
    depends_on=_depends_on,
    tables=("survey", "rejected", "distinct"),
    unused_tables=lambda context: () if context.settings.deduplicate else ("distinct",),
    scan=Scan(lambda _: records, _collectors),
)
