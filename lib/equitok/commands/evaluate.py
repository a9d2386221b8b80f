"""`equitok.evaluate`: measures a tokenizer on files of text, beside any baselines."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from equitok import evaluation
from equitok.core.errors import EquitokError
from equitok.evaluation import Subject, Text
from equitok.evaluation.baselines import PLAIN, labelled
from equitok.evaluation.provenance import Provenance, word_lists
from equitok.evaluation.report import Report, publish_report
from equitok.formats.locating import locate, run_folder
from equitok.pipeline import tables
from equitok.pipeline.boundaries import read_truth
from equitok.reading.sources import side_sources
from equitok.reading.unused import refuse_unused
from equitok.runtime import Tokenizer
from equitok.settings import recipes
from equitok.storage.arrowfile import read_table
from equitok.storage.copies import local_copy, original
from equitok.storage.locations import Location, as_location
from equitok.storage.overlap import refuse_overlap

_Place = str | os.PathLike[str]


def evaluate(
    tokenizer: _Place | Tokenizer,
    texts: Mapping[str, _Place],
    *,
    gold: Mapping[str, _Place] | None = None,
    truth: _Place | None = None,
    baselines: Iterable[_Place] | Mapping[str, _Place] = (),
    fit: Mapping[str, _Place] | None = None,
    out: _Place | None = None,
    text_field: str | int = "text",
    quote_corpus: bool = False,
) -> Report:
    """Measures cost, parity, morpheme boundaries and round trips, and returns the report as JSON.

    `tokenizer` is a `Tokenizer` or anything that `Tokenizer.load` takes, and so is each baseline but "plain", which is
    plain BPE learned from the run's words. A mapping, or a string such as "GPT-2=gpt2", gives a baseline its label.
    `texts` has each language's text, in any form that training takes, and `fit` has text for its bigram model. `gold`
    has files of words with their morphemes, and `truth` is a file of known morphemes. With `out`, the report is also
    written to `out`/report. It quotes a file that the run trained on only with `quote_corpus`. Every path may be a URI.

    Raises EquitokError if a file is missing or unusable.

        report = equitok.evaluate("run", {"en": "test.en.txt"}, baselines=["plain", "gpt2"])
        print([each["languages"]["en"]["tokens"] for each in (report, *report["baselines"])])
    """
    if not isinstance(texts, Mapping):
        raise EquitokError('Give the text by language, as in {"en": "test.txt"}.')
    named = labelled(baselines)
    if out is not None:
        inputs = [*texts.values(), *(gold or {}).values(), *(fit or {}).values(), truth]
        refuse_overlap(as_location(out) / "report", inputs)
    read = {lang: Text.read(path, str(text_field), lang) for lang, path in texts.items()}
    fitted = {lang: Text.read(path, str(text_field), lang) for lang, path in (fit or {}).items()}
    _refuse_unused_field([*texts.items(), *(fit or {}).items()], str(text_field))
    words = {lang: evaluation.read_gold(path) for lang, path in (gold or {}).items()}
    morphemes = read_truth(truth) if truth else None
    if isinstance(tokenizer, Tokenizer):
        file, subject = None, Subject.of(tokenizer)
    else:
        file = locate(tokenizer)
        subject = Subject.of(file, os.fspath(tokenizer))
        subject.word_lists = word_lists(file)
    if file and (provenance := Provenance.of_run(file)):
        corpus = _excerpt(original(run_folder(file)))
        for lang, text in read.items():
            read[lang] = text.beside(corpus, provenance.role(texts[lang], text.lines))

    others = [
        _plain(subject, file, name) if source == PLAIN else Subject.of(source, name) for name, source in named.items()
    ]
    report = evaluation.evaluate(
        subject, read, gold=words, truth=morphemes, baselines=others, fit=fitted, quote_corpus=quote_corpus
    )
    if out is not None:
        publish_report(report, out)
    return report


def _excerpt(run: Location) -> set[str]:
    """Returns some documents of a run's corpus, unless the run has been cleaned."""
    file = run / tables.DRAFT / tables.EXCERPT_FILE
    documents = read_table(local_copy(file))["text"].to_pylist() if file.exists() else []
    return {document.removesuffix("\n") for document in documents}


def _refuse_unused_field(texts: list[tuple[str, _Place]], text_field: str) -> None:
    if not any(Path(path).is_fifo() for _, path in texts):  # a pipe has been read, and cannot be looked into again
        settings = recipes.load("plain", {"text_field": text_field})
        refuse_unused([], settings, side_sources(texts, settings))


def _plain(subject: Subject, file: Path | None, name: str) -> Subject:
    if file is None or file.absolute().parent.name != "tokenizer":
        raise EquitokError("The baseline `plain` is learned from a run's words, so name the tokenizer by its run.")
    return evaluation.plain_baseline(subject.definition, tables.read(original(run_folder(file)), "lexicon"), name=name)
