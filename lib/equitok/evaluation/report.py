"""Puts the figures of a tokenizer and its baselines into one report, and writes it as JSON and as a page."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from equitok.core.errors import EquitokError
from equitok.evaluation import measures
from equitok.evaluation.boundaries import AnalysedWords, agreement
from equitok.evaluation.compute import compute_by_model
from equitok.evaluation.curve import cost_curve
from equitok.evaluation.examples import NO_EXAMPLES, examples
from equitok.evaluation.lines import Lines
from equitok.evaluation.measures import Figures, Uses
from equitok.evaluation.page import render
from equitok.evaluation.subjects import Subject
from equitok.evaluation.texts import ROLE_NOTES, Text
from equitok.runtime import TruthSet
from equitok.storage.files import files_below
from equitok.storage.folder import emptied, open_folder

FORMAT_VERSION = 1
FILES = ("report.json", "report.html")

Report = dict[str, Any]


def evaluate(
    subject: Subject,
    texts: Mapping[str, Text],
    *,
    gold: Mapping[str, Iterable[Sequence[str]]] | None = None,
    truth: Iterable[str] | None = None,
    baselines: Iterable[Subject] = (),
    fit: Mapping[str, Text] | None = None,
    common_words: Mapping[str, Sequence[str]] | None = None,
    sizes: Iterable[tuple[int, Subject]] = (),
    curve: bool = True,
    quote_corpus: bool = False,
) -> Report:
    """Measures a tokenizer and its baselines on each language's text, and returns the report as JSON.

    `gold` has each language's words as lists of morphemes, and `truth` is a list of known morphemes. `fit` has text
    to fit a language's bigram model on, in place of cross-validation. The report counts how many of each language's
    `common_words` are split. `sizes` pairs vocabulary sizes with the tokenizers that were trained at them, and `curve`
    adds the cost under `equitok resize`. Training text is quoted only with `quote_corpus`.

    Raises EquitokError if there is no text, or if `fit` names a language that has none.

        report = evaluate(load_baseline("run"), {"en": Text.read("test.en.txt")})
        print(report["languages"]["en"]["tokens_per_word"])
    """
    if not texts:
        raise EquitokError("There is no text to measure. Give it by language, as in --text en=test.txt.")
    for lang in sorted((fit or {}).keys() - texts.keys()):
        raise EquitokError(f"--fit names {lang}, which has no text to measure. Add --text {lang}=PATH.")
    lines = {lang: Lines(text.lines) for lang, text in texts.items()}
    fitted = {lang: Lines(text.lines) for lang, text in (fit or {}).items()}
    analysed = {"boundary": {lang: AnalysedWords.of_gold(words) for lang, words in (gold or {}).items()}}
    if truth is not None:
        truth_set = TruthSet(truth)
        analysed["truth"] = {lang: AnalysedWords.of_truth(each, truth_set) for lang, each in lines.items()}
    parallel = parallel_languages(texts)

    def measure(tokenizer: Subject) -> tuple[Figures, dict[str, Uses]]:
        languages, uses = {}, {}
        for lang, each in lines.items():
            languages[lang], uses[lang] = measures.of_language(tokenizer, each, fitted.get(lang))
        overall = measures.fairness(languages, parallel) | measures.of_all(tokenizer, lines, languages, uses.values())
        for lang, common in (common_words or {}).items():
            languages[lang] |= measures.of_common_words(tokenizer, common)
        for kind, by_language in analysed.items():
            for lang, words in by_language.items():
                languages.setdefault(lang, {}).update(agreement(tokenizer, words, kind))
        figures = {"name": tokenizer.name, "vocab_size": tokenizer.vocab_size, "languages": languages, "all": overall}
        return figures, uses

    figures, uses = measure(subject)
    by_size = {size: figures if each is subject else measure(each)[0] for size, each in sizes}
    compared = {str(size): by_size[size] for size in sorted(by_size)}
    resized = cost_curve(subject, lines, uses) if curve else None
    baselines = list(baselines)  # An iterator may wait for a baseline that another thread is still training.
    quoted = {lang: quote_corpus or not (text.private or text.role == "trained") for lang, text in texts.items()}
    return {
        "format_version": FORMAT_VERSION,
        **figures,
        "spells_everything": subject.spells_everything,
        "baselines": [measure(baseline)[0] for baseline in baselines],
        "parallel": len(parallel) == len(texts),
        "parallel_languages": parallel,
        "texts": {lang: _describe(text, lines[lang]) for lang, text in texts.items()},
        "curve": resized,
        "sizes": compared,
        "compute": compute_by_model(compared) if compared else None,
        "examples": {
            lang: examples([subject, *baselines], each) if quoted[lang] else NO_EXAMPLES for lang, each in lines.items()
        },
    }


def parallel_languages(texts: Mapping[str, Text]) -> list[str]:
    """Returns the languages whose texts count as translations of each other.

    They are the largest group with equally many lines. A group of one counts only if there is no other language.
    """
    by_length: dict[int, list[str]] = {}
    for lang, text in texts.items():
        if text.aligned:
            by_length.setdefault(len(text.lines), []).append(lang)
    longest = max(by_length, key=lambda length: (len(by_length[length]), length), default=0)
    languages = by_length.get(longest, [])
    return languages if len(languages) > 1 or len(texts) == 1 else []


def _describe(text: Text, lines: Lines) -> Figures:
    return {
        "origin": text.origin,
        "role": text.role,
        "note": ROLE_NOTES[text.role],
        "lines": len(text.lines),
        "words": len(lines.spans),
        "chars": lines.chars,
    }


def write_report(report: Report, folder: Path) -> None:
    """Writes report.json and report.html into a local folder, which it makes if needed."""
    folder.mkdir(parents=True, exist_ok=True)
    # Each top-level key gets one line. `indent` would be slow, and would give a line to each id of an audit.
    entries = (f" {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in report.items())
    for name, content in zip(FILES, ("{\n" + ",\n".join(entries) + "\n}\n", render(report)), strict=True):
        (folder / name).write_text(content, encoding="utf-8", errors="backslashreplace")


def publish_report(report: Report, out: str | os.PathLike[str]) -> None:
    """Writes `out`/report, at a path or a URI, whole or not at all.

    Raises EquitokError if that would replace any file but an earlier report of this kind.
    """
    with open_folder(out) as folder:
        folder.reserve("report")
        draft = emptied(folder.private / "draft")
        write_report(report, draft / "report")
        folder.publish(draft, files_below(draft))
        emptied(draft)
