"""All settings as one flat, validated object, and the combinations that are refused."""

from collections.abc import Iterator
from typing import Self

from pydantic import model_validator

from equitok.languages.arabic import SWITCHES
from equitok.settings.arabic import ArabicSettings
from equitok.settings.corpus import CorpusSettings
from equitok.settings.evaluation import EvaluationSettings
from equitok.settings.merges import MergeSettings
from equitok.settings.morphology import MorphologySettings
from equitok.settings.reading import ReadingSettings
from equitok.settings.specials import SpecialSettings
from equitok.settings.text import TextSettings


class Settings(
    EvaluationSettings,
    SpecialSettings,
    MergeSettings,
    MorphologySettings,
    ArabicSettings,
    TextSettings,
    CorpusSettings,
    ReadingSettings,
):
    """What a run is told, after its recipe and flags are put together."""

    @property
    def uses_affixes(self) -> bool:
        return "affixes" in (self.boundary_source, *self.boundaries.values())

    @model_validator(mode="after")
    def _refuse_conflicts(self) -> Self:
        for conflict in self._conflicts():
            raise ValueError(conflict)
        return self

    def _changed(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) != type(self).model_fields[name].default]

    def _conflicts(self) -> Iterator[str]:
        if self.morphemes == "pua" and self.rewriter != "off":
            yield f"morphemes=pua and rewriter={self.rewriter} both need the one rewriter. Use --morphemes guide."
        if self.algorithm == "repair":
            for name in self._changed("phrases", "digit_runs", "extra_letters", "phrase_file"):
                yield f"{name} has no meaning with algorithm=repair, whose rules cross words anyway. Leave it out."
            if self.specials_first:
                yield "specials_first cannot go with algorithm=repair: longest match would find them in plain text."
        if self.phrase_file is not None and not self.phrases:
            yield "phrase_file needs tokens to spend on its phrases. Give --phrases N."
        for name in self._changed(*SWITCHES):
            if self.normalizer != "arabic" and (name, self.normalizer) != ("nfkc", "armenian"):
                yield f"{name} is a switch of normalizer=arabic, but normalizer is {self.normalizer}. Leave it out."
        if not self.uses_affixes:
            for name in self._changed("names", "min_stem_length"):
                yield f"{name} is for affix rules, which no language uses. Add --set boundaries.ar=affixes."
        if self.base is not None:
            fixed = self._changed("normalizer", "rewriter", "digit_runs", "extra_letters", "phrases", "algorithm")
            for name in fixed + ["morphemes=pua"] * (self.morphemes == "pua"):
                yield f"{name} would change how the base tokenizer reads text, and so its ids. Leave it out."
