"""Accounts for the records of a pass that counts tokens, and refuses input whose counts could not be trusted."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.core.native import Strings
from equitok.reading import Source
from equitok.reading.records import tell
from equitok.reading.rejects import check_rejects, no_text

COUNTS = pa.schema(
    [("label", pa.string()), ("measure", pa.int32()), ("token", pa.int64()), ("key", pa.int64()), ("count", pa.int64())]
)
"""The rows of such a pass, which are summed on their way to the driver. Measures below 0 belong to the accounts."""

# The label of the first four is a language. The label of the last two is a note of the reader, or a rejected record.
_READ, _REJECTED, _DOCUMENTS, _MEBIBYTES, _NOTE, _REJECT = range(-6, 0)
_NAMES = {_READ: "read", _REJECTED: "rejected", _DOCUMENTS: "documents"}
_NOTES_PER_TASK = 10
_MOST_MEBIBYTES = 2**58 >> 20  # Training has the same limit, which keeps every sum of tokens inside 64 bits.


class Tally:
    """The accounts of one task."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, int]] = Counter()
        self._notes: set[tuple[str, int]] = set()

    def add(self, lang: str, batch: pa.RecordBatch) -> None:
        """Takes one language's `equitok.reading.RECORDS`. Raises EquitokError if the word counts are too large."""
        lengths, rejected = np.diff(Strings.of(batch["text"]).offsets), batch["text"].null_count
        if rejected and not self._counts[lang, _REJECTED]:
            first = batch.filter(batch["text"].is_null())[:1].to_pylist()[0]
            self._notes.add((f"{first['source']}: {first['reason'].rstrip('.')}.", _REJECT))
        if "note" in batch.schema.names and len(self._notes) < _NOTES_PER_TASK:
            self._notes.update((note, _NOTE) for note in batch["note"].drop_null().to_pylist())
        self._counts[lang, _READ] += len(batch)
        self._counts[lang, _REJECTED] += rejected
        self._counts[lang, _DOCUMENTS] += int(np.count_nonzero(lengths))
        self._counts[lang, _MEBIBYTES] += math.ceil((lengths * (batch["weight"].to_numpy() / 2**20)).sum())
        _check_size(self._counts[lang, _MEBIBYTES])

    def rows(self) -> pa.RecordBatch:
        """Returns the accounts as COUNTS."""
        counts = self._counts | Counter(self._notes)
        rows = [
            {"label": label, "measure": measure, "token": 0, "key": 0, "count": count}
            for (label, measure), count in counts.items()
        ]
        return pa.RecordBatch.from_pylist(rows, COUNTS)


@dataclass(frozen=True)
class Accounts:
    """The accounts of all tasks."""

    records: dict[str, Counter[str]]
    """For each language, how many records were `read` and `rejected`, and how many are `documents` with text."""
    notes: set[str]
    """Some of the reader's notes on how it read ambiguous files."""
    first_reject: str

    @classmethod
    def of(cls, counts: pa.Table) -> "Accounts":
        """Takes the summed COUNTS of a pass. Raises EquitokError if the word counts are too large."""
        by_measure: dict[int, dict[str, int]] = defaultdict(dict)
        for row in counts.filter(counts["measure"].to_numpy() < 0).to_pylist():
            by_measure[row["measure"]][row["label"]] = row["count"]
        _check_size(sum(by_measure[_MEBIBYTES].values()))
        records = {
            lang: Counter({name: by_measure[measure].get(lang, 0) for measure, name in _NAMES.items()})
            for lang in by_measure[_READ]
        }
        return cls(records, set(by_measure[_NOTE]), min(by_measure[_REJECT], default=""))

    def check(self, sources: Sequence[Source], max_rejected: float) -> None:
        """Logs the reader's notes. Raises EquitokError if a language has no text, or too many rejected records."""
        tell(self.notes.difference(*(source.notes for source in sources)))
        check_rejects(self.records, max_rejected, lambda: self.first_reject)
        for lang in sorted({source.lang for source in sources if source.lang}):
            if not self.records.get(lang, Counter())["documents"]:
                raise no_text(lang, self.notes, "its records are all empty.")


def _check_size(mebibytes: int) -> None:
    if mebibytes > _MOST_MEBIBYTES:
        raise EquitokError("The word counts add up to more than 2**58 bytes of text. Scale them down.")
