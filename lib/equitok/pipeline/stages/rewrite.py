"""The rewrite stage: stores the sample, normalised and rewritten, as the table `preprocessed`.

The same pass counts the rewritten words for the count stage.
"""

from functools import partial

import numpy as np
import pyarrow as pa

from equitok.backend.dataset import Dataset
from equitok.pipeline.counting import Counting, Tally, preparing, through
from equitok.pipeline.scheme import keeps_lexicon, scheme, scheme_settings
from equitok.pipeline.stage import Context, Counted, Facts, Stage
from equitok.pipeline.stages import sample
from equitok.text.batches import DOCUMENTS, WEIGHTED, WORDS, Batches, Task

_BYTES_PER_BATCH = 8 << 20


def _has_counted_words(context: Context) -> bool:
    return any(facts["ready_counts"] for facts in context.facts["read"]["languages"].values())


def documents(context: Context) -> Dataset:
    """Returns the normalised and rewritten sample, as WEIGHTED. Reading it back costs less than rewriting it again."""
    if context.facts.get("rewrite", {}).get("stored") and not _has_counted_words(context):
        return context.backend.load("preprocessed").map(_with_counts, WEIGHTED)
    return through(sample.documents(context), preparing(scheme(context.settings, context.run)))


def _with_counts(batches: Batches) -> Batches:
    for batch in batches:
        yield pa.record_batch([*batch.columns, pa.repeat(1, len(batch))], names=WEIGHTED.names)


def _one_row_each(batches: Batches) -> Batches:
    return (batch.select(DOCUMENTS.names) for batch in batches)


def _one_row_per_copy(batches: Batches) -> Batches:
    for batch in batches:
        rows, counts = batch.select(DOCUMENTS.names), batch["count"].to_numpy()
        yield rows
        for row in np.flatnonzero(counts > 1):
            step = _BYTES_PER_BATCH // (rows["text"][row].as_buffer().size + 1) + 1
            for left in range(counts[row] - 1, 0, -step):
                yield rows.take(np.full(min(left, step), row))


def _rows_and_words(rows: Task, counting: Counting, batches: Batches) -> Batches:
    tally = Tally(counting)
    for batch in batches:
        yield from rows(iter([batch]))
        yield from tally.add(batch)
    yield from tally.flush()


def run(context: Context) -> Facts:
    """Stores the table, on a backend whose tables users read. Returns whether it did."""
    settings, backend = context.settings, context.backend
    if not backend.publishes_tables:
        return {"stored": False}
    final = scheme(settings, context.run)
    # Only sampling gives a document a count, and a run with counted words is never sampled.
    rows = _one_row_each if _has_counted_words(context) else _one_row_per_copy
    if "count" in context.upcoming and backend.saves_forks_in_place and not keeps_lexicon(settings, final):
        task = partial(_rows_and_words, rows, Counting.of_prepared(settings, final, final.split.words()))
        table, words = documents(context).fork(task, [DOCUMENTS, WORDS])
        context.counted["count"] = Counted(context.languages, words)
    else:
        table = documents(context).map(rows, DOCUMENTS)
    backend.save("preprocessed", table)
    return {"stored": True}


STAGE = Stage(
    "rewrite",
    run,
    after=("sample", "map"),
    depends_on=scheme_settings,
    wanted=lambda settings: settings.keep_preprocessed,
    tables=("preprocessed",),
)
