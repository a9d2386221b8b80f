"""Settings for the normaliser, the rewriter, the split rule and the alphabet."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field, field_validator

from equitok.core.errors import EquitokError
from equitok.languages import NORMALIZERS, REWRITERS
from equitok.settings.group import Group
from equitok.text.patterns import check_portable
from equitok.text.splitter import SplitRule
from equitok.text.splitter.rule import ranges_of

if TYPE_CHECKING:
    NormalizerName = str
    RewriterName = str
else:
    NormalizerName, RewriterName = Literal["off", *NORMALIZERS], Literal["off", *REWRITERS]


class TextSettings(Group):
    normalizer: NormalizerName = "off"
    """A change made to all text before it is tokenized, which decoding does not undo.
    `nfc` only composes characters, `armenian` is NFKC, and `amharic` keeps only Ethiopic text."""
    nfkc: bool = True
    """Whether the `arabic` and `armenian` normalisers apply NFKC."""
    rewriter: RewriterName = "off"
    """A reversible rewriting into Luganda syllables, or into Ethiopic consonants and vowels."""
    digits: Literal["single", "left3", "right3", "runs"] = "single"
    """How a number is split: `1|2|3|4`, `123|4`, `1|234`, or not at all. `runs` keeps the space before it too."""
    split_pattern: str | None = Field(default=None, min_length=1)
    """A regular expression whose matches, and the text between them, are the words. It replaces the split rule."""
    extra_letters: str = ""
    """Punctuation marks or symbols that belong inside words. They may form up to five ranges, and not be ASCII."""
    character_coverage: float = Field(0, ge=0, le=1)
    """The commonest characters, which together make up this part of the text, each get a token before any merge."""

    @field_validator("extra_letters")
    @classmethod
    def _check_letters(cls, letters: str) -> str:
        try:
            SplitRule(extra_letters=ranges_of(letters)).with_private_use()
        except EquitokError:
            raise ValueError(
                f"extra_letters cannot be {letters!r}. Give up to five ranges of punctuation marks or symbols, from "
                "U+0080 to U+FFFF."
            ) from None
        return letters

    @field_validator("split_pattern")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        if pattern is not None:
            try:
                SplitRule.from_pattern(pattern)
                check_portable(pattern)
            except EquitokError as error:
                raise ValueError(f"In split_pattern: {error}") from None
        return pattern

    @property
    def word_rule(self) -> SplitRule:
        """The split rule that these settings describe, before a trainer or a rewriter widens it."""
        if self.split_pattern is not None:
            return SplitRule.from_pattern(self.split_pattern)
        return SplitRule("ours", ranges_of(self.extra_letters), digit_groups=self.digits)
