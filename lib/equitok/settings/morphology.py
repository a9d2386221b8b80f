"""Settings for finding morphemes."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from equitok.languages import SEGMENTERS
from equitok.settings.group import Group
from equitok.storage.fields import LocationField

if TYPE_CHECKING:
    BoundarySource = str
else:
    BoundarySource = Literal["auto", "morfessor", *SEGMENTERS, "truth", "off"]

LEXICON_WORDS = 2_000_000
"""A language's lexicon file is made from this many of its most frequent words."""


class MorphologySettings(Group):
    morphemes: Literal["off", "pua", "guide"] = "off"
    """`pua` rewrites morphemes as private-use codes; `guide` steers merges away from their boundaries."""
    boundary_source: BoundarySource = "auto"
    """Where morpheme boundaries come from. `auto` is `truth` if there is a truth set, else `morfessor` for the
    languages that it suits."""
    boundaries: dict[str, BoundarySource] = Field(default_factory=dict)
    """Per language, a source of boundaries other than `boundary_source`."""
    truth: LocationField | None = None
    """A file of known morphemes, one per line."""
    codes: int = Field(6399, ge=1, le=6399)
    """How many morphemes get a private-use code."""
    morfessor_words: int = Field(100_000, gt=0, le=LEXICON_WORDS)
    """How many of each language's most frequent words Morfessor learns from. It segments all of them."""
    dampening: Literal["none", "log", "ones"] = "ones"
    """What a word weighs in Morfessor: its count, the logarithm of that, or 1. Heavy words stay whole."""
    corpus_weight: float = Field(1.0, ge=1e-6, le=1e6)
    """How much Morfessor weighs the words against the lexicon. More gives longer morphs."""
    morph_types: int | None = Field(None, gt=0, le=LEXICON_WORDS)
    """Adjust `corpus_weight` until each language has this many morphs, to within 1%."""
