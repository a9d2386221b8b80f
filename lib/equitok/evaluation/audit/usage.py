"""The first pass over the corpus: how often each token is used, and how unevenly.

A task keeps a few numbers for each id, whatever it reads. It reports them as rows that can be added up, and the sums
have a size that follows the vocabulary and not the corpus.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np
import pyarrow as pa

from equitok.evaluation.accounts import COUNTS, Accounts, Tally
from equitok.evaluation.audit.occurrences import FINGERPRINT_BITS, DocumentLines, Numbers, Occurrences, run_starts
from equitok.evaluation.audit.personal import personal_spans
from equitok.evaluation.audit.records import Records
from equitok.evaluation.documents import Documents
from equitok.runtime import Tokenizer
from equitok.text.batches import Batches, by_language

FEW_DOCUMENTS = 5


class _Measure(IntEnum):
    USES, IN_LINES, IN_PERSONAL, LINE_BOUND, VOTES, VOTES_FOR_BIT, DOCUMENTS_WITH = range(7)


@dataclass(frozen=True)
class Usage:
    """What the first pass found. Each array has an entry for each id."""

    accounts: Accounts
    uses: Numbers
    in_few_documents: Numbers
    """The uses in the FEW_DOCUMENTS documents that have the token most."""
    in_personal: Numbers
    """The uses inside e-mail addresses, phone numbers and keys."""
    in_lines: Numbers
    """The uses when each line is encoded on its own."""
    line: Numbers
    """If the copies of one line have more than half of `in_lines`, that line's fingerprint."""
    line_bound: Numbers
    """An upper bound on the uses in the copies of any one line. Unlike the counts, it depends on the partitioning."""


def count_usage(records: Records, tokenizer: Tokenizer) -> Usage:
    """Runs the first pass over a dataset of `equitok.reading.RECORDS`."""
    table = records.map(partial(_count, tokenizer), COUNTS).sum_counts().collect()
    accounts = Accounts.of(table)
    measures, tokens, keys, counts = (column.to_numpy() for column in table.columns[1:])

    def total(measure: _Measure) -> Numbers:
        rows, sums = measures == measure, np.zeros(tokenizer.vocab_size, np.int64)
        sums[tokens[rows]] = counts[rows]
        return sums

    # Tasks can only be summed, so each gave its votes to the set bits of its line's fingerprint. A line with over half
    # of the votes wins each of its bits, which rebuilds its fingerprint.
    won = (measures == _Measure.VOTES_FOR_BIT) & (2 * counts > total(_Measure.VOTES)[tokens])
    line = np.zeros(tokenizer.vocab_size, np.int64)
    np.add.at(line, tokens[won], 1 << keys[won])

    top, rows = _TopDocuments(tokenizer.vocab_size), measures == _Measure.DOCUMENTS_WITH
    top.add(tokens[rows], keys[rows], counts[rows])
    uses = total(_Measure.USES)
    return Usage(
        accounts=accounts,
        uses=uses,
        in_few_documents=np.minimum(top.counts.sum(axis=1), uses),
        in_personal=total(_Measure.IN_PERSONAL),
        in_lines=total(_Measure.IN_LINES),
        line=line,
        line_bound=total(_Measure.LINE_BOUND),
    )


def _count(tokenizer: Tokenizer, batches: Batches) -> Batches:
    accounts, tally = Tally(), _TokenTally(tokenizer)
    for lang, batch in by_language(batches):
        accounts.add(lang, batch)
        tally.add(Documents.of(batch, tokenizer))
    yield accounts.rows()
    yield from tally.rows()


class _TopDocuments:
    """For each id, its largest counts in single documents, in falling order. Counts of 1 are assumed, not recorded."""

    def __init__(self, size: int) -> None:
        self.counts = np.ones((size, FEW_DOCUMENTS), np.int64)

    def add(self, tokens: Numbers, counts: Numbers, copies: Numbers) -> None:
        """Takes, for some documents, a token, its count in the document, and the copies of that document."""
        larger = np.flatnonzero(counts > self.counts[:, -1][tokens])
        larger = larger.repeat(np.minimum(copies[larger], FEW_DOCUMENTS))
        changed = np.unique(tokens[larger])
        tokens = np.append(tokens[larger], changed.repeat(FEW_DOCUMENTS))
        counts = np.append(counts[larger], self.counts[changed])
        order = np.lexsort((-counts, tokens))
        self.counts[changed] = counts[order[run_starts(tokens[order])[:, None] + np.arange(FEW_DOCUMENTS)]]


