"""The sample stage: decides, by content hash, which documents train, and takes an excerpt of each language."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.backend.dataset import Dataset
from equitok.core.arrow import with_column
from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.pipeline import survey
from equitok.pipeline.buckets import BUCKETS, buckets, reaching
from equitok.pipeline.sampling import limits_chars
from equitok.pipeline.scripts import warn_of_script
from equitok.pipeline.stage import Context, Facts, Stage
from equitok.pipeline.stages import read
from equitok.settings import Settings
from equitok.settings.languages import check_languages
from equitok.storage.arrowfile import read_table, write_table
from equitok.text.batches import WEIGHTED, Batches, by_language
from equitok.text.splitter import scan

_EDGE, _EXCERPT = "work/edge.arrow", "work/excerpt.arrow"
_HELD_OUT_PART = 250
_MOST_NAMED = 3
_LEAST_HELD_OUT_CHARS = 20_000


@dataclass(frozen=True)
class _Cut:
    """One language's buckets: those below `excerpt` are its excerpt, and those from `start` up to `stop` train.

    Where no edge of a bucket is near enough to the target, bucket `stop` is cut document by document, and gives up to
    `edge_chars` characters in up to `edge_documents` documents.
    """

    excerpt: int
    start: int
    stop: int
    edge_chars: int = 0
    edge_documents: int = 0


def documents(context: Context) -> Dataset:
    """Returns the sampled documents, as WEIGHTED."""
    ranges = {lang: entry["buckets"] for lang, entry in context.facts["sample"]["languages"].items()}
    dataset = read.documents(context)
    if any(bounds != [0, BUCKETS] for bounds in ranges.values()):
        dataset = dataset.map(partial(_within, ranges, context.settings.seed), WEIGHTED)
    edge = read_table(context.run / _EDGE)
    return dataset.union(context.backend.scatter(edge)) if edge.num_rows else dataset


def _within(ranges: Mapping[str, list[int]], seed: int, batches: Batches) -> Batches:
    """Keeps the documents in each language's range of buckets. A language with no range keeps none."""
    for lang, batch in by_language(batches):
        if lang in ranges:
            places, (start, stop) = buckets(batch["text"], seed), ranges[lang]
            inside = (start <= places) & (places < stop)
            yield batch if inside.all() else batch.filter(inside)


def mostly_kept(context: Context, lang: str) -> bool:
    """Whether the sample has at least half of a language's text."""
    kept, whole = (context.facts[stage]["languages"][lang]["chars"] for stage in ("sample", "read"))
    return bool(2 * kept >= whole)


def difference(context: Context, whole: Collection[str]) -> Dataset | None:
    """Returns the WEIGHTED documents that turn all text of the languages `whole` into the sample, if it takes any.

    Those that are sampled out have negative counts. A language is read only if it needs more than the stage has stored.
    """
    stored, added, removed = [read_table(context.run / _EDGE)], {}, {}
    for lang, entry in context.facts["sample"]["languages"].items():
        start, stop = entry["buckets"]
        if lang not in whole:
            added[lang] = [start, stop]
        elif stop == BUCKETS and (held_out := _before(context, lang, start)) is not None:
            stored.append(held_out.set_column(2, "count", pc.negate(held_out["count"])))
        else:
            removed[lang] = [start, stop]
    known, parts = pa.concat_tables(stored), []
    if added or removed:
        text = read.documents(context, added | removed)
        parts.append(text.map(partial(_changes, added, removed, context.settings.seed), WEIGHTED))
    if known.num_rows:
        parts.append(context.backend.scatter(known))
    return reduce(lambda left, right: left.union(right), parts) if parts else None


def _before(context: Context, lang: str, bucket: int) -> pa.Table | None:
    """The documents before the first bucket that trains, unless the excerpt has only the start of one of them."""
    if not bucket:
        return WEIGHTED.empty_table()
    rows = _of_language(excerpts(context.run), lang).cast(WEIGHTED)
    chars = scan.count_chars(rows["text"]) @ rows["count"].to_numpy()
    return rows if chars == read.histogram(context, lang, "chars")[:bucket].sum() else None


def _changes(added: Mapping[str, list[int]], removed: Mapping[str, list[int]], seed: int, batches: Batches) -> Batches:
    """Keeps what lies inside the ranges `added` and, with negative counts, what lies outside the ranges `removed`."""
    for lang, batch in by_language(batches):
        if lang in removed:
            places = buckets(batch["text"], seed)
            rows = batch.filter((places < removed[lang][0]) | (removed[lang][1] <= places))
            yield with_column(rows, "count", pc.negate(rows["count"]))
        else:
            yield from _within(added, seed, iter([batch]))


