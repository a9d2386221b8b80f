"""The evaluate stage: reloads the tokenizer that was written, checks that it loses nothing, and writes the report.

Needs the assemble stage's tokenizer, the sample's excerpts and the lexicon. Makes report/.
"""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from equitok import evaluation
from equitok.core.errors import EquitokError
from equitok.evaluation import Subject, Text, audit, page
from equitok.evaluation.baselines import PLAIN, labelled
from equitok.evaluation.measures import lost_lines
from equitok.evaluation.provenance import Provenance, Role
from equitok.evaluation.tables import sizes_as_text
from equitok.evaluation.texts import text_keys
from equitok.formats.locating import locate
from equitok.pipeline.boundaries import truth_set
from equitok.pipeline.stage import Context, Facts, HeadStart, Stage
from equitok.pipeline.stages import sample
from equitok.pipeline.stages.evaluate import other_sizes, plain_baseline
from equitok.settings import Settings
from equitok.trainers import WordTable
from equitok.trainers.common_words import common_words

# Text that other tokenizers are known to damage. Round trips are checked on it, since the corpus may lack it.
_PROBES = (" a  b\t\n", "a\u2581b \ue000 \uf0b7 \uf8ff \U000f0000", "ab\x00cd x\u2028y x\x85y", "\ufdfa \u200d\ufeff")


def _excerpts(context: Context) -> dict[str, Text]:
    """Returns an excerpt of each language's corpus."""
    role: Role = "trained"
    if context.facts["sample"]["held_out"]:
        role = "steered" if context.settings.parity == "chars" else "unseen"
    documents, excerpts = sample.excerpt_texts(context.run), {}
    for lang in context.languages:
        lines = sorted(text.removesuffix("\n") for text in documents[lang].to_pylist())
        excerpts[lang] = Text(lines, "an excerpt of the corpus", role, aligned=False, private=True)
    return excerpts


def _given_texts(context: Context, excerpts: Mapping[str, Text]) -> tuple[dict[str, Text], Provenance]:
    """Returns each language's test text, or else its dev text, and the record of what the run learned from.

    Test text is never parallel to dev text, so only the kind that more languages have may count as parallel.
    """
    settings = context.settings
    dev = {lang: Text.read(path, settings.text_field, lang) for lang, path in settings.dev.items()}
    test = {lang: Text.read(path, settings.text_field, lang) for lang, path in settings.test.items()}
    provenance = Provenance.of(context.sources, [text.lines for text in dev.values() if settings.measures_parity])
    paths, aligned = settings.dev | settings.test, max(test.keys(), dev.keys() - test.keys(), key=len)
    texts = {}
    for lang, text in (dev | test).items():
        sampled = set(excerpts[lang].lines) if lang in excerpts else set()
        texts[lang] = replace(text.beside(sampled, provenance.role(paths[lang], text.lines)), aligned=lang in aligned)
    return texts, provenance


def _baselines(context: Context, subject: Subject, pool: Executor) -> list[Future[Subject]]:
    """Starts to load or train the baselines. When a tokenizer is extended, it is the first of them."""
    settings = context.settings
    baselines = [pool.submit(evaluation.load_baseline, settings.base, "before")] if settings.base else []
    for name, source in labelled(settings.baselines).items():
        if source != PLAIN:
            baselines.append(pool.submit(evaluation.load_baseline, source, name))
        elif plain_baseline.is_wanted(settings):
            inputs = plain_baseline.inputs(context)
            baselines.append(pool.submit(evaluation.plain_baseline, subject.definition, *inputs, name=name))
    return baselines


def _common_words(context: Context) -> dict[str, list[str]]:
    """Returns each language's commonest words. They come from the lexicon, whose words are not rewritten."""
    lexicon = WordTable("lexicon", partial(context.backend.load, "lexicon"), context.facts["count"]["words"])
    return {lang: words.commonest() for lang, words in common_words(lexicon).items()}


