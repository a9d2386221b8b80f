"""The morphology stage: trains Morfessor on each language's most frequent words, one language per task.

Needs the word lists. Makes each language's model in morfessor/.
"""

from __future__ import annotations

import json
from functools import partial
from typing import TYPE_CHECKING, Literal

import pyarrow as pa

from equitok import morphology
from equitok.core.progress import log
from equitok.morphology.suitability import why_unsuited
from equitok.pipeline.boundaries import languages_using, may_skip, model_file, source_settings
from equitok.pipeline.stage import Context, Facts, Stage
from equitok.pipeline.stages import lexicon

if TYPE_CHECKING:
    from equitok.settings import Settings
    from equitok.text.batches import Batches

_SETTINGS = ("morfessor_words", "dampening", "corpus_weight", "morph_types", "seed")

# A language's entries travel packed into one row, so that one task gets them all.
_ENTRIES = pa.schema([("word", pa.large_string()), ("count", pa.int64())])
_LEXICONS = pa.schema([("lang", pa.string()), ("entries", pa.binary())])
_MODELS = pa.schema([("lang", pa.string()), ("facts", pa.string()), ("model", pa.binary()), ("bin", pa.binary())])


def _search(settings: Settings) -> Literal["full", "quick"]:
    """Returns how thoroughly to search. Under `pua` the morphs become tokens, so the slower search pays off."""
    return "full" if settings.morphemes == "pua" else "quick"


def _train(settings: Settings, batches: Batches) -> Batches:
    """Takes rows of _LEXICONS, and yields a row of _MODELS for each."""
    from equitok.morphology import package

    for row in (row for batch in batches for row in batch.to_pylist()):
        entries = pa.ipc.read_record_batch(row["entries"], _ENTRIES)
        words, counts = entries["word"], morphology.dampen(entries["count"].to_numpy(), settings.dampening)
        options = settings.pick("seed", "corpus_weight", "morph_types")
        analyses = morphology.train(words, counts, search=_search(settings), **options)
        model = analyses.model()
        facts = {
            "words": len(words),
            "morphs": len(model.morphs),
            "epochs": analyses.epochs,
            "corpus_weight": model.corpus_weight,
            "cost": model.cost,
        }
        columns = row["lang"], json.dumps(facts), model.to_json().encode(), package.binary_file(analyses)
        yield pa.record_batch([[value] for value in columns], schema=_MODELS)


def _training_words(context: Context, lang: str) -> dict[str, str | bytes]:
    """Returns a language's row of _LEXICONS."""
    words, counts = lexicon.entries(context, lang)
    batch = pa.record_batch([words, counts], schema=_ENTRIES).slice(0, context.settings.morfessor_words)
    return {"lang": lang, "entries": batch.serialize().to_pybytes()}


def _unsuited(context: Context, languages: list[str]) -> dict[str, str]:
    """Returns the languages in which Morfessor would find no morphemes, each with the reason."""
    reasons = {}
    for lang in languages:
        if may_skip(context.settings, lang) and (reason := why_unsuited(*lexicon.entries(context, lang))):
            log.info("morphology: no boundaries in %s, as %s", lang, reason)
            reasons[lang] = reason
    return reasons


def _run(context: Context) -> Facts:
    target, wanted = context.settings.morph_types, languages_using(context, "morfessor")
    skipped = _unsuited(context, wanted)
    rows = [_training_words(context, lang) for lang in wanted if lang not in skipped]
    if not rows:
        return {"languages": {}, "skipped": skipped}
    rows.sort(key=lambda row: -len(row["entries"]))  # so that no long task is left for last
    lexicons = context.backend.scatter(pa.Table.from_pylist(rows, _LEXICONS), partitions=len(rows))
    models = lexicons.map(partial(_train, context.settings), _MODELS).collect()
    languages = {}
    for row in models.sort_by("lang").to_pylist():
        path = context.output(model_file(row["lang"]))
        path.write_bytes(row["model"])
        path.with_suffix(".bin").write_bytes(row["bin"])
        facts = languages[row["lang"]] = json.loads(row["facts"])
        if target and abs(facts["morphs"] - target) > 0.05 * target:
            log.warning(
                "Morfessor found %d morphs in %s, not the %d of morph_types.", facts["morphs"], row["lang"], target
            )
    return {"languages": languages, "skipped": skipped}


STAGE = Stage(
    "morphology",
    _run,
    after=("lexicon",),
    depends_on=lambda settings: [settings.pick(*_SETTINGS), _search(settings), source_settings(settings)],
    wanted=lambda settings: settings.may_use("morfessor"),
)
