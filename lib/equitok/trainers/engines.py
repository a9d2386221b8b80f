"""Chooses between the driver engine and the sharded one, by an estimate of memory, and opens it."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from equitok.core.progress import log
from equitok.merges import DriverEngine, InitialVocabulary
from equitok.merges.engine import Engine
from equitok.text.batches import handed_over
from equitok.trainers.protocol import Job
from equitok.trainers.text import WordTable

# Memory for each byte of distinct text: the text itself, its symbol, and up to three entries in the index of pairs.
# Phrases need less, because they start from the tokens of words and not from bytes.
_BYTES_PER_BYTE, _BYTES_PER_PHRASE_BYTE = 16, 7
_BYTES_PER_ROW = 24


def _choose(job: Job, table: WordTable) -> str:
    settings, backend = job.settings, job.backend
    if settings.engine != "auto":
        return settings.engine
    text, rows = table.total("distinct_bytes"), _BYTES_PER_ROW * table.total("distinct")
    joins_words = table.name == "sequences" and settings.algorithm != "repair"
    needed = rows + text * (_BYTES_PER_PHRASE_BYTE if joins_words else _BYTES_PER_BYTE)
    if reason := backend.reason_not_to_shard():
        engine = "driver"
    elif not backend.can_collect(text + rows):
        engine, reason = "sharded", "they exceed the driver's heap or spark.driver.maxResultSize"
    else:
        allowed = backend.free_memory() // 2 if settings.engine_memory_mb is None else settings.engine_memory_mb << 20
        engine, reason = "driver" if needed <= allowed else "sharded", f"the driver may use {allowed >> 20:,} MB"
    log.info("merge: %s engine, as the %s need about %s MB and %s", engine, table.name, f"{needed >> 20:,}", reason)
    return engine


def open_engine(job: Job, table: WordTable, initial: InitialVocabulary) -> AbstractContextManager[Engine]:
    """Returns an engine that holds `table`, encoded with the initial vocabulary."""
    dataset = table.load()
    if _choose(job, table) == "driver":
        return nullcontext(DriverEngine(initial, handed_over(dataset.collect())))
    return dataset.sharded(initial)
