"""The rewrite stage: stores the sample, normalised and rewritten.

Needs the sample and the morpheme codes. Makes the table `preprocessed`, if the run keeps it.
"""

from functools import partial

import numpy as np
import pyarrow as pa

from equitok.backend.dataset import Dataset
from equitok.pipeline.collectors.words import preparing
from equitok.pipeline.passes import Collector, EachBatch
from equitok.pipeline.stage import Context, Facts, Scan, Stage
from equitok.pipeline.stages import sample
from equitok.pipeline.start import scheme, scheme_key
from equitok.settings import Settings
from equitok.text.batches import DOCUMENTS, WEIGHTED, Batches

_BYTES_PER_BATCH = 8 << 20


def documents(context: Context) -> Dataset:
    """Returns the normalised and rewritten sample, as WEIGHTED. It is read back if this stage has stored it."""
    if context.facts.get("rewrite", {}).get("stored") and not _has_word_counts(context):
        return context.backend.load("preprocessed").map(_with_counts, WEIGHTED)
    dataset = sample.documents(context)
    for step in preparing(scheme(context.settings, context.run)):
        dataset = dataset.map(step, WEIGHTED)
    return dataset


def _has_word_counts(context: Context) -> bool:
    """Whether some input is given as word counts. The table has no column for those counts."""
    return any(facts["ready_counts"] for facts in context.facts["read"]["languages"].values())


def _with_counts(batches: Batches) -> Batches:
    for batch in batches:
        yield pa.record_batch([*batch.columns, pa.repeat(1, len(batch))], names=WEIGHTED.names)


def _one_row_each(batch: pa.RecordBatch) -> Batches:
    yield batch.select(DOCUMENTS.names)


def _one_row_per_copy(batch: pa.RecordBatch) -> Batches:
    rows, counts = batch.select(DOCUMENTS.names), batch["count"].to_numpy()
    yield rows
    for row in np.flatnonzero(counts > 1):
        step = _BYTES_PER_BATCH // (rows["text"][row].as_buffer().size + 1) + 1
        for left in range(counts[row] - 1, 0, -step):
            yield rows.take(np.full(min(left, step), row))


def _stores(context: Context) -> bool:
    """By default the table is stored only where a user can read it, and where it is no mere copy of the corpus."""
    if context.settings.keep_preprocessed is not None:
        return context.settings.keep_preprocessed
    steps = scheme(context.settings, None)
    if not context.backend.publishes_tables:
        return False
    if steps.rewrite is not None or not steps.normalizer:
        return steps.rewrite is not None
    excerpt = sample.excerpts(context.run)["text"].combine_chunks()
    return bool(steps.prepare(excerpt).to_pylist() != excerpt.to_pylist())


def _collectors(context: Context) -> list[Collector]:
    # Only sampling gives a document a count above 1, and a run with word counts is never sampled.
    rows = _one_row_each if _has_word_counts(context) else _one_row_per_copy
    return [Collector(DOCUMENTS, partial(EachBatch, rows), "preprocessed")] if _stores(context) else []


def _run(context: Context) -> Facts:
    return {"stored": _stores(context)}


def _depends_on(settings: Settings) -> object:
    return [scheme_key(settings, scheme(settings, None)), settings.keep_preprocessed]


STAGE = Stage(
    "rewrite",
    _run,
    after=("sample", "map"),
    depends_on=_depends_on,
    wanted=lambda settings: settings.keep_preprocessed is not False,
    tables=("preprocessed",),
    unused_tables=lambda context: () if _stores(context) else ("preprocessed",),
    scan=Scan(lambda _: documents, _collectors),
)
