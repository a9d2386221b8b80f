"""Writes a shard in either form: Megatron's pair of files, or a Parquet file of the Delta table."""

from __future__ import annotations

import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.settings.languages import check_language_name
from equitok.storage.files import replacing
from equitok.storage.locations import Location
from equitok.tokenizing.documents import Documents
from equitok.tokenizing.receipts import Piece, Shard

_MEGATRON_HEADER = struct.Struct("<9sQBQQ")
_MEGATRON_MAGIC = b"MMIDIDX\0\0"
_MEGATRON_TYPES = {"int32": 4, "uint16": 8}
_ROW_GROUP_TOKENS = 4 << 20


@dataclass(frozen=True)
class ShardFormat:
    """What all shards of a job have in common."""

    form: str
    id_type: str
    """The name of the ids' NumPy type."""
    has_validation: bool

    @classmethod
    def of(cls, form: str, vocab_size: int, *, has_validation: bool) -> ShardFormat:
        """Returns the format with the narrowest type that holds every id. Delta has no unsigned types."""
        narrow = "uint16" if form == "megatron" else "int16"
        return cls(form, narrow if vocab_size - 1 <= np.iinfo(narrow).max else "int32", has_validation)

    @property
    def columns(self) -> pa.Schema:
        """The columns of the Delta table."""
        ids = pa.list_(pa.field("element", pa.from_numpy_dtype(self.id_type), nullable=False))
        mask = pa.list_(pa.field("element", pa.bool_()))
        kinds = {"lang": pa.string(), "shard": pa.string(), "document": pa.int64(), "ids": ids, "assistant_mask": mask}
        return pa.schema(kinds | ({"validation": pa.bool_()} if self.has_validation else {}))


class ShardWriter(ABC):
    """Writes one shard of a unit. Its files appear in `folder` at `finish`, and never if the block ends before that.

    `attempt` ends the files' names, and keeps them apart from those of any other attempt at the same unit.
    A task has a writer for each of what may be thousands of languages, so a small shard keeps no file open.
    """

    suffixes: ClassVar[tuple[str, ...]]

    def __init__(
        self, shard_format: ShardFormat, folder: Location, unit: str, lang: str, validation: bool, attempt: str
    ) -> None:
        check_language_name(lang)
        self._format, self._unit, self._lang, self._validation = shard_format, unit, lang, validation
        self._name = f"{self._stem()}{'-validation' if validation else ''}-{attempt}"
        self._documents = self._tokens = 0
        with ExitStack() as stack:
            self._paths = [stack.enter_context(replacing(folder / (self._name + end))) for end in self.suffixes]
            self._stack = stack.pop_all()
        self._start()

    def __enter__(self) -> ShardWriter:
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.__exit__(*error)  # type: ignore[arg-type]

    def write(self, documents: Documents) -> None:
        """Appends documents whose ids are of the format's type."""
        self._write(documents)
        self._documents += len(documents.offsets) - 1
        self._tokens += len(documents.ids)

    def copy(self, piece: Piece, contents: Sequence[bytes]) -> None:
        """Appends a piece of another shard, given the contents of that shard's files in the order of `suffixes`."""
        self._copy(contents, piece["start"], piece["documents"])
        self._documents += piece["documents"]
        self._tokens += piece["tokens"]

    def finish(self) -> Shard:
        """Puts the files into the folder, and describes them."""
        self._close()
        files = {self._name + end: path.stat().st_size for end, path in zip(self.suffixes, self._paths, strict=True)}
        self._stack.close()
        return Shard(
            name=self._name,
            lang=self._lang,
            validation=self._validation,
            documents=self._documents,
            tokens=self._tokens,
            files=files,
        )

    @abstractmethod
    def _stem(self) -> str: ...

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _write(self, documents: Documents) -> None: ...

    @abstractmethod
    def _copy(self, contents: Sequence[bytes], start: int, count: int) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...


