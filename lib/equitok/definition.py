"""Everything that decides a tokenizer's ids. Each file format is a way of writing a `Definition` down."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from equitok.normalizer import Normalizer
    from equitok.rewriter import RewriteTable
    from equitok.splitter import SplitRule
    from equitok.vocabulary import Vocabulary


@dataclass(frozen=True)
class Scheme:
    """What happens to text before tokens are matched, in this order. Training and encoding share it."""

    split: SplitRule
    normalizer: Normalizer | None = None
    rewrite: RewriteTable | None = None


@dataclass(frozen=True)
class Definition:
    scheme: Scheme
    vocabulary: Vocabulary
    matching: Literal["merges", "longest"] = "merges"
    specials: dict[str, int] = field(default_factory=dict)
    """Special tokens and their ids. Each id is an empty place in `vocabulary.tokens`."""
    roles: dict[str, str] = field(default_factory=dict)
    """Which special token is `bos`, `eos`, `pad` and `unk`."""
    chat_template: str | None = None
