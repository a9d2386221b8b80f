"""What one task does: it encodes a unit's records, writes their shards and returns a receipt."""

from __future__ import annotations

import secrets
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.native import Strings
from equitok.reading import RECORDS
from equitok.reading.records import RAW_BYTES
from equitok.storage.drivers import TRANSFERS
from equitok.storage.files import replacing
from equitok.storage.jsonfile import write_json
from equitok.storage.layout import STAGING
from equitok.storage.locations import Location
from equitok.text.batches import Batches, by_language
from equitok.tokenizing.encoding import Encoded, Job
from equitok.tokenizing.receipts import Receipt, whole_shard
from equitok.tokenizing.shards import WRITERS, ShardWriter
from equitok.tokenizing.validation import Chooser

# Delta's readers and VACUUM pass over a folder whose name starts with an underscore.
REJECTED, HASHES = "_rejected", "_hashes"

_REJECTS = pa.schema([RECORDS.field(name) for name in ("lang", "source", "reason", "raw")])
_MOST_NOTES = 10


@dataclass(frozen=True)
class Assignment:
    """What a task is told about its unit."""

    name: str
    key: str
    path: str
    """The input's path, which says where a rejected chat came from."""
    extra_validation: list[int]


def new_attempt(mark: str) -> str:
    """Returns an ending for file names that no other attempt has. It starts with the output folder's `mark`."""
    return mark + secrets.token_hex(3)


def encode_split(job: Job, mark: str, assignment: Assignment, records: Batches, folder: Location) -> Receipt:
    """Encodes a split into `folder`. The receipt is also stored there, for a rerun in case the driver never gets it."""
    attempt = new_attempt(mark)
    receipt = _Task(job, assignment, assignment.name, attempt, folder).run(records)
    write_json(folder / f"{STAGING}/{assignment.key}-{attempt}.json", receipt)
    return receipt


def encode_partition(
    job: Job, mark: str, assignment: Assignment, partition: int, records: Batches, folder: Location
) -> Receipt:
    """Encodes one partition of an input that Spark reads into `folder`."""
    return _Task(job, assignment, partition_name(assignment.name, partition), new_attempt(mark), folder).run(records)


def partition_name(unit: str, partition: int) -> str:
    """Returns the name of one partition of a unit. It has the same form as the name of a unit that is a split."""
    return f"{unit}-{partition:05}"


def count_records(batch: pa.RecordBatch) -> tuple[NDArray[np.bool_], Counter[str]]:
    """Returns which of the RECORDS are documents, and the counts `read`, `documents`, `empty` and `rejected`."""
    is_document = np.diff(Strings.of(batch["text"]).offsets) > 0
    if batch["chat"].null_count < len(batch):  # a chat may have no text but the template's
        is_document |= np.asarray(batch["chat"].is_valid()) & np.asarray(batch["text"].is_valid())
    documents, rejected = int(is_document.sum()), batch["text"].null_count
    empty = len(batch) - documents - rejected
    return is_document, Counter(read=len(batch), documents=documents, empty=empty, rejected=rejected)


