"""The evaluate stage: reloads the tokenizer that was written, checks that it loses nothing, and writes the report."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equitok import evaluation
from equitok.core.errors import EquitokError
from equitok.evaluation import Subject, Text, audit
from equitok.evaluation.baselines import PLAIN
from equitok.evaluation.measures import lost_lines
from equitok.evaluation.provenance import Provenance, Role
from equitok.evaluation.texts import text_keys
from equitok.formats.documents import locate
from equitok.pipeline import baseline
from equitok.pipeline.boundaries import has_truth_set, truth_set
from equitok.pipeline.stage import Context, Facts, Stage
from equitok.pipeline.stages import sample
from equitok.settings import Settings

# What tokenizers are known to lose, and a corpus may not contain.
_PROBES = (" a  b\t\n", "a\u2581b \ue000 \uf0b7 \uf8ff \U000f0000", "ab\x00cd x\u2028y x\x85y", "\ufdfa \u200d\ufeff")


def _dev_steers(settings: Settings) -> bool:
    return settings.parity in ("auto", "chars", "parallel")


def _excerpt(context: Context, lang: str) -> Text:
    role: Role = "trained"
    if context.facts["sample"]["held_out"]:
        role = "steered" if context.settings.parity == "chars" else "unseen"
    lines = sorted(text.removesuffix("\n") for text in sample.excerpt(context.run, lang).to_pylist())
    return Text(lines, "an excerpt of the corpus", role, aligned=False)


def _given_texts(context: Context) -> tuple[dict[str, Text], Provenance]:
    """Each language's test text, or else its dev text. Only the larger of those two sets may count as parallel."""
    settings = context.settings
    dev = {lang: Text.read(path, settings.text_field) for lang, path in settings.dev.items()}
    test = {lang: Text.read(path, settings.text_field) for lang, path in settings.test.items()}
    provenance = Provenance.of(context.sources, [text.lines for text in dev.values() if _dev_steers(settings)])
    paths, aligned = settings.dev | settings.test, max(test.keys(), dev.keys() - test.keys(), key=len)
    texts = {
        lang: replace(text, role=provenance.role(paths[lang], text.lines), aligned=lang in aligned)
        for lang, text in (dev | test).items()
    }
    return texts, provenance


def _baselines(context: Context, subject: Subject, pool: Executor) -> list[Future[Subject]]:
    """Starts to load or learn them. A base comes first."""
    settings = context.settings
    baselines = [pool.submit(evaluation.load_baseline, settings.base, "before")] if settings.base else []
    for name in settings.baselines:
        if name != PLAIN:
            baselines.append(pool.submit(evaluation.load_baseline, name))
        elif baseline.is_wanted(settings):
            baselines.append(pool.submit(evaluation.plain_baseline, subject.definition, *baseline.inputs(context)))
    return baselines


def _audit(context: Context, subject: Subject, texts: Iterable[Text]) -> audit.Audit:
    """Audits the corpus's excerpts and the given texts. They are in memory, so this starts no Spark job."""
    excerpts = sample.excerpts(context.run)
    lines = pa.array([f"{line}\n" for text in texts for line in text.lines if line], pa.large_string())
    documents = pa.concat_arrays([*excerpts["text"].chunks, lines])
    columns = {
        "lang": pa.repeat("", len(documents)),
        "text": documents,
        "weight": np.append(excerpts["count"].to_numpy(), np.ones(len(lines), np.int64)),
        "is_word": pc.invert(pc.ends_with(documents, "\n")),  # an excerpt does not say, but a document ends in LF
    }
    records = audit.OnePartition(pa.table(columns))
    return audit.find(subject, records, audit.count_usage(records, subject.tokenizer))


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
    given, provenance = _given_texts(context)
    texts = {lang: given.get(lang) or _excerpt(context, lang) for lang in sorted({*context.languages, *given})}
    with ThreadPoolExecutor(2) as pool:
        audited = pool.submit(_audit, context, subject, given.values())
        baselines = _baselines(context, subject, pool)
        report = evaluation.evaluate(
            subject,
            texts,
            gold={lang: evaluation.read_gold(path) for lang, path in sorted(settings.gold.items())},
            truth=truth_set(settings) if has_truth_set(settings) else None,
            baselines=map(Future.result, baselines),
        )
        _check_round_trips(subject, baselines[0].result() if settings.base else None, texts, report["languages"])
        report["audit"] = audited.result()
    report["stage_seconds"] = {name: facts["seconds"] for name, facts in context.facts.items()}
    evaluation.write_report(report, context.out / "report")
    found = {"languages": report["languages"], "all": report["all"], "provenance": provenance.to_json()}
    if settings.base:
        both = report["baselines"][0], report
        found["tokens_before_and_after"] = {
            lang: [each["languages"][lang]["tokens"] for each in both] for lang in texts
        }
    return found


def _depends_on(settings: Settings) -> object:
    baselines = [name if name == PLAIN else locate(name) for name in settings.baselines]
    texts = {name: text_keys(getattr(settings, name), settings.text_field) for name in ("test", "dev")}
    return [baselines, texts | settings.pick("gold", "truth")]


STAGE = Stage("evaluate", _run, after=("sample", "lexicon", "assemble"), depends_on=_depends_on)
