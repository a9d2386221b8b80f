"""Normaliser steps that other people's files have: SentencePiece's compiled rules, replacements and stripping."""

from __future__ import annotations

import base64
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.core.native import Buffer, Strings, call, lib, new, pointer
from equitok.text.patterns import compiled, find_all, literal
from equitok.text.splitter import kernels
from equitok.text.strings import pack, utf8
from equitok.text.trie import Trie

Json = dict[str, Any]

Edits = tuple[NDArray[np.int64], Strings]
"""Rows of (start, end, index of the replacement), and the replacements."""

Changes = NDArray[np.int64]
"""Rows of (start, end, size of the replacement)."""


class ForeignStep(ABC):
    """A step that finds its edits in whole texts, which C then applies."""

    @abstractmethod
    def edits(self, texts: Strings) -> Edits:
        """Returns what the step changes in the texts."""

    def apply(self, texts: Strings) -> Strings:
        """Returns the texts after the step."""
        return _edited(texts, *self.edits(texts))

    def trace(self, text: Strings) -> tuple[Strings, Changes]:
        """Returns one text after the step, and what that changed."""
        rows, replacements = self.edits(text)
        sizes = np.diff(replacements.offsets)[rows[:, 2]]
        return _edited(text, rows, replacements), np.column_stack([rows[:, :2], sizes])


def _edited(texts: Strings, rows: NDArray[np.int64], replacements: Strings) -> Strings:
    if not len(rows):
        return texts
    output, offsets = Buffer(), np.empty_like(texts.offsets)
    call(lib.eq_edits_apply, texts, rows, len(rows), replacements, output, offsets)
    return Strings(output.numpy(), offsets)


@dataclass(frozen=True)
class Charsmap(ForeignStep):
    """SentencePiece's rules, which that library and `tokenizers` apply a little differently."""

    encoded: str
    protected: list[str] | None = None
    """None to apply the rules as `tokenizers` does. Otherwise they are applied as SentencePiece does, which leaves
    these user-defined pieces as they are."""

    @property
    def json(self) -> list[Json]:
        """The step as tokenizer.json holds it."""
        return [{"type": "Precompiled", "precompiled_charsmap": self.encoded}]

    @cached_property
    def _parts(self) -> tuple[Any, Any, Strings, NDArray[np.int64]]:
        """The C struct, the array that it points to, the replacements, and each replacement's offset in the file."""
        data = base64.b64decode(self.encoded)
        size = int.from_bytes(data[:4], "little")
        if (
            size % 4
            or 4 + size >= len(data)
            or data[-1]
            or data[4 + size :].decode(errors="replace").encode() != data[4 + size :]
        ):
            raise EquitokError("Its precompiled normalisation rules are damaged.")
        units = pointer(np.frombuffer(data, np.uint32, size // 4, 4).copy(), "uint32_t")
        rules = new("eq_charsmap *", [units, size // 4, self.protected is not None])
        lib.eq_charsmap_prepare(rules)
        replacements = pack(data[4 + size : -1].split(b"\0"))
        return rules, units, replacements, replacements.offsets[:-1] + np.arange(len(replacements.offsets) - 1)

    @cached_property
    def _protected(self) -> Trie | None:
        return Trie(self.protected) if self.protected else None

    def edits(self, texts: Strings) -> Edits:
        """Returns what the step changes in the texts."""
        rules, _, replacements, starts = self._parts
        if self._protected and len(kept := self._protected.find(texts)):
            texts = Strings(texts.data, np.union1d(texts.offsets, kept[:, :2]))
        found = Buffer()
        call(lib.eq_charsmap_find, rules, kernels.simd(), texts, found)
        rows = found.numpy(np.int64).reshape(-1, 3)
        rows[:, 2] = np.searchsorted(starts, rows[:, 2], "right") - 1
        if self._protected:
            rows = rows[np.searchsorted(kept[:, :2].ravel(), rows[:, 0], "right") % 2 == 0]
        return rows, replacements


@dataclass(frozen=True)
class Substitution(ForeignStep):
    """Puts the same text in place of each match of a pattern that is never empty."""

    json: list[Json]
    pattern: str
    content: str

    def edits(self, texts: Strings) -> Edits:
        """Returns what the step changes in the texts."""
        rows = find_all(self.pattern, texts)
        rows[:, 2] = 0
        return rows[rows[:, 0] < rows[:, 1]], pack([utf8(self.content)])


def foreign_step(step: Json) -> Charsmap | Substitution:
    """Returns what runs this step of a tokenizer.json. Raises EquitokError if nothing here does."""
    match step:
        case {"type": "Precompiled", "precompiled_charsmap": str(encoded)} if encoded:
            return Charsmap(encoded, step.get("protected"))
        case {"type": "Replace", "pattern": {"String": str(text)}, "content": str(content)} if text:
            return Substitution([step], literal(text), content)
        case {"type": "Replace", "pattern": {"Regex": str(pattern)}, "content": str(content)}:
            # An empty match inserts text, which Substitution does not do. So pass over any pattern that could have one.
            if not (
                compiled(pattern).search("") or any(part in pattern for part in ("(?=", "(?!", "(?<", "\\b", "\\K"))
            ):
                return Substitution([step], pattern, content)
        case {"type": "Strip", "strip_left": bool(left), "strip_right": bool(right)} if left or right:
            return Substitution([step], "|".join([r"\A\s+"] * left + [r"(?<!\s)\s+\z"] * right), "")
    raise EquitokError(f"It has the normaliser {step.get('type')}.")
