"""The merge stage: gives the counted text to the trainer that the settings name, and keeps what it learns."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.evaluation import page
from equitok.evaluation.texts import text_keys
from equitok.model.definition import Definition, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.pipeline import boundaries, parity
from equitok.pipeline.atoms import atom_settings, atoms, minimum_atoms
from equitok.pipeline.base import base_definition
from equitok.pipeline.finishing import finished
from equitok.pipeline.required import indents, required_words
from equitok.pipeline.scheme import base_scheme, scheme, trainer
from equitok.pipeline.shares import check_shares, vocab_shares
from equitok.pipeline.stage import Context, Facts, Stage
from equitok.pipeline.stages import count
from equitok.pipeline.stages.phrases import listed_phrases
from equitok.settings import Settings
from equitok.settings.merges import HOW_TO_RUN, MergeSettings
from equitok.settings.unigram import UnigramSettings
from equitok.storage.arrowfile import read_table, write_table
from equitok.storage.jsonfile import read_object, write_json
from equitok.trainers import TRAINERS, TrainingInput, WordTable
from equitok.trainers.control import ForbiddenTokens

_TOKENS, _MERGES, _IDS = "work/tokens.arrow", "work/merges.arrow", "work/ids.json"
_BUSY_SECONDS = 0.3
# Left out of the stage's key while at their defaults, so that runs stored before they existed are still finished.
_KEYED_IF_SET = (
    *("whole_characters", "required_tokens", "required_tokens_file", "forbidden_tokens", "dev_characters"),
    *("vocab_share", "parity_weights", "parity_least_gain", "added_tokens", "reserved", "code_aware"),
)


def vocabulary(run: Path) -> Vocabulary:
    """What the stage learned, without the run's special tokens."""
    tokens, merges = read_table(run / _TOKENS), read_table(run / _MERGES)
    lefts, rights = (column.to_numpy().tolist() for column in merges.columns)
    learned = Vocabulary(tokens["token"].to_numpy().tolist(), list(zip(lefts, rights, strict=True)))
    if "score" in tokens.column_names:
        learned.scores = tokens["score"].to_numpy().tolist()
    if (run / _IDS).exists():
        ids = read_object(run / _IDS)
        learned.fallback, learned.unknown, learned.names = dict(ids["fallback"]), ids["unknown"], dict(ids["names"])
    return learned


def _keep(context: Context, learned: Vocabulary) -> None:
    pairs = np.fromiter(chain.from_iterable(learned.merges), np.uint32)
    scores = {"score": np.array(learned.scores)} if learned.scores else {}
    write_table(pa.table({"token": pa.array(learned.tokens, pa.large_binary()), **scores}), context.output(_TOKENS))
    ids = {"fallback": [*learned.fallback.items()], "unknown": learned.unknown, "names": [*learned.names.items()]}
    write_json(context.output(_IDS), ids)
    write_table(pa.table({"left": pairs[0::2], "right": pairs[1::2]}), context.output(_MERGES))


def _outline(settings: Settings, steps: Scheme) -> Definition:
    """The tokenizer before anything is learned."""
    empty = Vocabulary.of_scores([], []) if settings.algorithm == "unigram" else Vocabulary()
    return base_definition(settings) or trainer(settings).definition(steps, empty)


def check(settings: Settings, languages: Sequence[str]) -> None:
    """Raises EquitokError for what can be seen to be impossible before any text is read, or its languages known."""
    if languages and (unknown := sorted(set(settings.parity_ratio) - set(languages))):
        raise EquitokError(f"The setting parity_ratio names {unknown[0]}, which has no training text.")
    trainer(settings).check(settings, base_definition(settings), minimum_atoms(settings))
    check_shares(settings, languages)
    outline = _outline(settings, base_scheme(settings))
    finished(outline, settings)
    required_words(settings, outline.scheme)
    with_parity = parity.dev_lines(settings, languages)
    for lang in settings.parity_ratio:
        if lang in settings.vocab_share or (with_parity and lang not in with_parity):
            raise EquitokError(f"parity_ratio names {lang}, which has no dev text or a vocab_share, and so no parity.")


def _training_input(context: Context) -> TrainingInput:
    settings, counted = context.settings, context.facts["count"]
    final, out = scheme(settings, context.run), context.out / "training"
    out.mkdir()
    texts = parity.dev_texts(context)
    measured, dev = parity.measure(context, final, texts), {lang: final.prepare(text) for lang, text in texts.items()}
    required, size = (
        required_words(settings, _outline(settings, final).scheme),
        settings.vocab_size or settings.num_merges,
    )
    sequences = None
    if "sequences" in counted:
        sequences = WordTable("sequences", partial(count.sequences, context), counted["sequences"])
    return TrainingInput(
        settings=settings,
        backend=context.backend,
        languages=context.languages,
        scheme=final,
        base=base_definition(settings),
        atoms=atoms(context, dev, required),
        words=WordTable("words", partial(count.words, context), counted["words"]),
        sequences=sequences,
        documents=partial(count.documents, context),
        cutter=partial(boundaries.cutter, context),
        weights=parity.weights(context, texts),
        parity=measured,
        dev=dev if measured else {},
        listed_phrases=listed_phrases(context),
        out=out,
        scratch=context.scratch,
        vocab_shares=vocab_shares(settings, counted["words"], dev, size or 0),
        required=required,
        indents=indents(settings, context.languages, final),
        forbidden=ForbiddenTokens.of(settings.forbidden_tokens, final.rewrite),
    )


@contextmanager
def _preparing_report() -> Iterator[None]:
    """Compiles the report's template on a core that the later merges leave idle."""
    (timer := threading.Timer(_BUSY_SECONDS, page.template)).start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def _run(context: Context) -> Facts:
    settings = context.settings
    check(settings, context.languages)
    given = _training_input(context)
    with _preparing_report() if "evaluate" in context.upcoming else nullcontext():
        learned, facts = trainer(settings).train(given)
    _keep(context, learned)
    shortfall = facts["requested"] - facts["learned"]
    if shortfall:
        log.warning(
            "The text gives only %s of the %s tokens to be learned: a shortfall of %s. More text would fill it.",
            *(f"{number:,}" for number in (facts["learned"], facts["requested"], shortfall)),
        )
    if given.vocab_shares:
        facts["vocab_shares"] = given.vocab_shares
    return facts | {"shortfall": shortfall, "atoms": len(given.atoms), "parity": parity.kind(settings)}


def _depends_on(settings: Settings) -> object:
    own = {
        name: value for name, value in settings.part(MergeSettings).items() if name not in HOW_TO_RUN + _KEYED_IF_SET
    }
    own |= settings.pick(*settings.changed(*_KEYED_IF_SET))
    own["dev"] = text_keys(settings.dev, settings.text_field)
    if trainer(settings) is TRAINERS.get("unigram"):
        own |= settings.part(UnigramSettings)
    steering = boundaries.boundary_settings(settings) if settings.morphemes == "guide" else None
    return [own, steering, atom_settings(settings), settings.pick("special_tokens", "share")]


STAGE = Stage(
    "merge",
    _run,
    after=("sample", "morphology", "map", "count", "phrases"),
    depends_on=_depends_on,
    tables=("excerpt",),
)
