"""`equitok.evaluate`: measures a tokenizer on files of text, beside any baselines."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from equitok import evaluation
from equitok.core.errors import EquitokError
from equitok.evaluation import Subject, Text
from equitok.evaluation.baselines import PLAIN, labelled
from equitok.evaluation.provenance import Provenance
from equitok.evaluation.report import Report, publish_report
from equitok.formats.locating import locate, run_folder
from equitok.pipeline import tables
from equitok.pipeline.boundaries import read_truth
from equitok.runtime import Tokenizer
from equitok.storage.copies import original
from equitok.storage.locations import as_location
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
    read = {lang: Text.read(path, str(text_field)) for lang, path in texts.items()}
    fitted = {lang: Text.read(path, str(text_field)) for lang, path in (fit or {}).items()}
    words = {lang: evaluation.read_gold(path) for lang, path in (gold or {}).items()}
    morphemes = read_truth(truth) if truth else None
    if isinstance(tokenizer, Tokenizer):
        file, subject = None, Subject.of(tokenizer)
    else:
        file = locate(tokenizer)
        subject = Subject.of(file, os.fspath(tokenizer))
    if file and (provenance := Provenance.of_run(file)):
        read = {lang: replace(text, role=provenance.role(texts[lang], text.lines)) for lang, text in read.items()}

    others = [
        _plain(subject, file, name) if source == PLAIN else Subject.of(source, name) for name, source in named.items()
    ]
    report = evaluation.evaluate(
        subject, read, gold=words, truth=morphemes, baselines=others, fit=fitted, quote_corpus=quote_corpus
    )
    if out is not None:
        publish_report(report, out)
    return report


def _plain(subject: Subject, file: Path | None, name: str) -> Subject:
    if file is None or file.absolute().parent.name != "tokenizer":
        raise EquitokError("The baseline `plain` is learned from a run's words, so name the tokenizer by its run.")
    return evaluation.plain_baseline(subject.definition, tables.read(original(run_folder(file)), "lexicon"), name=name)
