"""Prepares texts for the C encoder as `tokenizers` does: it finds the added tokens, and normalises the rest."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from equitok.core.errors import EquitokError
from equitok.core.native import Strings, lib, pointer
from equitok.model.definition import Definition
from equitok.text.added_tokens import PLAIN, Markers, Pieces
from equitok.text.normalizer import Normalizer
from equitok.text.spacing import MARKER, Spacing, SpacingStream
from equitok.text.splitter import kernels


def check_utf8(data: Any, position: int = 0) -> None:
    """Raises EquitokError unless `data` is valid UTF-8. `position` is where it starts in the whole text."""
    valid = lib.eq_utf8_valid(kernels.simd(), pointer(data), len(data))
    if valid < len(data):
        raise EquitokError(f"The text is not valid UTF-8 at byte {position + valid}. Convert it first.")


def _normalized(definition: Definition, token: str) -> str:
    """Returns an added token as it appears in normalised text."""
    normalizer, spacing = definition.scheme.normalizer, definition.scheme.spacing
    if definition.inherited.sentencepiece is not None:
        return token.replace(MARKER, " ") if spacing.marker else token
    text = normalizer.normalize_text(token) if normalizer else token
    return SpacingStream(spacing).feed(text.encode()).decode() if spacing.in_normalizer else text


@dataclass(frozen=True)
class Steps:
    """The preparing steps, in the order in which they run. The value is false if there is nothing to do."""

    before: Markers | None
    """The added tokens to find in the raw text."""
    normalizer: Normalizer | None
    rejoin: bool
    """Whether the tokens in `before` only had to be kept from the normaliser, and then become ordinary text again."""
    spacing: Spacing | None
    """The handling of spaces, if it must come before the search for `after`. Otherwise it is None, and C does it."""
    after: Markers | None
    """The added tokens to find in the normalised text."""
    core_normalizes: bool = False
    """Whether the C encoder runs the normaliser itself, so that `apply` leaves it out."""

    @classmethod
    def of(cls, definition: Definition, *, rewrites: bool, allow_special: bool) -> Steps:
        """Returns the steps of a tokenizer. `rewrites` says whether it has a rewriter."""
        added, scheme = definition.added, definition.scheme
        ignored = set() if allow_special else set(definition.specials.values())
        options = {added[token]: on for token, on in definition.inherited.options.items() if token in added}

        def markers(tokens: dict[str, int]) -> Markers | None:
            ids = {token: PLAIN if index in ignored else index for token, index in tokens.items()}
            return Markers.of(ids, options) if any(index != PLAIN for index in ids.values()) else None

        if rewrites and scheme.normalizer:
            # As in rewrite_text, added tokens are kept from the normaliser even if special tokens are not allowed.
            return cls(Markers.of(added) if added else None, scheme.normalizer, True, None, markers(added))
        late = set(definition.inherited.normalized)
        after = markers({_normalized(definition, token): index for token, index in added.items() if token in late})
        before = markers({token: index for token, index in added.items() if token not in late})
        spacing = scheme.spacing if after and scheme.spacing.in_normalizer else None
        split_next = not (scheme.spacing or scheme.split.chain or late.intersection(added))
        in_core = bool(split_next and scheme.normalizer and scheme.normalizer.c)
        return cls(before, scheme.normalizer, False, spacing, after, in_core)

    @property
    def _own_normalizer(self) -> Normalizer | None:
        return None if self.core_normalizes else self.normalizer

    def __bool__(self) -> bool:
        return bool(self.before or self._own_normalizer or self.after)

    def skip(self, data: bytes) -> bool:
        """Returns True if a quick test shows that the steps would leave this text as it is."""
        if self._own_normalizer:
            return False
        early, late = self.before, self.after
        if early and early.trie.occurs_in(data):
            return False
        return not (late and late.trie.occurs_in(SpacingStream(self.spacing).feed(data) if self.spacing else data))

    def apply(self, texts: Strings) -> Pieces:
        """Returns the texts normalised, and cut at their added tokens."""
        if self._own_normalizer or self.spacing:
            check_utf8(texts.data[texts.offsets[0] : texts.offsets[-1]])
        pieces = Pieces.of(texts).cut(self.before).normalize(self._own_normalizer)
        return (Pieces.of(pieces.joined()) if self.rejoin else pieces).space(self.spacing).cut(self.after)
