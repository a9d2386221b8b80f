"""A report's figures as tables of strings, for the terminal and for the page."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from equitok.core.columns import aligned

_MOST_LISTED = 8


class Column(NamedTuple):
    key: str
    title: str
    format: str


PER_LANGUAGE = (
    Column("tokens", "tokens", ","),
    Column("tokens_per_word", "tokens/word", ".3f"),
    Column("chars_per_token", "chars/token", ".3f"),
    Column("bytes_per_token", "bytes/token", ".3f"),
    Column("common_words_split", "common words split", ","),
    Column("byte_fragment_rate", "fragments", ".2%"),
    Column("vocabulary_use", "vocab used", ".1%"),
    Column("renyi_efficiency", "Rényi", ".3f"),
    Column("bigram_bits_per_byte", "bits/byte", ".3f"),
    Column("lines_changed", "lines changed", ","),
    Column("round_trip_failures", "failed round trips", ","),
)
BOUNDARIES = tuple(
    Column(f"{kind}_{key}", f"{source} {title}", ".3f")
    for kind, source in (("boundary", "gold"), ("truth", "truth"))
    for key, title in (("precision", "precision"), ("recall", "recall"), ("f1", "F1"))
)
OVERALL = (
    Column("vocab_size", "vocabulary", ","),
    Column("tokens", "tokens", ","),
    Column("max_over_min", "token parity", ".3f"),
    Column("gini", "Gini", ".4f"),
    Column("chars_per_token_max_over_min", "chars/token parity", ".3f"),
    Column("vocabulary_use", "vocab used", ".1%"),
    Column("renyi_efficiency", "Rényi", ".3f"),
    Column("bigram_bits_per_byte", "bits/byte", ".3f"),
    Column("codes", "codes", ","),
    Column("atomic_codes", "as one token", ","),
    Column("atomicity", "atomicity", ".2%"),
)


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    labels: int
    """How many of the columns hold names."""

    def as_text(self) -> str:
        return aligned([self.header, *self.rows], self.labels)


def _table(labels: list[str], columns: Sequence[Column], rows: list[tuple[list[str], Mapping[str, Any]]]) -> Table:
    """Formats each row's figures. Columns and rows that have no figure are left out."""
    columns = [column for column in columns if any(figures.get(column.key) is not None for _, figures in rows)]
    body = [
        [*names, *("-" if figures.get(key) is None else format(figures[key], spec) for key, _, spec in columns)]
        for names, figures in rows
        if any(column.key in figures for column in columns)
    ]
    return Table([*labels, *(column.title for column in columns)], body, len(labels))


def costs(report: Mapping[str, Any], figures: Mapping[str, Any]) -> dict[str, float]:
    """Returns each language's cost under one of the report's tokenizers, in its `unit`."""
    return {lang: figures["languages"][lang]["tokens"] / unit(report, lang) for lang in report["texts"]}


def unit(report: Mapping[str, Any], lang: str) -> float:
    """Returns what a language's tokens are divided by: 1 for parallel text, or else its thousands of characters."""
    return 1 if lang in report["parallel_languages"] else max(report["texts"][lang]["chars"], 1) / 1000


def worst_first(report: Mapping[str, Any]) -> list[str]:
    """Returns the parallel languages and then the others, the most expensive of each first."""
    cost, parallel = costs(report, report), set(report["parallel_languages"])
    return sorted(report["languages"], key=lambda lang: (lang not in parallel, -cost.get(lang, -1), lang))


def tables(report: Mapping[str, Any]) -> dict[str, Table]:
    """Returns the tables `languages`, `boundaries`, `all`, `sizes` and `compute`. A table may have no rows."""
    subjects = [report, *report["baselines"]]
    by_language: list[tuple[list[str], Mapping[str, Any]]] = [
        (["" if subject is not report else lang, subject["name"]], subject["languages"][lang])
        for lang in worst_first(report)
        for subject in subjects
    ]
    return {
        "languages": _table(["language", "tokenizer"], PER_LANGUAGE, by_language),
        "boundaries": _table(["language", "tokenizer"], BOUNDARIES, by_language),
        "all": _table(["tokenizer"], OVERALL, [([each["name"]], {**each, **each["all"]}) for each in subjects]),
        "sizes": _sizes(report),
        "compute": _compute(report),
    }


def _sizes(report: Mapping[str, Any]) -> Table:
    """Has a column for each vocabulary size that was trained, and a row of tokens for each language."""
    sizes = report["sizes"].values()
    rows = [
        [lang, *(f"{each['languages'][lang]['tokens']:,}" for each in sizes)]
        for lang in worst_first(report)
        if lang in report["texts"]
    ]
    rows.append(["all", *(f"{each['all']['tokens']:,}" for each in sizes)])
    if all(each["all"]["max_over_min"] for each in sizes):
        rows.append(["token parity", *(f"{each['all']['max_over_min']:.3f}" for each in sizes)])
    return Table(["tokens at size", *(f"{int(size):,}" for size in report["sizes"])], rows if sizes else [], 1)


def _compute(report: Mapping[str, Any]) -> Table:
    """Has the same columns as `_sizes`, and two rows for each model: its compute and its embeddings."""
    rows = []
    for name, model in (report["compute"]["models"] if report["compute"] else {}).items():
        least = max(model["sizes"][model["cheapest"]]["flops"], 1)
        extra = {size: f"+{cost['flops'] / least - 1:.1%}" for size, cost in model["sizes"].items()}
        rows.append([name, "compute", *(extra | {model["cheapest"]: "cheapest"}).values()])
        rows.append(
            ["", "embeddings", *(f"{cost['embedding_parameters'] / 1e6:,.1f}M" for cost in model["sizes"].values())]
        )
    return Table(["model", "cost at size", *(f"{int(size):,}" for size in report["sizes"])], rows, 2)


def text_notes(report: Mapping[str, Any]) -> list[str]:
    """Returns sentences that say whether each text was used in training, and which texts are parallel."""
    by_note: dict[str, list[str]] = {}
    for lang, text in report["texts"].items():
        by_note.setdefault(text["note"], []).append(f"{lang} ({text['origin']})")
    notes = [f"The text for {listed(names)} {note}." for note, names in by_note.items()]
    parallel = report["parallel_languages"]
    others = [lang for lang in report["texts"] if lang not in parallel]
    if parallel and others:
        notes.append(f"Token parity and Gini cover the {len(parallel)} parallel texts, and leave out {listed(others)}.")
    elif len(others) > 1:
        notes.append("The texts are not parallel, so token parity and Gini are left out.")
    return notes


def listed(names: Sequence[str]) -> str:
    """Returns the names with commas between them, or the first few and how many more there are."""
    if len(names) > _MOST_LISTED:
        return f"{', '.join(names[: _MOST_LISTED // 2])} and {len(names) - _MOST_LISTED // 2} more"
    return ", ".join(names)


def as_text(report: Mapping[str, Any]) -> str:
    """Returns the report's tables and notes for a terminal."""
    blocks = [table.as_text() for table in tables(report).values() if table.rows]
    return "\n\n".join([*blocks, "\n".join(text_notes(report))])


def sizes_as_text(report: Mapping[str, Any]) -> str:
    """Returns the two tables that compare vocabulary sizes, for a terminal."""
    return "\n\n".join(table.as_text() for table in (_sizes(report), _compute(report)) if table.rows)
