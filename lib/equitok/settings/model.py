"""All settings as one flat, validated object, and the combinations that are refused."""

from collections.abc import Iterator
from typing import Self

from pydantic import model_validator

from equitok.languages import NORMALIZERS, SEGMENTERS
from equitok.settings.arabic import ArabicSettings
from equitok.settings.corpus import CorpusSettings
from equitok.settings.evaluation import EvaluationSettings
from equitok.settings.merges import MergeSettings
from equitok.settings.morphology import MorphologySettings
from equitok.settings.reading import ReadingSettings
from equitok.settings.serving import ServingSettings
from equitok.settings.specials import SpecialSettings
from equitok.settings.text import TextSettings
from equitok.settings.unigram import UnigramSettings

_SPLIT_RULE = ("digits", "digit_runs", "extra_letters", "split_pattern")


class Settings(
    EvaluationSettings,
    ServingSettings,
    SpecialSettings,
    UnigramSettings,
    MergeSettings,
    MorphologySettings,
    ArabicSettings,
    TextSettings,
    CorpusSettings,
    ReadingSettings,
):
    """What a run is told, after its recipe and flags are put together."""

    @property
    def segmenters(self) -> list[str]:
        """The languages' own segmenters that are named as sources of boundaries."""
        return [name for name in SEGMENTERS if name in (self.boundary_source, *self.boundaries.values())]

    @model_validator(mode="after")
    def _refuse_conflicts(self) -> Self:
        for conflict in self._conflicts():
            raise ValueError(conflict)
        return self

    def changed(self, *names: str) -> list[str]:
        """Returns those of the settings `names` that are not at their defaults."""
        fields = type(self).model_fields
        return [name for name in names if getattr(self, name) != fields[name].get_default(call_default_factory=True)]

    def _conflicts(self) -> Iterator[str]:
        if self.morphemes == "pua" and self.rewriter != "off":
            yield f"morphemes=pua and rewriter={self.rewriter} both need the one rewriter. Use --morphemes guide."
        if self.phrase_file is not None and not self.phrases:
            yield "phrase_file needs tokens to spend on its phrases. Give --phrases N."
        yield from self._split_conflicts()
        yield from self._language_conflicts()
        yield from self._new_conflicts() if self.base is None else self._base_conflicts()

    def _split_conflicts(self) -> Iterator[str]:
        if self.digit_runs and "digits" in self.model_fields_set and self.digits != "runs":
            yield f"digits={self.digits} contradicts digit_runs. Add --set digit_runs=false."
        if self.algorithm == "repair":
            for name in self.changed("phrases", "phrase_file", *_SPLIT_RULE):
                yield f"{name} has no meaning with algorithm=repair, whose rules cross words anyway. Leave it out."
        if self.split_pattern is not None:
            replaced = self.changed("digits", "digit_runs", "extra_letters", "rewriter")
            replaced += ["morphemes=pua"] * (self.morphemes == "pua")
            for name in replaced + self.changed("phrases") * (self.algorithm == "bpe"):
                yield f"{name} changes Equitok's split rule, which split_pattern replaces. Leave one of them out."

    def _language_conflicts(self) -> Iterator[str]:
        usable = NORMALIZERS[self.normalizer].switches if self.normalizer != "off" else ()
        for owner, normalizing in NORMALIZERS.items():
            for name in self.changed(*(name for name in normalizing.switches if name not in usable)):
                yield f"{name} is a switch of normalizer={owner}, but normalizer is {self.normalizer}. Leave it out."
        for owner in SEGMENTERS.keys() - self.segmenters:
            for name in self.changed(*SEGMENTERS[owner].settings):
                yield f"{name} is for {owner}, which no language uses. Add --set boundaries.LANG={owner}."

    def _new_conflicts(self) -> Iterator[str]:
        if self.algorithm == "repair" and self.specials_first:
            yield "specials_first cannot go with algorithm=repair: longest match would find them in plain text."
        for name in self.changed(*UnigramSettings.model_fields) if self.algorithm != "unigram" else ():
            yield f"{name} is for algorithm=unigram, as in the recipe compact. Leave it out."
        for role, token in self.roles.items():
            if token not in self.special_tokens:
                yield f"roles.{role} is {token!r}, which is not among special_tokens. Add it there."
        for role in ("bos", "eos"):
            if getattr(self, f"add_{role}") and role not in self.roles:
                yield f"add_{role} needs such a token. Name one with --set roles.{role}=TOKEN."

    def _base_conflicts(self) -> Iterator[str]:
        if self.specials_first:
            yield "specials_first would move every id of the base tokenizer. Leave it out."
        unused = "spare_syllables", "codes", "mined_phrases", "max_phrase_words", "max_depth", "min_uses"
        for name in self.changed(*unused):
            yield f"{name} has no meaning when a tokenizer is extended. Leave it out."
        fixed = self.changed("normalizer", "rewriter", "phrases", "algorithm", *_SPLIT_RULE)
        for name in fixed + ["morphemes=pua"] * (self.morphemes == "pua"):
            yield f"{name} would change how the base tokenizer reads text, and so its ids. Leave it out."
