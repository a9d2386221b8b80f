"""Where each language's morpheme boundaries come from: Morfessor, affix rules or a truth set."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from equitok import reading
from equitok.core.errors import EquitokError
from equitok.languages import SEGMENTERS
from equitok.morphology import Model
from equitok.morphology.cuts import Cuts, Cutter, no_cuts
from equitok.pipeline.stage import Context
from equitok.pipeline.start import base_scheme
from equitok.runtime import ByteRewriter, TruthSet
from equitok.settings import Settings
from equitok.text.rewriter import RewriteTable


def model_file(lang: str) -> str:
    """Returns where a run keeps a language's Morfessor model."""
    return f"morfessor/morfessor_{lang}.json"


def may_skip(settings: Settings, lang: str) -> bool:
    """Whether Morfessor may leave out a language that it does not suit. It may not if the user chose it by name."""
    return settings.boundaries.get(lang, settings.boundary_source) == "auto"


def _source_in(context: Context, lang: str) -> str:
    skipped = context.facts.get("morphology", {}).get("skipped", ())
    return "off" if lang in skipped else context.settings.boundary_source_of(lang)


def languages_using(context: Context, kind: str) -> list[str]:
    """Returns the run's languages whose boundaries come from this source."""
    return [lang for lang in context.languages if _source_in(context, lang) == kind]


def guided_languages(context: Context) -> list[str]:
    """Returns the languages whose boundaries guide training."""
    guides = context.settings.morphemes == "guide"
    return [lang for lang in context.languages if guides and _source_in(context, lang) != "off"]


def source_settings(settings: Settings) -> dict[str, Any]:
    """Returns what each language's source depends on, for a stage's key."""
    return settings.pick("boundary_source", "boundaries") | {"has_truth_set": settings.has_truth_set}


def boundary_settings(settings: Settings) -> dict[str, Any]:
    """Returns what the boundaries depend on besides the morphology stage, for a stage's key."""
    values = source_settings(settings)
    if settings.may_use("truth"):
        values |= settings.pick("truth", "rewriter")
    for name in settings.segmenters:
        values |= settings.pick(*SEGMENTERS[name].settings)
    return values


def read_truth(path: str | os.PathLike[str]) -> list[str]:
    """Reads a file with one morpheme per line. Blank lines and the space around a morpheme are ignored."""
    morphemes = sorted({line.strip() for line in reading.read_lines(path)} - {""})
    if not morphemes:
        raise EquitokError(f"The truth file {path} is empty. List one morpheme per line.")
    return morphemes


def truth_set(settings: Settings) -> list[str]:
    """Returns the user's morphemes or else the rewriter's own, spelt as the normaliser leaves them."""
    if settings.truth is not None:
        morphemes = read_truth(settings.truth)
    elif settings.built_in_truth:
        morphemes = sorted(settings.built_in_truth)
    else:
        raise EquitokError("Boundaries are to come from a truth set, but there is none. Give --truth FILE.")
    if normalizer := base_scheme(settings).normalizer:
        morphemes = sorted({normalizer.normalize_text(morpheme) for morpheme in morphemes} - {""})
    return morphemes


def language_cutter(context: Context, lang: str) -> Cutter:
    """Returns the function that finds boundaries in one language's text, which is normalised but not rewritten."""
    match _source_in(context, lang):
        case "morfessor":
            return Model.load(context.run / model_file(lang)).cuts
        case "truth":
            return TruthSet(truth_set(context.settings)).cuts
        case name if name in SEGMENTERS:
            return SEGMENTERS[name].make(dict(context.settings))
    return no_cuts


@dataclass(frozen=True)
class Boundaries:
    """Finds boundaries in rewritten text. One that falls inside a rewritten unit, such as a syllable, is dropped."""

    cutters: Mapping[str, Cutter]
    rewrite: RewriteTable | None

    def __call__(self, lang: str, words: pa.Array) -> Cuts:
        if self.rewrite is None:
            return self.cutters[lang](words)
        restored, origins = ByteRewriter(self.rewrite).restore_aligned(words)
        # `origins` gives each restored byte's place in the rewritten text, or -1 if it is inside a rewritten unit.
        positions = origins[np.flatnonzero(self.cutters[lang](restored))]
        cuts = no_cuts(words)
        cuts[positions[positions >= 0]] = 1
        return cuts


def cutter(context: Context) -> Boundaries | None:
    """Returns the function that finds the boundaries which guide training, or None. It can be pickled."""
    if not guided_languages(context):
        return None
    cutters = {lang: language_cutter(context, lang) for lang in context.languages}
    return Boundaries(cutters, base_scheme(context.settings).rewrite)
