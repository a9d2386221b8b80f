"""All settings as one flat, validated object, and what follows from several of them together."""

from collections.abc import Collection

from pydantic import PrivateAttr

from equitok.languages import REWRITERS, SEGMENTERS
from equitok.settings.arabic import ArabicSettings
from equitok.settings.corpus import CorpusSettings
from equitok.settings.evaluation import EvaluationSettings
from equitok.settings.merges import MergeSettings
from equitok.settings.morphology import MorphologySettings
from equitok.settings.reading import ReadingSettings
from equitok.settings.specials import SpecialSettings
from equitok.settings.text import TextSettings
from equitok.settings.unigram import UnigramSettings

_NEUTRAL: tuple[object, ...] = (None, 0, "", (), {}, "off", "auto", "text", "utf-8")
"""The defaults that ask for nothing. A plain file's text is its `text`, and a table's strings are UTF-8 anyway."""


class Settings(
    EvaluationSettings,
    SpecialSettings,
    UnigramSettings,
    MergeSettings,
    MorphologySettings,
    ArabicSettings,
    TextSettings,
    CorpusSettings,
    ReadingSettings,
):
    """The settings of one run. `recipes.load` makes them from a recipe and the user's overrides."""

    _given: frozenset[str] = PrivateAttr(frozenset())
    """The names of the settings that the user gave. The others are the recipe's, or defaults."""
    _recipe_phrases: tuple[int, int] | None = PrivateAttr(None)
    """The recipe's `phrases` and its size, if `phrases` follows the size."""

    @property
    def given(self) -> frozenset[str]:
        """The names of the settings that the user gave, as flags, with `--set` or as keywords."""
        return self._given

    def changed(self, *names: str) -> list[str]:
        """Returns those of the settings `names` that are not at their defaults."""
        fields = type(self).model_fields
        return [name for name in names if getattr(self, name) != fields[name].get_default(call_default_factory=True)]

    def stated(self, names: Collection[str], given: Collection[str] | None = None) -> list[str]:
        """Returns those of `names` that were `given`, by default by the user, and that ask for something.

        `dampening=ones` asks for something, although it is the default. `phrases=0` and `engine=auto` ask for nothing.
        """
        names = sorted(set(names).intersection(self.given if given is None else given))
        return [name for name in names if self.changed(name) or getattr(self, name) not in _NEUTRAL]

    @property
    def measures_parity(self) -> bool:
        """Whether each language's cost is measured on some text while tokens are learned."""
        return self.parity in ("chars", "parallel") or (self.parity == "auto" and bool(self.dev))

    @property
    def built_in_truth(self) -> frozenset[str]:
        """The morphemes that come with the rewriter, for a run that is given no `truth` file."""
        return REWRITERS[self.rewriter].morphemes if self.rewriter != "off" else frozenset()

    @property
    def has_truth_set(self) -> bool:
        """Whether the run has known morphemes: the user's, or its rewriter's."""
        return self.truth is not None or bool(self.built_in_truth)

    def boundary_source_of(self, lang: str | None) -> str:
        """Returns where a language's morpheme boundaries come from. None stands for those not in `boundaries`."""
        if self.morphemes == "off":
            return "off"
        chosen = self.boundaries.get(lang or "", "off" if self.is_code(lang) else self.boundary_source)
        if chosen != "auto":
            return chosen
        return "truth" if self.has_truth_set else "morfessor"

    def may_use(self, source: str) -> bool:
        """Whether any language could take its boundaries from `source`. The run's languages need not be known."""
        return any(self.boundary_source_of(lang) == source for lang in (None, *self.boundaries))

    @property
    def segmenters(self) -> list[str]:
        """The rule-based segmenters, such as `affixes`, that some language may take its boundaries from."""
        return list(filter(self.may_use, SEGMENTERS))
