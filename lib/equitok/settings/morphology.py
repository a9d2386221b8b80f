"""Settings for finding morphemes."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from equitok.languages import SEGMENTERS
from equitok.settings.group import Group
from equitok.storage.fields import LocationField

if TYPE_CHECKING:
    BoundarySource = str
else:
    BoundarySource = Literal["auto", "morfessor", *SEGMENTERS, "truth", "off"]


class MorphologySettings(Group):
    morphemes: Literal["off", "pua", "guide"] = "off"
    """`pua` rewrites morphemes as private-use codes; `guide` steers merges away from their boundaries."""
    boundary_source: BoundarySource = "auto"
    """Where morpheme boundaries come from. `auto` is `truth` if there is a truth set, else `morfessor`."""
    boundaries: dict[str, BoundarySource] = Field(default_factory=dict)
    """Per language, a source of boundaries other than `boundary_source`."""
    truth: LocationField | None = None
    """A file of known morphemes, one per line."""
    codes: int = Field(6399, ge=1, le=6399)
    """How many morphemes get a private-use code."""
    morfessor_backend: Literal["native", "package"] = "native"
    """Train Morfessor in C, or with the `morfessor` package, which is far slower."""
    morfessor_languages: Literal["all", "suited"] = "all"
    """With `suited`, `auto` finds no boundaries in a language that has no spaces, or one after every syllable."""
    morfessor_search: Literal["full", "quick"] = "full"
    """`quick` re-splits a part that words share once in an epoch, and stops sooner. It takes half the time."""
    morfessor_words: PositiveInt = 100_000
    """How many of each language's most frequent words Morfessor learns from. It segments all of them."""
    dampening: Literal["none", "log", "ones"] = "ones"
    """What a word weighs in Morfessor: its count, the logarithm of that, or 1. Heavy words stay whole."""
    corpus_weight: PositiveFloat = 1.0
    """How much Morfessor weighs the words against the lexicon. More gives longer morphs."""
    morph_types: PositiveInt | None = None
    """Adjust `corpus_weight` until each language has this many morphs, to within 1%."""
