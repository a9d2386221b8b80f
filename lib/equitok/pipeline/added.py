"""Cuts added tokens out of the training text. The encoder finds them first, so no learned token meets them."""

from functools import partial

import numpy as np
import pyarrow as pa

from equitok.core.native import Strings
from equitok.model.definition import Scheme
from equitok.pipeline.base import base_definition
from equitok.runtime import ByteRewriter
from equitok.settings import Settings
from equitok.text.batches import WEIGHTED, Batches, Task
from equitok.text.pieces import PLAIN, Markers, Pieces
from equitok.text.strings import to_arrow


def added_tokens(settings: Settings) -> list[str]:
    """The tokens that ordinary text yields whole: those of the setting `added_tokens`, and a base's."""
    base = base_definition(settings)
    return sorted({*settings.added_tokens, *(base.inherited.added if base else ())})


def cutting_added(settings: Settings, applied: Scheme | None = None) -> list[Task]:
    """The task, if one is needed, that cuts WEIGHTED documents into their parts between added tokens.

    `applied` is what the documents have been through.
    """
    tokens = added_tokens(settings)
    if applied and applied.normalizer:
        tokens = list(filter(None, map(applied.normalizer.normalize_text, tokens)))
    if applied and applied.rewrite:
        tokens = list(map(ByteRewriter(applied.rewrite).rewrite_text, tokens))
    return [partial(_cut, tokens)] if tokens else []


def _cut(tokens: list[str], batches: Batches) -> Batches:
    markers = Markers.of(dict.fromkeys(tokens, 0))
    for batch in batches:
        pieces = Pieces.of(Strings.of(batch["text"])).cut(markers)
        if len(pieces.ids) > len(batch):
            kept = np.flatnonzero(pieces.ids == PLAIN)
            rows = np.searchsorted(pieces.rows, kept, "right") - 1
            others = batch.select([name for name in WEIGHTED.names if name != "text"]).take(rows)
            columns = [
                to_arrow(pieces.strings).take(kept) if name == "text" else others[name] for name in WEIGHTED.names
            ]
            batch = pa.record_batch(columns, names=WEIGHTED.names)
        yield batch
