"""Counts how often each language of a corpus uses each id, so that `equitok resize` can drop the least used tokens."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.backend.dataset import Backend
from equitok.evaluation.accounts import COUNTS, Accounts, Tally
from equitok.evaluation.documents import Documents
from equitok.reading import Source
from equitok.runtime import Tokenizer
from equitok.text.batches import Batches, by_language


def token_shares(
    tokenizer: Tokenizer, backend: Backend, sources: Sequence[Source], max_rejected: float
) -> NDArray[np.float64]:
    """Returns each id's share of a language's tokens, summed over the languages, so that each weighs the same.

    It takes one pass. Raises EquitokError for a language with no text, or with too many rejected records.
    """
    table = backend.read(sources).map(partial(_count, tokenizer), COUNTS).sum_counts().collect()
    Accounts.of(table).check(sources, max_rejected)
    uses = table.filter(table["measure"].to_numpy() == 0).sort_by([("label", "ascending"), ("token", "ascending")])
    langs, counts = uses["label"].combine_chunks().dictionary_encode().indices.to_numpy(), uses["count"].to_numpy()
    shares = np.zeros(tokenizer.vocab_size)
    np.add.at(shares, uses["token"].to_numpy(), counts / np.bincount(langs, counts)[langs])
    return shares


def _count(tokenizer: Tokenizer, batches: Batches) -> Batches:
    accounts = Tally()
    uses: dict[str, NDArray[np.int64]] = defaultdict(lambda: np.zeros(tokenizer.vocab_size, np.int64))
    for lang, batch in by_language(batches):
        accounts.add(lang, batch)
        documents = Documents.of(batch, tokenizer)
        lists = tokenizer.encode_arrow(documents.texts, threads=1)
        np.add.at(uses[lang], lists.values.to_numpy(), documents.weights.repeat(np.diff(lists.offsets)))
    yield accounts.rows()
    for lang, counts in uses.items():
        ids = np.flatnonzero(counts)
        columns = [pa.repeat(lang, len(ids)), np.zeros(len(ids), np.int32), ids, np.zeros_like(ids), counts[ids]]
        yield pa.record_batch(columns, schema=COUNTS)
