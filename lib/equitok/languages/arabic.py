"""Arabic: the normaliser's switches, and a segmenter that cuts affixes off every word but a name."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.core.native import Strings, lib, pointer
from equitok.languages.arabic_names import NAMES
from equitok.languages.language import Language, Normalizing, Options, Segmenting
from equitok.storage.streams import read_lines
from equitok.text.normalizer import Normalizer
from equitok.text.strings import pack, single, utf8

if TYPE_CHECKING:
    import pyarrow as pa

SWITCHES = (
    *("nfkc", "remove_urls", "remove_emails", "remove_diacritics", "remove_tatweel"),
    *("unify_alef", "unify_yeh", "unify_teh_marbuta", "remove_repeats"),
)
PREFIXES = ("و", "ف", "ب", "ك", "ل", "ال", "س", "وال", "بال", "كال", "لل", "فال")
SUFFIXES = ("ني", "نا", "ك", "كم", "ه", "ها", "هم", "هن", "ي", "ون", "ين", "ان", "ت", "وا", "ة")

_AFFIXES = [pack(sorted(map(utf8, affixes), key=len, reverse=True)) for affixes in (PREFIXES, SUFFIXES)]


def normalizer(**switches: bool) -> Normalizer:
    """Returns the normaliser with each switch on unless it is False. Raises EquitokError for an unknown one."""
    for name in switches.keys() - SWITCHES:
        raise EquitokError(f"Unknown switch {name!r}. There are {', '.join(SWITCHES)}.")
    return Normalizer((*(name for name in SWITCHES if switches.get(name, True)), "collapse_whitespace", "trim"))


def normalize(text: str, **switches: bool) -> str:
    """Returns the text as `normalizer(**switches)` leaves it.

    >>> normalize("إلى  المدرسةِ")
    'الي المدرسه'
    """
    return normalizer(**switches).normalize_text(text)


def protected_names(file: str | PathLike[str] | None = None) -> tuple[str, ...]:
    """Returns the built-in names, and those of `file`, which has one per line."""
    if file is None:
        return NAMES
    return (*NAMES, *(" ".join(line.split()) for line in read_lines(file) if line.strip()))


@dataclass(frozen=True)
class Segmenter:
    """Cuts the longest prefix and the longest suffix off each word that is not one of `names`."""

    names: tuple[str, ...] = NAMES
    min_stem_length: int = 2
    spelling: Normalizer | None = None
    """The run's normaliser. A name is recognised as written, after the default normaliser, and after this one."""

    def __post_init__(self) -> None:
        if self.min_stem_length < 1:
            raise EquitokError(f"min_stem_length must be at least 1, not {self.min_stem_length}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Segmenter, (self.names, self.min_stem_length, self.spelling)

    def __call__(self, words: pa.Array) -> NDArray[np.uint8]:
        """Returns a 1 for each byte of the words that has a boundary before it, and a 0 for every other byte."""
        return self._cuts(Strings.of(words))

    def split(self, text: str) -> list[str]:
        """Returns the text cut at its boundaries."""
        data = utf8(text)
        bounds = [0, *np.flatnonzero(self._cuts(single(data))).tolist(), len(data)]
        return [data[start:end].decode() for start, end in pairwise(bounds) if start < end]

    @cached_property
    def _sorted_names(self) -> Strings:
        spellings = {normalizer(), self.spelling or normalizer()}
        forms = {*self.names, *(spelling.normalize_text(name) for spelling in spellings for name in self.names)}
        return pack(sorted(map(utf8, forms)))

    def _cuts(self, texts: Strings) -> NDArray[np.uint8]:
        cuts = np.zeros(texts.offsets[-1] - texts.offsets[0], np.uint8)
        prefixes, suffixes = _AFFIXES
        lib.eq_affix_cuts(texts.c, prefixes.c, suffixes.c, self._sorted_names.c, self.min_stem_length, pointer(cuts))
        return cuts


_segmenter = lru_cache(maxsize=8)(Segmenter)


def segment(word: str, *, min_stem_length: int = 2, names: str | PathLike[str] | None = None) -> list[str]:
    """Returns the word's prefix, stem and suffix, as far as it has them.

    An affix must leave `min_stem_length` letters. `names` is a file of more names to leave whole, one per line.
    Raises EquitokError if that file cannot be read.
    """
    return _segmenter(protected_names(names), min_stem_length).split(word)


def segment_text(text: str, *, min_stem_length: int = 2, names: str | PathLike[str] | None = None) -> str:
    """Returns the text with `_` at each boundary. It takes and raises what `segment` does."""
    return "_".join(segment(text, min_stem_length=min_stem_length, names=names))


def _configured_normalizer(options: Options) -> Normalizer:
    return normalizer(**{name: options[name] for name in SWITCHES})


def _configured_segmenter(options: Options) -> Segmenter:
    spelling = _configured_normalizer(options) if options["normalizer"] == "arabic" else None
    return Segmenter(protected_names(options["names"]), options["min_stem_length"], spelling)


LANGUAGE = Language(
    normalizers={"arabic": Normalizing(_configured_normalizer, SWITCHES)},
    segmenters={
        "affixes": Segmenting(
            _configured_segmenter, ("min_stem_length", "names"), lambda options: protected_names(options["names"])
        )
    },
)