def _audit(context: Context, subject: Subject, texts: Iterable[Text]) -> audit.Audit:
    """Audits the corpus's excerpts and the given texts. They are in memory, so this starts no Spark job."""
    excerpts = sample.excerpts(context.run)
    sampled = excerpts["text"].to_pylist()
    given = [line for text in texts for line in text.lines if line]
    # Training ends every document with LF. `tokenize` writes a line without it, and the audit follows `tokenize`.
    documents = [text[:-1] if text.find("\n") == len(text) - 1 else text for text in sampled] + given
    columns = {
        "lang": pa.repeat("", len(documents)),
        "text": pa.array(documents, pa.large_string()),
        "weight": np.append(excerpts["count"].to_numpy(), np.ones(len(given), np.int64)),
        "is_word": [not text.endswith("\n") for text in sampled] + [False] * len(given),
    }
    records, quote = audit.OnePartition(pa.table(columns)), context.settings.quote_corpus
    lines = set() if quote else {line.strip() for text in sampled for line in text.encode().splitlines()} - {b""}
    return audit.find(subject, records, audit.count_usage(records, subject.tokenizer), private=lines, quote=quote)


def _check_round_trips(
    subject: Subject, base: Subject | None, texts: Mapping[str, Text], figures: Mapping[str, Facts]
) -> None:
    suspects = [line for lang, text in texts.items() if figures[lang]["round_trip_failures"] for line in text.lines]
    lost = lost_lines(subject, [*suspects, *_PROBES, *subject.definition.specials])
    excused = set(lost_lines(base, lost)) if base else set()  # an extended tokenizer loses what its base does
    for line in lost:
        if line not in excused:
            raise EquitokError(
                f"The reloaded tokenizer fails a round trip on {line[:80]!r}, so it was not published. "
                "Please report this, with the run's settings."
            )


def _run(context: Context) -> Facts:
    settings = context.settings
    subject = Subject.of(context.run / "tokenizer", "after" if settings.base else "Equitok")
    excerpts = _excerpts(context)
    given, provenance = _given_texts(context, excerpts)
    texts = dict(sorted((excerpts | given).items()))
    with ThreadPoolExecutor(2) as pool:
        # Dev text counts in the audit even where test text has taken its place in the measures.
        replaced = sorted(
            lang for lang in settings.dev.keys() & settings.test if settings.dev[lang] != settings.test[lang]
        )
        dev = [Text.read(settings.dev[lang], settings.text_field, lang) for lang in replaced]
        audited = pool.submit(_audit, context, subject, [*given.values(), *dev])
        baselines = _baselines(context, subject, pool)
        report = evaluation.evaluate(
            subject,
            texts,
            gold={lang: evaluation.read_gold(path) for lang, path in sorted(settings.gold.items())},
            truth=truth_set(settings) if settings.has_truth_set else None,
            baselines=map(Future.result, baselines),
            common_words=_common_words(context),
            sizes=other_sizes.compared(context, subject),
            curve=other_sizes.resizing_equals_training(settings, context.languages),
            quote_corpus=settings.quote_corpus,
        )
        _check_round_trips(subject, baselines[0].result() if settings.base else None, texts, report["languages"])
        report["audit"] = audited.result()
    report["stage_seconds"] = {name: facts["seconds"] for name, facts in context.facts.items()}
    evaluation.write_report(report, context.out / "report")
    found = {"languages": report["languages"], "all": report["all"], "provenance": provenance.to_json()}
    if report["sizes"]:
        found["sizes_table"] = sizes_as_text(report)
    if settings.base:
        both = report["baselines"][0], report
        found["tokens_before_and_after"] = {
            lang: [each["languages"][lang]["tokens"] for each in both] for lang in texts
        }
    return found


def _depends_on(settings: Settings) -> object:
    baselines = {name: path if path == PLAIN else locate(path) for name, path in labelled(settings.baselines).items()}
    texts = {name: text_keys(getattr(settings, name), settings.text_field) for name in ("test", "dev")}
    return [baselines, texts | settings.pick("gold", "truth", "compare_sizes", "quote_corpus")]


STAGE = Stage(
    "evaluate",
    _run,
    after=("sample", "lexicon", "count", "merge", "assemble"),
    depends_on=_depends_on,
    head_starts=(plain_baseline.HEAD_START, HeadStart("merge", lambda *_: page.template())),
)
