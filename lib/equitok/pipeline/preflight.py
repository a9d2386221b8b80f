"""Refuses, before the corpus is read, whatever can be seen to be wrong without reading it."""

import os
from collections import defaultdict
from collections.abc import Sequence

from equitok import evaluation, reading
from equitok.core.errors import EquitokError
from equitok.evaluation.baselines import PLAIN
from equitok.formats.locating import locate
from equitok.languages import SEGMENTERS
from equitok.pipeline import boundaries
from equitok.pipeline.stages import assemble, merge, phrases
from equitok.pipeline.start import check_base
from equitok.reading.rejects import no_text
from equitok.settings import Settings, recipes
from equitok.settings.evaluation import EvaluationSettings, split_label
from equitok.settings.languages import check_language_name, check_languages, check_reading
from equitok.storage.overlap import refuse_overlap
from equitok.trainers.wanted import role_names

_SMALL_BYTES = 1 << 16


def check_request(languages: Sequence[str | None], settings: Settings, out: str | os.PathLike[str]) -> None:
    """Raises EquitokError for a bad language name or setting, or a file in a setting that is bad or overlaps `out`.

    None stands for a table with a language column, whose languages are not known yet.
    """
    if not languages:
        raise EquitokError("No text to train on. Give it by language, as in --lang en=corpus.txt.")
    named = [lang for lang in languages if lang is not None]
    for lang in named:
        check_language_name(lang)
    if None not in languages:
        check_languages(settings, named)
    check_reading(languages, settings)
    refuse_overlap(out, [*named_files(settings), settings.base and locate(settings.base)])  # its file may be a link
    _check_files(languages, settings)


def refuse_report_settings(settings: Settings) -> None:
    """Raises EquitokError if the user gave a setting for the report. Call it for a run that will write none."""
    for name in settings.stated(EvaluationSettings.model_fields):
        if getattr(settings, name):
            raise EquitokError(f"The setting {name} would have no effect. It needs a report, so give `out` too.")


def named_files(settings: Settings) -> list[str | os.PathLike[str]]:
    """Returns everything that a run reads besides its corpus: the base, dev text, baselines and so on."""
    values = [each for _, value in settings for each in (value.values() if isinstance(value, dict) else [value])]
    return [*(value for value in values if isinstance(value, os.PathLike)), *_baselines(settings)]


def _baselines(settings: Settings) -> list[str]:
    return [source for _, source in map(split_label, settings.baselines) if source != PLAIN]


def _check_files(languages: Sequence[str | None], settings: Settings) -> None:
    """Opens every file that a setting names, and runs the checks of the merge and assemble stages."""
    check_base(settings)
    role_names(settings)  # compiles the chat template
    if settings.base and "baselines" in settings.given and len(_baselines(settings)) < len(settings.baselines):
        raise EquitokError("The baseline `plain` needs a new tokenizer. An extension is compared with its base.")
    if settings.truth or settings.may_use("truth"):
        boundaries.truth_set(settings)
    for name in settings.segmenters:
        SEGMENTERS[name].make(dict(settings))
    if settings.phrase_file:
        phrases.read_counts(settings.phrase_file)
    for lang, path in dict.fromkeys([*settings.dev.items(), *settings.test.items()]):
        evaluation.Text.read(path, settings.text_field, lang)
    for path in settings.gold.values():
        evaluation.read_gold(path)
    named = [] if None in languages else sorted(filter(None, languages))
    merge.check(settings, named)
    assemble.check(settings)
    for size in settings.compare_sizes:
        try:
            merge.check(recipes.resized(settings, size), named)
        except EquitokError as error:
            raise EquitokError(f"compare_sizes has {size}. {error}") from None
    for source in _baselines(settings):
        evaluation.load_baseline(source)


def check_sources(sources: Sequence[reading.Source], settings: Settings) -> None:
    """Raises EquitokError for a language whose files are small and hold no text. The read stage finds any other."""
    by_language = defaultdict(list)
    for source in sources:
        if source.lang is not None:
            by_language[source.lang].append(source)
    for lang, own in sorted(by_language.items()):
        size = sum(source.size for source in own)
        if size < _SMALL_BYTES and all(source.files for source in own):
            batches = (batch for split in reading.splits(own, settings) for batch in split.read())
            if all(text == "" for batch in batches for text in batch["text"].to_pylist()):
                notes = [] if own[0].spooled else [note for source in own for note in source.notes]
                raise no_text(lang, notes, f"{'what was given' if own[0].spooled else own[0].path} is empty.")
