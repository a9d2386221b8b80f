"""The second pass over the corpus: takes examples, and checks each token's suspected line.

The first pass can only name the one repeated line that may hold most of a token's uses. This pass counts them exactly.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.evaluation.audit.occurrences import DocumentLines, Numbers, Occurrences, run_starts
from equitok.evaluation.audit.personal import HIDDEN, blanked
from equitok.evaluation.audit.records import Records
from equitok.evaluation.documents import Documents
from equitok.evaluation.subjects import Subject
from equitok.runtime import Tokenizer
from equitok.text.batches import Batches

NO_LINE = -1

_CONTEXT_BYTES, _SEARCHED_BYTES = 48, 512
_ROWS = pa.schema([("token", pa.int64()), ("rank", pa.int64()), ("text", pa.large_string()), ("count", pa.int64())])
"""A row with a count holds a token's uses in its suspected line. Any other row is an example; a low rank is best."""


@dataclass(frozen=True)
class Evidence:
    in_line: Numbers
    """For each id, its uses in the copies of its suspected line."""
    lines: Mapping[int, str]
    """By id, the part of that line around the token."""
    examples: Mapping[int, str]
    """By id, the part around the token of the line that has it most."""


def gather(records: Records, subject: Subject, suspected: Numbers, shown: NDArray[np.bool_]) -> Evidence:
    """Runs the pass. `suspected` has a line's fingerprint or NO_LINE for each id; `shown` marks those to quote."""
    in_line = np.zeros(subject.vocab_size, np.int64)
    lines: dict[int, str] = {}
    examples: dict[int, str] = {}
    watched = np.flatnonzero(shown | (suspected != NO_LINE))
    if len(watched):
        spellings = dict(zip(watched.tolist(), subject.tokens.restored.take(watched).to_pylist(), strict=True))
        task = partial(_search, subject.tokenizer, suspected, shown, spellings)
        table = records.map(task, _ROWS).sum_counts().map(_best_examples, _ROWS).collect()
        for row in table.sort_by([("rank", "descending"), ("text", "descending")]).to_pylist():
            in_line[row["token"]] += row["count"]
            (lines if row["count"] else examples)[row["token"]] = row["text"]
    return Evidence(in_line, lines, examples)


def _search(
    tokenizer: Tokenizer, suspected: Numbers, shown: NDArray[np.bool_], spellings: Mapping[int, bytes], batches: Batches
) -> Batches:
    watched = shown | (suspected != NO_LINE)
    in_line, best = np.zeros(len(shown), np.int64), np.full(len(shown), np.iinfo(np.int64).max)
    quoted: dict[int, str] = {}
    examples: dict[int, str] = {}
    for batch in batches:
        documents = Documents.of(batch, tokenizer)
        lines = DocumentLines.of(documents.texts, documents.copies)
        found = Occurrences.of(tokenizer.encode_arrow(lines.texts, threads=1), watched)

        hits = found.where((lines.fingerprints[found.rows] == suspected[found.tokens]) & (lines.copies > 0)[found.rows])
        new = hits.where(in_line[hits.tokens] == 0)
        np.add.at(in_line, hits.tokens, hits.counts * lines.copies[hits.rows])
        for token, row in zip(new.tokens.tolist(), new.rows.tolist(), strict=True):
            quoted[token] = _around(spellings[token], lines.texts[row])

        found = found.where(shown[found.tokens])
        ranks = lines.fingerprints[found.rows] - (found.counts << 32)
        order = np.lexsort((ranks, found.tokens))
        leaders = order[run_starts(found.tokens[order])]
        for index in leaders[ranks[leaders] < best[found.tokens[leaders]]]:
            token = int(found.tokens[index])
            best[token], examples[token] = ranks[index], _around(spellings[token], lines.texts[found.rows[index]])
    for texts, ranks, counts in ((quoted, np.zeros_like(best), in_line), (examples, best, np.zeros_like(best))):
        tokens = np.fromiter(texts, np.int64)
        yield pa.record_batch([tokens, ranks[tokens], list(texts.values()), counts[tokens]], schema=_ROWS)


def _around(token: bytes, line: pa.Scalar) -> str:
    """Quotes a line around a token's first use, with addresses and keys hidden.

    If a normaliser has changed the token, so that the line does not hold it, the quote is the line's start.
    """
    data = line.as_buffer().to_pybytes().rstrip()
    place = max(data.find(token.strip()), 0)
    start, end = max(place - _CONTEXT_BYTES, 0), place + len(token) + _CONTEXT_BYTES
    # More is searched than is quoted, since half of an address would not be recognised.
    before = min(start, _SEARCHED_BYTES)
    quote = blanked(data[start - before : end + _SEARCHED_BYTES])[before : before + end - start]
    return "…" * (start > 0) + re.sub("\0+", HIDDEN, quote.decode(errors="ignore").strip()) + "…" * (end < len(data))


def _best_examples(batches: Batches) -> Batches:
    """Keeps one example of each token in each batch, so that the driver does not get one from every task."""
    for batch in batches:
        tokens, ranks, counts = (batch[name].to_numpy() for name in ("token", "rank", "count"))
        order = np.flatnonzero(counts == 0)
        order = order[np.lexsort((ranks[order], tokens[order]))]
        yield batch.take(np.append(np.flatnonzero(counts), order[run_starts(tokens[order])]))
