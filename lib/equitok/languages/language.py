"""The types with which a language's module offers normalisers, rewriters and segmenters to recipes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from equitok.text.normalizer import Normalizer
from equitok.text.rewriter import RewriteTable

if TYPE_CHECKING:
    import pyarrow as pa

Options = Mapping[str, Any]
"""A run's settings, by name."""


@dataclass(frozen=True)
class Normalizing:
    """A choice for the setting `normalizer`."""

    make: Callable[[Options], Normalizer | None]
    switches: tuple[str, ...] = ()
    """The settings that `make` reads. They are refused under a normaliser that does not read them."""


@dataclass(frozen=True)
class Rewriting:
    """A choice for the setting `rewriter`."""

    table: Callable[[], RewriteTable]
    alphabet: Callable[[], list[str]] = list
    """Returns the characters of rewritten text that always get a token."""
    atoms: Callable[[Options, Mapping[str, int]], list[str]] | None = None
    """Takes the settings and the rewritten corpus's character counts, and returns more characters to get a token."""
    morphemes: frozenset[str] = frozenset()
    """The known morphemes to use when the user gives no truth set."""


@dataclass(frozen=True)
class Segmenting:
    """A choice for the settings `boundary_source` and `boundaries`."""

    make: Callable[[Options], Callable[[pa.Array], NDArray[np.uint8]]]
    """Returns a picklable function. It takes words, and marks with 1 each byte that follows a morpheme boundary."""
    settings: tuple[str, ...] = ()
    """The settings that `make` reads."""
    whole: Callable[[Options], tuple[str, ...]] = lambda _: ()
    """Returns the names that are never cut. Under phrases, each gets a token."""


@dataclass(frozen=True)
class Language:
    """The type of a language module's `LANGUAGE`. Each key becomes a value that the matching setting accepts."""

    normalizers: Mapping[str, Normalizing] = field(default_factory=dict)
    rewriters: Mapping[str, Rewriting] = field(default_factory=dict)
    segmenters: Mapping[str, Segmenting] = field(default_factory=dict)
