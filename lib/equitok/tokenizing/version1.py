"""Takes over the shards that Equitok 1 left in the output folder, whether its job finished or stopped.

Version 1 named a unit by its place in the input, and kept a finished unit's files in the staging folder until the
whole job had succeeded. A unit is taken over only if it is still cut and read in the same way. Any other is encoded
again, and the commit deletes its old files.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from equitok.backend.dataset import Backend
from equitok.reading import Source
from equitok.settings import Settings
from equitok.storage.files import move
from equitok.storage.jsonfile import read_object
from equitok.storage.layout import STAGING
from equitok.storage.locations import Location
from equitok.text.batches import Batches, by_language
from equitok.tokenizing.output import Output
from equitok.tokenizing.receipts import Receipt, Receipts, Shard, whole_shard
from equitok.tokenizing.task import count_records
from equitok.tokenizing.units import Unit, key_of

_SETTINGS = (
    "format",
    "text_field",
    "lang_field",
    "document",
    "encoding",
    "invalid_utf8",
    "quoting",
    "max_document_bytes",
)
_UNCUT_BYTES = 64 << 20
"""A larger file may now be cut at other places."""
_NUMBERED_ROW = r"^\s*[-+]?\d[\d.]*[,;|]|[,;|][-+]?\d[\d.]*\s*$"
"""Version 1 took a file of such lines for a table, and dropped the numbers."""


def adopt(
    units: Sequence[Unit],
    fingerprints: Mapping[Source, Mapping[str, Any]],
    description: Mapping[str, Any],
    settings: Settings,
    backend: Backend,
    output: Output,
) -> Receipts:
    """Returns receipts for those of the units that version 1 finished, and moves their files into place."""
    folder, delivered = output.folder, output.folder.state.get("units", {})
    # Version 1 hashed the neighbours only for tokenizers that may now give other ids, so those keys are never found.
    facts = {name: value for name, value in description.items() if name not in ("chat_sha256", "neighbours_sha256")}
    basis = [1, facts, {name: getattr(settings, name) for name in _SETTINGS}]
    source_keys = {
        source: key_of([basis, fingerprint])
        for source, fingerprint in fingerprints.items()
        if not (source.table or settings.partitions) and all(file.size <= _UNCUT_BYTES for file in source.files)
    }
    found = []
    for unit in units:
        if unit.split is not None and unit.source in source_keys:
            key = key_of([source_keys[unit.source], *map(int, unit.name.split("-")), None])
            staged = f"{STAGING}/{key}"
            old, place = delivered.get(key), ""
            if old is None and f"{staged}.json" in output.sizes:
                old, place = read_object(folder.target / f"{staged}.json"), f"{staged}/"
            if old and output.has({place + name: file["bytes"] for name, file in old["files"].items()}):
                found.append((unit, old, place))
    if not found:
        return {}
    accounts = backend.run_on_splits(
        _count, [(unit.name, unit.split) for unit, _, _ in found if unit.split], folder.target
    )
    found = [each for each, now in zip(found, accounts, strict=True) if now == _accounts(each[1]["languages"])]
    folder.claim(name for _, old, _ in found for name in old["files"])
    for _, old, place in found:
        for name in old["files"] if place else ():
            move(folder.target / (place + name), folder.target / name)
    receipts = {unit.key: [_converted(old)] for unit, old, _ in found}
    output.record(receipts)
    return receipts


def _count(_unit: str, records: Batches, _folder: Location) -> dict[str, list[int]] | None:
    """Counts a split's records as they are read today. Returns None for a file that version 1 read by a guess."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for lang, batch in by_language(records):
        numbered = np.asarray(pc.match_substring_regex(batch["text"], _NUMBERED_ROW).fill_null(False))
        is_table = (numbered[1:] & numbered[:-1]).any()
        if is_table or any("warning: " in note for note in batch["note"].drop_null().to_pylist()):
            return None
        totals[lang].update(count_records(batch)[1])
    return _accounts(totals)


def _accounts(languages: Mapping[str, Mapping[str, int]]) -> dict[str, list[int]]:
    return {lang: [counts[name] for name in ("documents", "empty", "rejected")] for lang, counts in languages.items()}


def _converted(old: Mapping[str, Any]) -> Receipt:
    shards: dict[str, Shard] = {}
    side_files = {}
    for name, file in old["files"].items():
        if "lang" in file:
            stem, lang, documents, tokens = name.rpartition(".")[0], file["lang"], file["documents"], file["tokens"]
            shard = Shard(name=stem, lang=lang, validation=False, documents=documents, tokens=tokens, files={})
            shards.setdefault(stem, shard)["files"][name] = file["bytes"]
        else:
            side_files[name] = file["bytes"]
    return Receipt(
        pieces=[whole_shard(shard) for shard in shards.values()],
        side_files=side_files,
        languages=old["languages"],
        reject=old["reject"],
        notes=[],
        hash_range={},
        extra_validation=[],
    )
