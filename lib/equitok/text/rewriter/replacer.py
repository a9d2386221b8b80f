"""One direction of a rewriter: a table of replacements in C."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.native import Buffer, Strings, call, lib, new
from equitok.text.strings import pack, utf8
from equitok.text.trie import Trie


class Replacer:
    """Replaces the leftmost-longest matches of a table's sources with their targets."""

    def __init__(self, table: Any, image: Any) -> None:
        """`table` is an `eq_replacements *` that points into `image`."""
        self.c = table
        self.image = image

    @classmethod
    def build(cls, replacements: Mapping[str, str]) -> Replacer:
        """Builds the table from a mapping of each source to its target."""
        buffer = Buffer()
        call(
            lib.eq_replacements_build,
            pack([*map(utf8, replacements)]),
            pack([*map(utf8, replacements.values())]),
            buffer,
        )
        table, image = new("eq_replacements *"), buffer.numpy()
        call(lib.eq_replacements_open, table, image, len(image))
        return cls(table, image)

    def apply(self, texts: Strings, keep: Trie | None = None, origins: Buffer | None = None) -> Strings:
        """Replaces in each text, except inside matches of `keep`."""
        output, offsets = Buffer(), np.empty_like(texts.offsets)
        call(lib.eq_replacements_apply, self.c, keep and keep.c, texts, output, offsets, origins)
        return Strings(output.numpy(), offsets)

    def align(self, texts: Strings, keep: Trie | None = None) -> tuple[Strings, NDArray[np.int64]]:
        """Returns `apply(texts, keep)` and an offset for each of its bytes.

        For the first byte of a replacement or of an unchanged character, that is where its source starts in `texts`.
        For any other byte it is -1.
        """
        origins = Buffer()
        return self.apply(texts, keep, origins), origins.numpy(np.int64)

    def stream(self, keep: Trie | None = None) -> ReplacerStream:
        """Returns a replacer for a text that comes in parts."""
        return ReplacerStream(self, keep)


class ReplacerStream:
    """Holds back only the bytes whose replacement depends on what follows."""

    def __init__(self, replacer: Replacer, keep: Trie | None) -> None:
        self._replacer, self._keep = replacer, keep
        self._pending = b""

    def feed(self, data: bytes, *, last: bool = False) -> bytes:
        """Takes the next bytes, and returns the output that later input cannot change."""
        data = self._pending + data
        output, consumed = Buffer(), new("size_t *")
        call(
            lib.eq_replacements_feed,
            self._replacer.c,
            self._keep and self._keep.c,
            data,
            len(data),
            last,
            output,
            consumed,
        )
        self._pending = data[consumed[0] :]
        return output.numpy().tobytes()

    def finish(self) -> bytes:
        """Returns the rest."""
        return self.feed(b"", last=True)
