"""Reads what `equitok tokenize` wrote without Equitok's help, as each language's documents of ids, in order."""

import struct
from collections import defaultdict

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable

import prose
from corpus_files import AWKWARD

DOCUMENTS = {"ar": prose.lines("ar", 300), "en": [*prose.lines("en", 300), *AWKWARD, "say <|eos|> now"]}


def delta_rows(folder, version=None):
    delta = DeltaTable(folder, version)
    schema = pa.schema(delta.schema().to_arrow())  # without the string views that older PyArrow lacks
    table = [row for batch in delta.scan() for row in pa.record_batch(batch, schema=schema).to_pylist()]
    return sorted(table, key=lambda row: (row["shard"], row["document"]))


def read_delta(folder, version=None, *, validation=False):
    documents = defaultdict(list)
    for row in delta_rows(folder, version):
        if row.get("validation", False) == validation:
            documents[row["lang"]].append(row["ids"])
    return dict(documents)


def read_megatron(folder, *, validation=False):
    """As Megatron's IndexedDataset lays its index out."""
    documents = defaultdict(list)
    for path in sorted(path for path in folder.glob("*.idx") if ("-validation-" in path.name) == validation):
        index = path.read_bytes()
        magic, version, code, count, bounds = struct.unpack_from("<9sQBQQ", index)
        assert (magic, version, len(index)) == (b"MMIDIDX\0\0", 1, 34 + 12 * count + 8 * bounds)
        lengths, pointers = np.frombuffer(index, "<i4", count, 34), np.frombuffer(index, "<i8", count, 34 + 4 * count)
        assert np.frombuffer(index, "<i8", bounds, 34 + 12 * count).tolist() == list(range(count + 1))
        data, kind = path.with_suffix(".bin").read_bytes(), {4: "<i4", 8: "<u2"}[code]
        assert len(data) == lengths.sum() * np.dtype(kind).itemsize
        for length, pointer in zip(lengths, pointers, strict=True):
            documents[path.name.split("-")[0]].append(np.frombuffer(data, kind, length, pointer).tolist())
    return dict(documents)


def contents(folder):
    """The bytes of a folder's shards, in the order of their names. The names themselves end at random."""
    return [path.read_bytes() for path in sorted(folder.iterdir()) if path.suffix in (".bin", ".idx", ".parquet")]


READERS = {"delta": read_delta, "megatron": read_megatron}