class _LineVote:
    """For each id, the one line that may hold most of its uses (Boyer and Moore, "MJRTY", 1991).

    Uses in different lines cancel each other, so a line with more than half of them is left with votes, in any order.
    """

    def __init__(self, size: int) -> None:
        self.line, self.votes, self.bound, self.total = np.zeros((4, size), np.int64)

    def add(self, tokens: Numbers, lines: Numbers, uses: Numbers) -> None:
        """Takes rows of a token, a line's fingerprint and the token's uses in that line, sorted by token."""
        if not len(tokens):
            return
        starts = run_starts(tokens)
        ids, most = tokens[starts], np.maximum.reduceat(uses, starts)
        self.total[ids] += np.add.reduceat(uses, starts)
        self.bound[ids] += most
        leaders = np.flatnonzero(uses == most.repeat(np.diff(starts, append=len(uses))))
        leaders = leaders[run_starts(tokens[leaders])]
        others = uses.copy()
        others[leaders] = 0
        line, votes = lines[leaders], most - np.maximum.reduceat(others, starts)
        balance = self.votes[ids] + np.where(line == self.line[ids], votes, -votes)
        self.line[ids], self.votes[ids] = np.where(balance < 0, line, self.line[ids]), np.abs(balance)


class _TokenTally:
    """One partition's counts."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._encode = partial(tokenizer.encode_arrow, threads=1)
        self._uses, self._in_personal = np.zeros((2, tokenizer.vocab_size), np.int64)
        self._top, self._vote = _TopDocuments(tokenizer.vocab_size), _LineVote(tokenizer.vocab_size)

    def add(self, documents: Documents) -> None:
        texts, weights = documents.texts, documents.weights
        found = Occurrences.of(self._encode(texts))
        np.add.at(self._uses, found.tokens, found.counts * weights[found.rows])

        spans, owners = personal_spans(texts)
        personal = Occurrences.of(self._encode(spans))
        np.add.at(self._in_personal, personal.tokens, personal.counts * weights[owners[personal.rows]])

        several = found.where(found.counts > 1)
        self._top.add(several.tokens, several.counts, documents.copies[several.rows])

        lines = DocumentLines.of(texts, documents.copies)
        if len(lines.texts) != len(texts):
            found = Occurrences.of(self._encode(lines.texts))
        found = found.where((lines.copies > 0)[found.rows])
        self._vote.add(found.tokens, lines.fingerprints[found.rows], found.counts * lines.copies[found.rows])

    def rows(self) -> Batches:
        vote = self._vote
        for measure, counts in {
            _Measure.USES: self._uses,
            _Measure.IN_PERSONAL: self._in_personal,
            _Measure.IN_LINES: vote.total,
            _Measure.LINE_BOUND: vote.bound,
            _Measure.VOTES: vote.votes,
        }.items():
            tokens = np.flatnonzero(counts)
            yield _batch(measure, tokens, np.zeros_like(tokens), counts[tokens])
        voters = np.flatnonzero(vote.votes)
        for bit in range(FINGERPRINT_BITS):
            tokens = voters[vote.line[voters] >> bit & 1 == 1]
            yield _batch(_Measure.VOTES_FOR_BIT, tokens, np.full_like(tokens, bit), vote.votes[tokens])
        tokens, places = np.nonzero(self._top.counts > 1)
        yield _batch(_Measure.DOCUMENTS_WITH, tokens, self._top.counts[tokens, places], np.ones_like(tokens))


def _batch(measure: _Measure, tokens: Numbers, keys: Numbers, counts: Numbers) -> pa.RecordBatch:
    labels = pa.repeat("", len(tokens)), np.full(len(tokens), measure, np.int32)
    return pa.record_batch([*labels, tokens, keys, counts], schema=COUNTS)
