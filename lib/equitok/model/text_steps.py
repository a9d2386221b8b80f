"""`Scheme`: the steps that turn raw text into the words that the model encodes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from equitok.core.native import Strings
from equitok.text.normalizer import Normalizer
from equitok.text.rewriter import RewriteTable
from equitok.text.spacing import Spacing
from equitok.text.splitter import SplitRule
from equitok.text.strings import to_arrow

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Scheme:
    """The normaliser, the rewriter, the handling of spaces and the split rule, which run in that order.

    Training and encoding share these steps.
    """

    split: SplitRule
    normalizer: Normalizer | None = None
    rewrite: RewriteTable | None = None
    spacing: Spacing = field(default_factory=Spacing)

    @property
    def changes_text(self) -> bool:
        """Whether `prepare` has anything to do."""
        return bool(self.normalizer or self.rewrite is not None or self.spacing)

    def prepare(self, texts: pa.Array) -> pa.Array:
        """Takes an Arrow array of texts, and returns them as the split rule sees them. Added tokens are not looked for.

        To count the words that a model sees: `WordCounter(scheme.split.words()).add(scheme.prepare(texts))`.
        """
        if self.normalizer:
            texts = self.normalizer.normalize(texts)
        if self.rewrite is not None:
            texts = to_arrow(self.rewrite.forward.apply(Strings.of(texts)))
        return to_arrow(self.spacing.apply(Strings.of(texts))) if self.spacing else texts
