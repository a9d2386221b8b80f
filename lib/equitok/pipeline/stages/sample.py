"""The sample stage: chooses the documents that train, and takes an excerpt of each language.

Documents are ordered by a hash of their text, and each language's sample is one range of that order. The stage needs
the survey, and makes the ranges. `documents` applies them to the corpus.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from equitok.backend.dataset import Dataset
from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.languages.scripts import warn_of_script
from equitok.pipeline.collectors import survey
from equitok.pipeline.collectors.buckets import BUCKETS, buckets, reaching
from equitok.pipeline.stage import Context, Facts, Stage
from equitok.pipeline.stages import read
from equitok.pipeline.stages.read import Histogram
from equitok.pipeline.tables import EDGE_FILE, EXCERPT_FILE
from equitok.settings import Settings
from equitok.settings.languages import check_languages
from equitok.storage.arrowfile import read_table, write_table
from equitok.text.batches import WEIGHTED, Batches, by_language
from equitok.text.splitter import scan

_HELD_OUT_ONE_IN = 250
_LEAST_HELD_OUT_CHARS = 20_000
_MOST_NAMED = 3
_ALL_BUCKETS = [0, BUCKETS]


@dataclass(frozen=True)
class _Cut:
    """One language's buckets. Those before `excerpt_end` are its excerpt, and those from `start` to `stop` train.

    If no edge of a bucket is near enough to the target, bucket `stop` is cut document by document. It then adds up to
    `edge_chars` characters, in up to `edge_documents` documents.
    """

    excerpt_end: int
    start: int
    stop: int
    edge_chars: int = 0
    edge_documents: int = 0


def keeps_everything(settings: Settings) -> bool:
    """Whether the settings alone show that the sample is the whole corpus."""
    return not (settings.deduplicate or settings.limits_chars or settings.sample_documents or _holds_out(settings))


def _holds_out(settings: Settings) -> bool:
    """Whether parity is measured on the corpus itself, so that some text should be kept out of training."""
    return settings.parity == "chars" and not settings.dev


def documents(context: Context) -> Dataset:
    """Returns the sampled documents, as WEIGHTED."""
    ranges = {lang: entry["buckets"] for lang, entry in context.facts["sample"]["languages"].items()}
    dataset = read.documents(context)
    if any(bounds != _ALL_BUCKETS for bounds in ranges.values()):
        dataset = dataset.map(partial(_within, ranges, context.settings.seed), WEIGHTED)
    edge = read_table(context.run / EDGE_FILE)
    return dataset.union(context.backend.scatter(edge)) if edge.num_rows else dataset


def _within(ranges: Mapping[str, list[int]], seed: int, batches: Batches) -> Batches:
    """Keeps the documents in each language's range of buckets. A language with no range keeps none."""
    for lang, batch in by_language(batches):
        if lang in ranges:
            places, (start, stop) = buckets(batch["text"], seed), ranges[lang]
            inside = (start <= places) & (places < stop)
            yield batch if inside.all() else batch.filter(inside)


def excerpts(run: Path) -> pa.Table:
    """Returns some documents of every language, as WEIGHTED. They do not train if the stage's facts say `held_out`."""
    return read_table(run / EXCERPT_FILE)


def excerpt_texts(run: Path) -> dict[str, pa.ChunkedArray]:
    """Returns the text of `excerpts`, by language. A language that the run lacks gives no text."""
    texts = {lang: rows["text"] for lang, rows in _tables_by_language(excerpts(run)).items()}
    return defaultdict(lambda: WEIGHTED.empty_table()["text"], texts)


def _tables_by_language(rows: pa.Table) -> dict[str, pa.Table]:
    """Divides WEIGHTED rows by language, and keeps their order. A language with no rows gives an empty table."""
    held = defaultdict(list)
    for lang, batch in by_language(iter(rows.to_batches())):
        held[lang].append(batch)
    return defaultdict(WEIGHTED.empty_table, {lang: pa.Table.from_batches(each) for lang, each in held.items()})


