"""SentencePiece's handling of spaces: its space marker, the dummy prefix, and collapsing. It follows normalising."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from equitok.core.native import Buffer, Strings, call, lib, new

MARKER = "\u2581"
"""How SentencePiece spells a space."""

Prefix = Literal["never", "always", "missing", "first"]  # in the order of eq_prefix
Collapse = Literal["never", "spaces", "whitespace"]  # and of eq_collapse


@dataclass(frozen=True)
class Spacing:
    """How a tokenizer handles spaces. The default value changes no text, and is false in a condition."""

    marker: bool = False
    """The files spell a space as U+2581, so that character in a text counts as a space. Tokens hold real spaces."""
    prefix: Prefix = "never"
    """The dummy prefix: a space before each run of text between added tokens. `missing` adds it unless the run starts
    with one, and `first` does that only at the start of the text."""
    collapse: Collapse = "never"
    """Drops `spaces`, or all `whitespace`, at both ends, and makes each inner run one space."""
    in_normalizer: bool = False
    """These steps count as normalising, so they come before the search for added tokens that are `normalized`."""

    def __bool__(self) -> bool:
        return self != Spacing()

    @property
    def c(self) -> Any:
        """The same settings as an `eq_spacing *`."""
        prefix, collapse = get_args(Prefix).index(self.prefix), get_args(Collapse).index(self.collapse)
        return new("eq_spacing *", [self.marker, prefix, collapse])

    def apply(self, texts: Strings, tokens: NDArray[np.int32] | None = None) -> Strings:
        """Applies the spacing to each text, except to added tokens, whose entries in `tokens` are not negative."""
        output, offsets = Buffer(), np.empty_like(texts.offsets)
        call(lib.eq_spacing_apply, self.c, texts, tokens, output, offsets)
        return Strings(output.numpy(), offsets)


class SpacingStream:
    """Applies a `Spacing` to a text that comes in chunks of whole characters.

    `later` says that an added token came before the text.
    """

    def __init__(self, spacing: Spacing, *, later: bool = False) -> None:
        self._spacing, self._state = spacing.c, new("eq_spacing_state *", {"later": later})

    def feed(self, data: bytes) -> bytes:
        """Returns the next chunk with the spacing applied."""
        output = Buffer()
        call(lib.eq_spacing_feed, self._spacing, self._state, data, len(data), output)
        return output.numpy().tobytes()

    def finish(self) -> bytes:
        """Returns no bytes. Only spaces are ever held back, and those are dropped at the end of a text."""
        return b""