def excerpt(run: Path, lang: str) -> pa.ChunkedArray:
    """Returns some of a language's documents, in no order. They do not train if the stage's facts say `held_out`."""
    return _of_language(read_table(run / _EXCERPT), lang)["text"]


def excerpts(run: Path) -> pa.Table:
    """Returns every language's `excerpt` as WEIGHTED. In a run that stored no counts, each document has 1."""
    table = read_table(run / _EXCERPT)
    return table if "count" in table.column_names else table.append_column("count", [np.ones(len(table), np.int64)])


def _letters(context: Context, lang: str, excerpt: pa.Table) -> dict[str, int]:
    """Letters by script. An excerpt of counted words would hold mostly rare ones, so all of them were counted."""
    facts = context.facts["read"]
    letters: dict[str, int] = facts.get("letters_of_words", {}).get(lang, {})
    if 4 * sum(letters.values()) > facts["languages"][lang]["chars"]:
        return letters
    return scan.script_counts(excerpt["text"], excerpt["count"].to_numpy())


def _of_language(table: pa.Table, lang: str) -> pa.Table:
    return table.filter(pc.equal(table["lang"], lang))


def _edge_documents(context: Context, cuts: Mapping[str, _Cut]) -> pa.Table:
    """The distinct documents of the buckets that are cut, in order. With none, no text is read."""
    if not any(cut.edge_documents for cut in cuts.values()):
        return WEIGHTED.empty_table()
    seed = context.settings.seed
    ranges = {lang: [cut.stop, cut.stop + 1] for lang, cut in cuts.items() if cut.edge_documents}
    (copies,) = read.documents(context, ranges).fork(partial(_within, ranges, seed), [WEIGHTED])
    found = copies.sum_counts().collect()
    found = found.append_column("hash", [scan.content_hash(found["text"], seed)])
    return found.sort_by([("hash", "ascending"), ("text", "ascending")]).drop_columns("hash")


def _needs_held_out(settings: Settings) -> bool:
    return settings.parity == "chars" and not settings.dev


def _targets(settings: Settings, available: Mapping[str, int]) -> dict[str, int]:
    if not limits_chars(settings):
        return dict(available)
    shares = {lang: Fraction(str(settings.share.get(lang, 1))) for lang in available}
    scarcest = min(available, key=lambda lang: available[lang] / shares[lang])
    unit = available[scarcest] / shares[scarcest]
    if settings.sample_chars:
        if settings.sample_chars > (most := int(unit * sum(shares.values()))):
            log.warning("%s has only enough text for a sample of %s characters in all.", scarcest, f"{most:,}")
        unit = min(unit, Fraction(settings.sample_chars) / sum(shares.values()))
    return {lang: max(1, int(unit * share)) for lang, share in shares.items()}


def _cut(chars: NDArray[np.int64], docs: NDArray[np.int64], excerpt: int, start: int, target: int, most: int) -> _Cut:
    char_sums, doc_sums = chars[start:].cumsum(), docs[start:].cumsum()
    whole = int(min(np.searchsorted(char_sums, target, "right"), np.searchsorted(doc_sums, most, "right")))
    stop = start + whole
    chars_left, docs_left = target - int(chars[start:stop].sum()), most - int(docs[start:stop].sum())
    if stop == BUCKETS or chars_left * 1000 <= target:
        return _Cut(excerpt, start, stop)
    return _Cut(excerpt, start, stop, chars_left, docs_left)