def _run(context: Context) -> Facts:
    """Returns what each language keeps. Raises EquitokError if word counts would have to be sampled."""
    check_languages(context.settings, context.languages)
    histograms = read.histograms(context)
    cuts = _plan(context, histograms)
    excerpt = survey.excerpts(context.backend.load("survey"), {lang: cut.excerpt_end for lang, cut in cuts.items()})
    write_table(excerpt, context.output(EXCERPT_FILE))
    _warn_of_scripts(context, _tables_by_language(excerpt))

    in_cut_buckets, edges = _documents_of_cut_buckets(context, cuts), []
    languages: Facts = {}
    for lang, cut in cuts.items():
        sizes, whole = histograms[lang], slice(cut.start, cut.stop)
        kept = int(sizes.documents[whole].sum())
        edges.append(edge := _cut_bucket(in_cut_buckets[lang], cut, at_least_one=not kept))
        copies = edge["count"].to_numpy()
        languages[lang] = {
            "kept": kept + int(copies.sum()),
            "held_out": int(sizes.documents[: cut.start].sum()),
            "chars": int(sizes.chars[whole].sum() + scan.count_chars(edge["text"]) @ copies),
            "buckets": [cut.start, cut.stop],
        }
    _warn_of_discarded({lang: (languages[lang]["chars"], int(histograms[lang].chars.sum())) for lang in cuts})
    write_table(pa.concat_tables(edges), context.output(EDGE_FILE))
    return {"languages": languages, "held_out": any(cut.start for cut in cuts.values())}


def _plan(context: Context, histograms: Mapping[str, Histogram]) -> dict[str, _Cut]:
    settings = context.settings
    counted = [lang for lang in histograms if context.facts["read"]["languages"][lang]["ready_counts"]]
    if counted and (settings.limits_chars or settings.sample_documents):
        raise EquitokError(
            f"{counted[0]} is given as word counts, which cannot be sampled. "
            "Use --set sample=all --set sample_documents=none, and --parity weights for balance."
        )
    if _holds_out(settings) and not counted and (held_out := _held_out_buckets(histograms)):
        starts = excerpt_ends = held_out
    else:
        starts = dict.fromkeys(histograms, 0)
        excerpt_ends = {lang: reaching(sizes.chars, survey.EXCERPT_CHARS) for lang, sizes in histograms.items()}
    targets = _targets(settings, {lang: int(sizes.chars[starts[lang] :].sum()) for lang, sizes in histograms.items()})
    most = settings.sample_documents or 1 << 62
    return {lang: _cut(histograms[lang], excerpt_ends[lang], starts[lang], targets[lang], most) for lang in histograms}


