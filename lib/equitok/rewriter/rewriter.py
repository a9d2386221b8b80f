"""`ByteRewriter`: the step between raw text and a tokenizer.json that was trained on rewritten text."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from equitok.native import Strings
from equitok.rewriter.table import RewriteTable
from equitok.trie import Trie, single, utf8

if TYPE_CHECKING:
    import pyarrow as pa


class ByteRewriter:
    def __init__(self, source: str | PathLike[str] | RewriteTable, special_tokens: Iterable[str] = ()) -> None:
        self.table = source if isinstance(source, RewriteTable) else RewriteTable.load(Path(source))
        tokens = list(special_tokens)
        self._keep = Trie(tokens) if tokens else None

    def rewrite_text(self, text: str) -> str:
        return self.table.forward.apply(single(utf8(text)), self._keep).data.tobytes().decode()

    def restore_text(self, text: str) -> str:
        return self.table.backward.apply(single(utf8(text))).data.tobytes().decode()

    def rewrite(self, array: pa.Array) -> pa.Array:
        return _like(array, self.table.forward.apply(Strings.of(array), self._keep))

    def restore(self, array: pa.Array) -> pa.Array:
        return _like(array, self.table.backward.apply(Strings.of(array)))

    def restore_aligned(self, array: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
        restored, origins = self.table.backward.align(Strings.of(array))
        return _like(array, restored), origins


def _like(array: pa.Array, strings: Strings) -> pa.Array:
    import pyarrow as pa

    kind = pa.large_binary() if array.type in (pa.binary(), pa.large_binary()) else pa.large_string()
    return pa.Array.from_buffers(kind, len(array), [None, pa.py_buffer(strings.offsets), pa.py_buffer(strings.data)])