def _cut_edge(rows: pa.Table, cut: _Cut, *, nothing_else: bool) -> pa.Table:
    """Takes documents, and copies of a repeated one, while that brings the sample nearer to its target."""
    chars_left, docs_left = cut.edge_chars, cut.edge_documents
    taken: list[int] = []
    for size, copies in zip(scan.count_chars(rows["text"]).tolist(), rows["count"].to_pylist(), strict=True):
        count = max(0, min(copies, docs_left, (chars_left + size // 2) // size))
        taken.append(count or int(nothing_else and not taken))
        chars_left, docs_left = chars_left - taken[-1] * size, docs_left - taken[-1]
    rows = rows.set_column(2, "count", pa.array(taken, pa.int64()))
    return rows.filter(pc.greater(rows["count"], 0))


def _plan(
    context: Context, chars: Mapping[str, NDArray[np.int64]], docs: Mapping[str, NDArray[np.int64]]
) -> dict[str, _Cut]:
    settings = context.settings
    totals = {lang: int(counts.sum()) for lang, counts in chars.items()}
    ready = [lang for lang in chars if context.facts["read"]["languages"][lang]["ready_counts"]]
    if ready and (limits_chars(settings) or settings.sample_documents):
        raise EquitokError(
            f"{ready[0]} is given as word counts, which cannot be sampled. "
            "Use --set sample=all --set sample_documents=none, and --parity weights for balance."
        )
    slices = {lang: min(survey.EXCERPT_CHARS, total // _HELD_OUT_PART) for lang, total in totals.items()}
    ends = {lang: reaching(chars[lang], slices[lang]) for lang in chars}
    spare = all(
        slices[lang] >= _LEAST_HELD_OUT_CHARS and chars[lang][: ends[lang]].sum() <= 4 * slices[lang] for lang in chars
    )
    if _needs_held_out(settings) and spare and not ready:
        starts = ends
    else:
        starts, ends = dict.fromkeys(chars, 0), {lang: reaching(chars[lang], survey.EXCERPT_CHARS) for lang in chars}
    targets = _targets(settings, {lang: int(chars[lang][starts[lang] :].sum()) for lang in chars})
    most = settings.sample_documents or 1 << 62
    return {lang: _cut(chars[lang], docs[lang], ends[lang], starts[lang], targets[lang], most) for lang in chars}


def _warn_of_discarded(chars: Mapping[str, tuple[int, int]]) -> None:
    """One warning for all languages that lose most of their text. Takes each one's characters: kept, and in all."""
    losses = sorted((kept / total, lang) for lang, (kept, total) in chars.items() if 2 * kept < total)
    if not losses:
        return
    named = [
        f"{100 - 100 * part:.0f}% of {lang} ({chars[lang][0]:,} of {chars[lang][1]:,} characters kept)"
        for part, lang in losses[:_MOST_NAMED]
    ]
    more = f", and over half of {len(losses) - len(named)} more" if len(losses) > len(named) else ""
    log.warning(
        "Sampling discards %s%s. --parity weights balances without that, and --set vocab_share.NAME=0.1 gives a "
        "language more of the vocabulary and keeps all text.",
        *(", ".join(named), more),
    )


def run(context: Context) -> Facts:
    """Returns what each language keeps. Raises EquitokError if counted words would have to be sampled."""
    settings, backend = context.settings, context.backend
    check_languages(settings, context.languages)
    chars = {lang: read.histogram(context, lang, "chars") for lang in context.languages}
    docs = {lang: read.histogram(context, lang, "documents") for lang in context.languages}
    cuts = _plan(context, chars, docs)
    first = survey.excerpts(backend.load("survey"), {lang: cut.excerpt for lang, cut in cuts.items()})
    write_table(first, context.output(_EXCERPT))
    found = _edge_documents(context, cuts)

    edges, languages, sizes = [], {}, {}
    for lang, cut in cuts.items():
        if not settings.is_code(lang):
            warn_of_script(lang, _letters(context, lang, _of_language(first, lang)), settings.scripts.get(lang))
        kept = int(docs[lang][cut.start : cut.stop].sum())
        edge = _cut_edge(_of_language(found, lang), cut, nothing_else=not kept)
        edges.append(edge)
        copies = edge["count"].to_numpy()
        kept_chars = int(chars[lang][cut.start : cut.stop].sum() + scan.count_chars(edge["text"]) @ copies)
        languages[lang] = {
            "kept": kept + int(copies.sum()),
            "held_out": int(docs[lang][: cut.start].sum()),
            "chars": kept_chars,
            "buckets": [cut.start, cut.stop],
        }
        sizes[lang] = kept_chars, int(chars[lang].sum())
    _warn_of_discarded(sizes)
    write_table(pa.concat_tables(edges), context.output(_EDGE))
    return {"languages": languages, "held_out": any(cut.start for cut in cuts.values())}


def _depends_on(settings: Settings) -> object:
    limits = settings.pick("sample_chars", "share") if limits_chars(settings) else None
    return [limits, settings.sample_documents, _needs_held_out(settings)]


STAGE = Stage("sample", run, after=("read",), depends_on=_depends_on)