def _held_out_buckets(histograms: Mapping[str, Histogram]) -> dict[str, int] | None:
    """Returns how many buckets to hold out of each language, or None if one of them cannot spare enough text."""
    ends = {}
    for lang, sizes in histograms.items():
        wanted = min(survey.EXCERPT_CHARS, int(sizes.chars.sum()) // _HELD_OUT_ONE_IN)
        ends[lang] = reaching(sizes.chars, wanted)
        if wanted < _LEAST_HELD_OUT_CHARS or sizes.chars[: ends[lang]].sum() > 4 * wanted:
            return None
    return ends


def _targets(settings: Settings, available: Mapping[str, int]) -> dict[str, int]:
    """Returns how many characters each language should keep."""
    if not settings.limits_chars:
        return dict(available)
    shares = {lang: Fraction(str(settings.share.get(lang, 1))) for lang in available}
    scarcest = min(available, key=lambda lang: available[lang] / shares[lang])
    chars_per_share = available[scarcest] / shares[scarcest]
    if settings.sample_chars:
        if settings.sample_chars > (most := int(chars_per_share * sum(shares.values()))):
            log.warning("%s has only enough text for a sample of %s characters in all.", scarcest, f"{most:,}")
        chars_per_share = min(chars_per_share, Fraction(settings.sample_chars) / sum(shares.values()))
    return {lang: max(1, int(chars_per_share * share)) for lang, share in shares.items()}


def _cut(sizes: Histogram, excerpt_end: int, start: int, target_chars: int, most_documents: int) -> _Cut:
    """Takes whole buckets from `start` while they fit, and notes what is left if that is over 0.1% of the target."""
    fitting_chars = np.searchsorted(sizes.chars[start:].cumsum(), target_chars, "right")
    fitting_documents = np.searchsorted(sizes.documents[start:].cumsum(), most_documents, "right")
    stop = start + int(min(fitting_chars, fitting_documents))
    chars_left = target_chars - int(sizes.chars[start:stop].sum())
    if stop == BUCKETS or chars_left * 1000 <= target_chars:
        return _Cut(excerpt_end, start, stop)
    return _Cut(excerpt_end, start, stop, chars_left, most_documents - int(sizes.documents[start:stop].sum()))


def _documents_of_cut_buckets(context: Context, cuts: Mapping[str, _Cut]) -> dict[str, pa.Table]:
    """Returns the distinct documents of each bucket that is cut, in hash order. It reads only those languages."""
    seed = context.settings.seed
    ranges = {lang: [cut.stop, cut.stop + 1] for lang, cut in cuts.items() if cut.edge_documents}
    if not ranges:
        return _tables_by_language(WEIGHTED.empty_table())
    (copies,) = read.documents(context, ranges).fork(partial(_within, ranges, seed), [WEIGHTED])
    found = copies.sum_counts().collect()
    found = found.append_column("hash", [scan.content_hash(found["text"], seed)])
    return _tables_by_language(found.sort_by([("hash", "ascending"), ("text", "ascending")]).drop_columns("hash"))


def _cut_bucket(rows: pa.Table, cut: _Cut, *, at_least_one: bool) -> pa.Table:
    """Takes documents, and copies of a repeated one, while that brings the sample nearer to its target."""
    chars_left, documents_left = cut.edge_chars, cut.edge_documents
    taken: list[int] = []
    for size, copies in zip(scan.count_chars(rows["text"]).tolist(), rows["count"].to_pylist(), strict=True):
        count = max(0, min(copies, documents_left, (chars_left + size // 2) // size))
        taken.append(count or int(at_least_one and not taken))
        chars_left, documents_left = chars_left - taken[-1] * size, documents_left - taken[-1]
    counts = np.array(taken, np.int64)
    return rows.set_column(2, "count", pa.array(counts)).filter(counts > 0)


def _warn_of_scripts(context: Context, excerpts: Mapping[str, pa.Table]) -> None:
    facts = context.facts["read"]
    for lang in context.languages:
        # An excerpt of word counts holds mostly rare words, so for such input the survey counted all the letters.
        letters = facts.get("letters_of_words", {}).get(lang, {})
        if 4 * sum(letters.values()) <= facts["languages"][lang]["chars"]:
            letters = scan.script_counts(excerpts[lang]["text"], excerpts[lang]["count"].to_numpy())
        if not context.settings.is_code(lang):
            warn_of_script(lang, letters, context.settings.scripts.get(lang))


def _warn_of_discarded(chars: Mapping[str, tuple[int, int]]) -> None:
    """Logs one warning for all languages that lose most of their text. Takes their characters: kept, and in all."""
    losses = sorted((kept / total, lang) for lang, (kept, total) in chars.items() if 2 * kept < total)
    if not losses:
        return
    named = [
        f"{100 - 100 * part:.0f}% of {lang} ({chars[lang][0]:,} of {chars[lang][1]:,} characters kept)"
        for part, lang in losses[:_MOST_NAMED]
    ]
    more = f", and over half of {len(losses) - len(named)} more" if len(losses) > len(named) else ""
    log.warning(
        "Sampling discards %s%s. To balance the languages and keep all text, use --parity weights or "
        "--set vocab_share.NAME=0.1 in place of a sample.",
        *(", ".join(named), more),
    )


def _depends_on(settings: Settings) -> object:
    limits = settings.pick("sample_chars", "share") if settings.limits_chars else None
    return [limits, settings.sample_documents, _holds_out(settings)]


STAGE = Stage("sample", _run, after=("read",), depends_on=_depends_on)
