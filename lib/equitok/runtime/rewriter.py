"""`ByteRewriter`: the step between raw text and a tokenizer.json that was trained on rewritten text."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.core.native import Strings
from equitok.formats.filenames import CONFIG, MORF_MAP
from equitok.formats.folder import read_trie
from equitok.formats.json_files import is_ours
from equitok.formats.triefile import TrieFile
from equitok.storage.copies import local_tokenizer, naming_originals
from equitok.storage.jsonfile import read_object
from equitok.text.added_tokens import Markers, Pieces
from equitok.text.rewriter.replacer import Replacer
from equitok.text.rewriter.table import RewriteTable
from equitok.text.strings import single, to_arrow, utf8

if TYPE_CHECKING:
    import pyarrow as pa

    from equitok.model.definition import Definition
    from equitok.text.normalizer import Normalizer


class ByteRewriter:
    """Rewrites text with a table, leaving special tokens as they are.

    `source` is a table, a morf_map.json, or a run or tokenizer folder, by path or URI. A map in a run or such a folder
    takes that tokenizer's special tokens and normaliser; for any other, pass `special_tokens`.
    """

    def __init__(
        self,
        source: str | PathLike[str] | RewriteTable,
        special_tokens: Iterable[str] = (),
        *,
        normalizer: Normalizer | None = None,
    ) -> None:
        tokens = list(special_tokens)
        if isinstance(source, RewriteTable):
            self.table = source
        else:
            self.table, owner = _load(local_tokenizer(source))
            if owner:
                tokens, normalizer = [*owner.added, *tokens], normalizer or owner.scheme.normalizer
        for token in tokens:
            self.table.check_kept(token)
        self._markers = Markers.of(dict.fromkeys(tokens, 0)) if tokens else None
        self._keep = self._markers.trie if self._markers else None
        self.normalizer = normalizer

    def rewrite_text(self, text: str) -> str:
        """Returns the text as tokenizer.json must be given it."""
        return str(self._rewrite(single(utf8(text))).data.data, "utf-8")

    def restore_text(self, text: str) -> str:
        """Returns the text that `rewrite_text` made this from."""
        return str(self.table.backward.apply(single(utf8(text))).data.data, "utf-8")

    def rewrite(self, array: pa.Array) -> pa.Array:
        """Rewrites an Arrow array, and returns large_string for strings or large_binary for binary."""
        return _like(array, self._rewrite(Strings.of(array)))

    def restore(self, array: pa.Array) -> pa.Array:
        """Undoes `rewrite`."""
        return _like(array, self.table.backward.apply(Strings.of(array)))

    def restore_aligned(self, array: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
        """Returns `restore(array)`, and the offsets into `array` that `Replacer.align` describes."""
        restored, origins = self.table.backward.align(Strings.of(array))
        return _like(array, restored), origins

    def _rewrite(self, texts: Strings) -> Strings:
        if self.normalizer:
            texts = Pieces.of(texts).cut(self._markers).normalize(self.normalizer).joined()
        return self.table.forward.apply(texts, self._keep)


class _NoRules(RewriteTable):
    """Leaves all text as it is, even the escape character."""

    @cached_property
    def forward(self) -> Replacer:
        return Replacer.build({})

    @cached_property
    def backward(self) -> Replacer:
        return self.forward


def table_outside_file(trie: TrieFile) -> RewriteTable | None:
    """Returns the rules that text needs before tokenizer.json: none of them if that file holds them itself."""
    outline = replace(trie.outline, scheme=replace(trie.outline.scheme, rewrite=trie.rewrite))
    return trie.rewrite if trie.rewrite is None or outline.needs_rewriter else _NoRules({})


def _like(array: pa.Array, strings: Strings) -> pa.Array:
    return to_arrow(strings, binary="binary" in str(array.type))


@naming_originals()
def _load(path: Path) -> tuple[RewriteTable, Definition | None]:
    """Returns the table at a path, and the outline of the tokenizer that it belongs to, if it belongs to one."""
    folder: Path | None = path
    if not path.is_dir():
        rules, home = read_object(path), path.absolute().parent
        nearby = [home, home.parent / "tokenizer"]
        ours = [folder for folder in nearby if is_ours(folder / CONFIG) and (folder / MORF_MAP).exists()]
        folder = next((folder for folder in ours if read_object(folder / MORF_MAP) == rules), None)
    if folder is None:
        return RewriteTable.load(path), None
    trie = read_trie(folder)
    if (table := table_outside_file(trie)) is None:
        raise EquitokError(f"The tokenizer at {folder} has no rewriter: give it raw text.")
    return table, trie.outline