class MegatronWriter(ShardWriter):
    """Megatron's indexed dataset, version 1, in which each document is one sequence."""

    suffixes = (".bin", ".idx")

    def _stem(self) -> str:
        return f"{self._lang}-{self._unit}"

    def _start(self) -> None:
        self._type = np.dtype(self._format.id_type).newbyteorder("<")
        self._lengths: list[NDArray[np.int64]] = []

    def _write(self, documents: Documents) -> None:
        self._append(documents.ids.astype(self._type, copy=False).data, np.diff(documents.offsets))

    def _copy(self, contents: Sequence[bytes], start: int, count: int) -> None:
        data, index = contents
        lengths = np.frombuffer(index, "<i4", start + count, _MEGATRON_HEADER.size).astype(np.int64)
        first, last = (int(tokens) * self._type.itemsize for tokens in (lengths[:start].sum(), lengths.sum()))
        self._append(memoryview(data)[first:last], lengths[start:])

    def _append(self, ids: memoryview, lengths: NDArray[np.int64]) -> None:
        with self._paths[0].open("ab") as data:
            data.write(ids)
        self._lengths.append(lengths)

    def _close(self) -> None:
        lengths, code = np.concatenate(self._lengths), _MEGATRON_TYPES[self._type.name]
        with self._paths[1].open("wb") as index:
            index.write(_MEGATRON_HEADER.pack(_MEGATRON_MAGIC, 1, code, len(lengths), len(lengths) + 1))
            index.write(lengths.astype("<i4").data)
            index.write(((np.cumsum(lengths) - lengths) * self._type.itemsize).astype("<i8").data)
            index.write(np.arange(len(lengths) + 1, dtype="<i8").data)


class DeltaWriter(ShardWriter):
    """One Parquet file of the table."""

    suffixes = (".parquet",)

    def _stem(self) -> str:
        # The table's log names files by URI, so other letters would need escaping there.
        return f"part-{self._unit}-" + re.sub(r"[^A-Za-z0-9-]", lambda letter: f"_{ord(letter[0]):x}", self._lang)

    def _start(self) -> None:
        self._schema = self._format.columns
        self._held: list[pa.Table] = []
        self._held_tokens = 0

    @cached_property
    def _parquet(self) -> Any:
        import pyarrow.parquet as pq  # Megatron's form starts sooner without it

        labels = [name for name in self._schema.names if name not in ("ids", "assistant_mask")]
        options = {"compression": "zstd", "use_dictionary": ["lang", "shard"], "write_statistics": labels}
        return self._stack.enter_context(pq.ParquetWriter(self._paths[0], self._schema, **options))

    def _write(self, documents: Documents) -> None:
        count, offsets = len(documents.offsets) - 1, documents.offsets.astype(np.int32)
        columns = {
            "lang": pa.repeat(self._lang, count),
            "shard": pa.repeat(self._unit, count),
            "document": np.arange(self._documents, self._documents + count),
            "ids": pa.ListArray.from_arrays(offsets, documents.ids, type=self._schema.field("ids").type),
            "assistant_mask": documents.masks or pa.nulls(count, self._schema.field("assistant_mask").type),
            "validation": np.full(count, self._validation),
        }
        self._hold(pa.table(columns, schema=self._schema), len(documents.ids))

    def _copy(self, contents: Sequence[bytes], start: int, count: int) -> None:
        import pyarrow.parquet as pq

        rows = pq.ParquetFile(pa.BufferReader(contents[0])).read(use_threads=False).slice(start, count)
        # A file of format version 1 has no mask.
        columns = [rows[each.name] if each.name in rows.column_names else [None] * count for each in self._schema]
        self._hold(pa.table(columns, schema=self._schema), pc.sum(pc.list_value_length(rows["ids"])).as_py())

    def _hold(self, rows: pa.Table, tokens: int) -> None:
        """Gathers rows until they fill a row group."""
        self._held.append(rows)
        self._held_tokens += tokens
        if self._held_tokens >= _ROW_GROUP_TOKENS:
            self._flush()

    def _flush(self) -> None:
        if self._held:
            self._parquet.write_table(pa.concat_tables(self._held))
        self._held, self._held_tokens = [], 0

    def _close(self) -> None:
        self._flush()
        self._parquet.close()


WRITERS: dict[str, type[ShardWriter]] = {"delta": DeltaWriter, "megatron": MegatronWriter}
"""By the name of the form."""
