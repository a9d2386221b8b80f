"""Re-Pair's grammar on disk: its rules, and the training text written with them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.merges.shard import SEQUENCES
from equitok.model.vocabulary import BYTE_ORDER, Vocabulary
from equitok.storage.jsonfile import write_json

RULES, TEXT = "grammar.json", "grammar.parquet"
_VERSION = 1


def write_rules(folder: Path, learned: Vocabulary) -> None:
    """Writes grammar.json. Symbol i is the byte `bytes[i]` or, from 256 on, the two symbols `rules[i - 256]`."""
    rules: dict[bytes, tuple[int, int]] = {}
    for left, right in learned.merges:
        rules.setdefault(learned.tokens[left] + learned.tokens[right], (left, right))
    write_json(folder / RULES, {"format_version": _VERSION, "bytes": BYTE_ORDER, "rules": list(rules.values())})


def write_text(folder: Path, parts: Iterable[pa.Table]) -> None:
    """Writes grammar.parquet. Each part is sorted, so that the file does not depend on which shard held what."""
    import pyarrow.parquet as pq  # slow to load, and only needed for Re-Pair

    folder.mkdir(parents=True, exist_ok=True)
    with pq.ParquetWriter(folder / TEXT, SEQUENCES, compression="zstd") as writer:
        for part in filter(len, parts):
            lists = part["symbols"].combine_chunks()
            offsets = pa.py_buffer(lists.offsets.to_numpy() * np.uint32().itemsize)
            keys = pa.Array.from_buffers(pa.large_binary(), len(lists), [None, offsets, lists.values.buffers()[1]])
            ordered = part.append_column("key", keys).sort_by([("lang", "ascending"), ("key", "ascending")])
            writer.write_table(ordered.drop_columns("key").combine_chunks())


def expand(folder: Path) -> Iterator[tuple[str, str, int]]:
    """Reads a run's training/. Yields the language, text and count of each distinct chunk of the rewritten text."""
    import pyarrow.parquet as pq

    content = json.loads((folder / RULES).read_text(encoding="utf-8"))
    if content.get("format_version") != _VERSION:
        raise EquitokError(f"{folder / RULES} is of a format that this version cannot read. Upgrade Equitok.")
    spellings = [bytes([byte]) for byte in content["bytes"]]
    for left, right in content["rules"]:
        spellings.append(spellings[left] + spellings[right])
    for batch in pq.ParquetFile(folder / TEXT).iter_batches():
        for row in batch.to_pylist():
            yield row["lang"], b"".join(spellings[symbol] for symbol in row["symbols"]).decode(), row["count"]
