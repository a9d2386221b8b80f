"""The merge stage: gives the counted text to the trainer that the settings name, and keeps what it learns.

Needs the counts, the boundaries and the listed phrases. Makes the vocabulary, and the trainer's own files in training/.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equitok.core.progress import log
from equitok.evaluation.texts import text_keys
from equitok.languages.unicode import normal_form_difference
from equitok.model.vocabulary import Vocabulary
from equitok.pipeline import boundaries
from equitok.pipeline.collectors.survey import EXCERPT_CHARS
from equitok.pipeline.stage import Context, Facts, Stage
from equitok.pipeline.stages import count, sample
from equitok.pipeline.stages.phrases import listed_phrases
from equitok.pipeline.start import base_definition, scheme, start, trainer
from equitok.settings import Settings
from equitok.settings.merges import HOW_TO_RUN, MergeSettings
from equitok.settings.unigram import UnigramSettings
from equitok.storage.arrowfile import read_table, write_table
from equitok.storage.jsonfile import read_object, write_json
from equitok.trainers import Job, TrainingInput, TrainingText, WordTable
from equitok.trainers.atoms import minimum_atoms, starting_vocabulary
from equitok.trainers.dev import dev_lines, parity_kind
from equitok.trainers.parity import check_parity, plan_parity
from equitok.trainers.run_rules import rules_of_settings, token_rules
from equitok.trainers.start import StartingVocabulary
from equitok.trainers.wanted import role_names

_TOKENS, _MERGES, _IDS = "work/tokens.arrow", "work/merges.arrow", "work/ids.json"


def vocabulary(run: Path) -> Vocabulary:
    """Returns what the stage learned, without the run's special tokens."""
    tokens, merges = read_table(run / _TOKENS), read_table(run / _MERGES)
    lefts, rights = (column.to_numpy().tolist() for column in merges.columns)
    learned = Vocabulary(tokens["token"].to_numpy().tolist(), list(zip(lefts, rights, strict=True)))
    if "score" in tokens.column_names:
        learned.scores = tokens["score"].to_numpy().tolist()
    ids = read_object(run / _IDS)
    learned.fallback, learned.unknown, learned.names = dict(ids["fallback"]), ids["unknown"], dict(ids["names"])
    return learned


def _keep(context: Context, learned: Vocabulary) -> None:
    """Writes the files that `vocabulary` reads."""
    pairs = np.fromiter(chain.from_iterable(learned.merges), np.uint32)
    scores = {"score": np.array(learned.scores)} if learned.scores else {}
    write_table(pa.table({"token": pa.array(learned.tokens, pa.large_binary()), **scores}), context.output(_TOKENS))
    ids = {"fallback": [*learned.fallback.items()], "unknown": learned.unknown, "names": [*learned.names.items()]}
    write_json(context.output(_IDS), ids)
    write_table(pa.table({"left": pairs[0::2], "right": pairs[1::2]}), context.output(_MERGES))


def check(settings: Settings, languages: Sequence[str]) -> None:
    """Raises EquitokError for settings that cannot work on any text. `languages` is empty if they are not known yet."""
    base = base_definition(settings)
    trainer(settings).check(settings, StartingVocabulary(base, minimum_atoms(settings)))
    rules_of_settings(settings, start(settings).scheme, base)
    check_parity(settings, languages)


def _training_text(context: Context) -> TrainingText:
    counted, sequences = context.facts["count"], None
    if "sequences" in counted:
        sequences = WordTable("sequences", partial(count.sequences, context), counted["sequences"])
    return TrainingText(
        languages=context.languages,
        scheme=scheme(context.settings, context.run),
        words=WordTable("words", partial(count.words, context), counted["words"]),
        sequences=sequences,
        documents=partial(count.documents, context),
        cutter=partial(boundaries.cutter, context),
        guided=boundaries.guided_languages(context),
    )


def _dev_texts(context: Context) -> dict[str, pa.Array]:
    """Returns the lines on which each language's cost is measured: its dev text, or else an excerpt of the corpus."""
    settings = context.settings
    if parity_kind(settings) == "chars" and not settings.dev:
        languages = [lang for lang in context.languages if lang not in settings.vocab_share]
        excerpts = sample.excerpt_texts(context.run)
        return {lang: pc.utf8_rtrim(excerpts[lang], "\n").combine_chunks() for lang in languages}
    return {lang: pa.array(lines, pa.large_string()) for lang, lines in dev_lines(settings, context.languages).items()}


def _training_input(context: Context) -> TrainingInput:
    settings, text, dev = context.settings, _training_text(context), _dev_texts(context)
    base, sampled = base_definition(settings), context.facts["sample"]["languages"]
    rules = token_rules(settings, start(settings, context.run).scheme, base, text, listed_phrases(context))
    chars = {lang: sampled[lang]["chars"] for lang in text.languages}
    parity = plan_parity(settings, text, dev, chars)
    return TrainingInput(text, starting_vocabulary(settings, base, text, rules, dev), rules, parity)


def learn(context: Context) -> tuple[Vocabulary, Facts]:
    """Trains on the counts that the run has, at the size in `context.settings`.

    It writes only under `context.out` and `context.scratch`, so another stage can call it to try another size.
    """
    settings = context.settings
    check(settings, context.languages)
    given, job = _training_input(context), Job(settings, context.backend, context.out / "training", context.scratch)
    job.out.mkdir(parents=True, exist_ok=True)
    learned, facts = trainer(settings).train(given, job)
    if given.parity.shares:
        facts["vocab_shares"] = given.parity.shares
    shortfall = facts["requested"] - facts["learned"]
    return learned, facts | {"shortfall": shortfall, "atoms": len(given.start.atoms), "parity": parity_kind(settings)}


def _warn_of_normal_forms(context: Context) -> None:
    """Logs a warning for each language whose dev text and training text spell the same letters differently."""
    if context.settings.normalizer != "off" or not context.settings.dev or context.settings.base:
        return
    training = sample.excerpt_texts(context.run)
    for lang, lines in _dev_texts(context).items():
        texts = ("\n".join(text.to_pylist())[:EXCERPT_CHARS] for text in (lines, training[lang].sort()))
        if difference := normal_form_difference(*texts):
            log.warning("The texts of %s differ in Unicode normal form. %s Add --set normalizer=nfc.", lang, difference)


def _run(context: Context) -> Facts:
    _warn_of_normal_forms(context)
    learned, facts = learn(context)
    _keep(context, learned)
    if facts["shortfall"]:
        log.warning(
            "The text gives only %s of the %s tokens to be learned: a shortfall of %s. More text would fill it.",
            *(f"{facts[name]:,}" for name in ("learned", "requested", "shortfall")),
        )
    return facts


def _depends_on(settings: Settings) -> object:
    own = {name: value for name, value in settings.part(MergeSettings).items() if name not in HOW_TO_RUN}
    own["dev"] = text_keys(settings.dev, settings.text_field)
    own |= settings.part(UnigramSettings)
    steering = boundaries.boundary_settings(settings) if settings.morphemes == "guide" else None
    others = settings.pick("character_coverage", "share", "special_tokens", "added_tokens", "reserved", "digits")
    return [own, steering, others, role_names(settings)]


STAGE = Stage(
    "merge",
    _run,
    after=("sample", "morphology", "map", "count", "phrases"),
    depends_on=_depends_on,
    tables=("excerpt",),
)