class _Task:
    def __init__(self, job: Job, assignment: Assignment, name: str, attempt: str, folder: Location) -> None:
        self._job, self._assignment, self._name, self._attempt, self._folder = job, assignment, name, attempt, folder
        self._chooser = Chooser(job.validation, assignment.extra_validation) if job.validation else None
        self._totals: dict[str, Counter[str]] = defaultdict(Counter)
        self._notes: set[str] = set()
        self._stack = ExitStack()
        self._writers: dict[tuple[str, bool], ShardWriter] = {}
        self._rejects: Any = None
        self._rejects_name = f"{REJECTED}/{name}-{attempt}.parquet"
        self._first_reject: str | None = None

    def run(self, records: Batches) -> Receipt:
        side_files = {}
        with self._stack:
            for lang, batch in by_language(records):
                self._add(lang, batch)
            with ThreadPoolExecutor(TRANSFERS) as pool:  # in an object store, this is the upload
                shards = list(pool.map(ShardWriter.finish, self._writers.values()))
            if self._rejects:
                self._rejects.close()
                side_files[self._rejects_name] = self._rejects_path.stat().st_size
        if self._chooser and shards:
            name = f"{HASHES}/{self._name}-{self._attempt}.hashes"
            side_files[name] = self._chooser.store(self._folder / name)
        return Receipt(
            pieces=[whole_shard(shard) for shard in shards],
            side_files=side_files,
            languages={lang: dict(counts) for lang, counts in self._totals.items()},
            reject=self._first_reject,
            notes=sorted(self._notes, reverse=True)[:_MOST_NOTES],  # "warning" sorts after "info"
            hash_range=self._chooser.ranges if self._chooser else {},
            extra_validation=self._assignment.extra_validation,
        )

    def _add(self, lang: str, batch: pa.RecordBatch) -> None:
        is_document, counts = count_records(batch)
        if batch["note"].null_count < len(batch):
            self._notes.update(batch["note"].drop_null().to_pylist())
        if counts["rejected"]:
            self._reject(pa.table(batch.filter(batch["text"].is_null()).to_pydict(), schema=_REJECTS))
        if counts["documents"]:
            encoded = self._job.encode(batch)
            if refused := encoded.refused:
                is_document[list(refused)] = False
                counts.update(documents=-len(refused), rejected=len(refused))
                self._reject_chats(lang, batch, refused)
            rows = np.flatnonzero(is_document)
            counts.update(_measures(batch, encoded, rows))
            aside = self._chooser.choose(lang, batch["text"], rows) if self._chooser else np.zeros(len(rows), bool)
            counts["tokens"] += self._write(lang, False, encoded, rows[~aside])
            tokens_aside = self._write(lang, True, encoded, rows[aside])
            counts.update(tokens=tokens_aside, validation_tokens=tokens_aside, validation_documents=int(aside.sum()))
        self._totals[lang].update(counts)

    def _write(self, lang: str, validation: bool, encoded: Encoded, rows: NDArray[np.int64]) -> int:
        """Appends the rows to their shard, and returns how many tokens they have."""
        if not len(rows):
            return 0
        shard_format = self._job.shard_format
        if (lang, validation) not in self._writers:
            writer = WRITERS[shard_format.form](shard_format, self._folder, self._name, lang, validation, self._attempt)
            self._writers[lang, validation] = self._stack.enter_context(writer)
        documents = encoded.documents.packed(rows, encoded.ends, shard_format.id_type)
        self._writers[lang, validation].write(documents)
        return len(documents.ids)

    def _reject_chats(self, lang: str, batch: pa.RecordBatch, reasons: dict[int, str]) -> None:
        source = f"a chat in {self._assignment.path}".encode(errors="backslashreplace")
        rows = [
            (lang, source, reason.encode(errors="backslashreplace"), batch["chat"][row].as_py().encode()[:RAW_BYTES])
            for row, reason in reasons.items()
        ]
        self._reject(pa.table([*zip(*rows, strict=True)], schema=_REJECTS))

    def _reject(self, rows: pa.Table) -> None:
        if self._rejects is None:
            import pyarrow.parquet as pq  # most tasks need none

            self._rejects_path = self._stack.enter_context(replacing(self._folder / self._rejects_name))
            self._rejects = self._stack.enter_context(pq.ParquetWriter(self._rejects_path, _REJECTS))
            self._first_reject = f"{rows['source'][0]}: {rows['reason'][0]}"
        self._rejects.write(rows)


def _measures(batch: pa.RecordBatch, encoded: Encoded, rows: NDArray[np.int64]) -> dict[str, int]:
    """Counts the text that the tokenizer loses in these rows, and the chats among them."""
    lost = encoded.lost_bytes[rows] if len(encoded.lost_bytes) else encoded.lost_bytes
    counts = {"lossy_documents": int(np.count_nonzero(lost)), "lost_bytes": int(lost.sum())}
    if masks := encoded.documents.masks:
        chats = [row for row in rows.tolist() if batch["chat"][row].is_valid]
        counts |= {"chats": len(chats), "unmasked_chats": sum(masks[row] is None for row in chats)}
    return counts
