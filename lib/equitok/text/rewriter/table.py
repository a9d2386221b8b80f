"""A rewriter's rules, and the two replacement tables that they imply."""

from __future__ import annotations

import unicodedata
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from equitok.core.errors import EquitokError
from equitok.storage.jsonfile import read_object
from equitok.text.rewriter.replacer import Replacer

ESCAPE = "\uf8ff"
"""The rewriter puts this before any of its symbols, and before any U+F8FF, that was already in the text."""

_DAMAGE = "\ufffd"


@dataclass(frozen=True)
class RewriteTable:
    """A rewriter's rules: from each spelling to the symbols that stand for it."""

    rules: Mapping[str, str]
    """What each spelling becomes: one code, or a consonant and a vowel symbol."""
    orphans: Mapping[str, str] = field(default_factory=dict)
    """How a symbol decodes when it stands alone, as a vowel does without its consonant. The default is U+FFFD."""
    fits_in_file: bool = field(default=False, compare=False)
    """Whether tokenizer.json can hold these rules as its own steps. See formats/json_rewriter.py."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", dict(self.rules))
        object.__setattr__(self, "orphans", dict(self.orphans))
        for source, target in self.rules.items():
            if not (source and target and isinstance(target, str)) or ESCAPE in target:
                raise EquitokError(
                    f"The rule {source!r}: {target!r} cannot be used. A rule maps a spelling to a private-use "
                    "character other than U+F8FF, which is the escape."
                )
        inner = set(self.symbols) - {target[0] for target in self.rules.values()}
        for source, target in self.rules.items():
            if not inner.issuperset(target[1:]):
                raise EquitokError(
                    f"The rule {source!r}: {target!r} could not be undone. After its first character, a rule's right "
                    "side may hold only private-use characters with which no right side starts."
                )

    def __hash__(self) -> int:
        return hash(frozenset(self.rules.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rules, self.orphans, self.fits_in_file)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> RewriteTable:
        """Reads a morf_map.json: a flat object from morpheme to code."""
        rules = read_object(Path(path))
        try:
            table = cls(rules)
        except EquitokError as error:
            raise EquitokError(f"{path}: {error}") from None
        if not table.lossless:
            warnings.warn(f"In {path}, some spellings share a code. Each code decodes as its first.", stacklevel=2)
        return table

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        """The private-use characters that the rules write, in order. The escape character is not among them."""
        found = set(self.orphans)
        for target in self.rules.values():
            found.update([letter for letter in target if unicodedata.category(letter) == "Co"] or target[:1])
        return tuple(sorted(found))

    @property
    def lossless(self) -> bool:
        """Whether restoring always gives back the text. It does not if two spellings share a code."""
        return len(set(self.rules.values())) == len(self.rules)

    @cached_property
    def forward(self) -> Replacer:
        """The replacer that rewrites text."""
        escapes = {symbol: ESCAPE + symbol for symbol in (*self.symbols, ESCAPE)}
        return Replacer.build({**escapes, **self.rules})

    @cached_property
    def backward(self) -> Replacer:
        """The replacer that restores rewritten text."""
        symbols = (*self.symbols, ESCAPE)
        alone = {symbol: self.orphans.get(symbol, _DAMAGE) for symbol in symbols}
        escaped = {ESCAPE + symbol: symbol for symbol in symbols}
        spellings = {target: source for source, target in reversed(list(self.rules.items()))}
        return Replacer.build(alone | escaped | spellings)

    def check_kept(self, token: str) -> None:
        """Raises EquitokError if restoring could change this special token, which rewriting leaves as it is."""
        heads = {target[0] for target in self.rules.values()}
        if token[-1] in heads or not {*self.symbols, ESCAPE}.isdisjoint(token):
            raise EquitokError(f"The special token {token!r} uses a character that the rewriter writes. Respell it.")
