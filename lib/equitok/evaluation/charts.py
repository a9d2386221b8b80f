"""The numbers behind the report's charts, with every point placed from 0 to 1 along each axis."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from equitok.evaluation.tables import costs, unit, worst_first

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Curves:
    """A chart of each language's cost against the size of the vocabulary."""

    sizes: list[int]
    x_ticks: Points
    """Each tick's place and its value."""
    y_ticks: Points
    lines: dict[str, Points]
    median: Points


@dataclass(frozen=True)
class Group:
    """Languages whose costs can be compared, the most expensive first."""

    unit: str
    costs: dict[str, list[float]]
    """Each language's cost under the tokenizer, and then under each baseline."""
    curves: Curves | None


def groups(report: Mapping[str, Any]) -> list[Group]:
    """Returns a group of the parallel languages and a group of the others. An empty group is left out."""
    all_costs = [costs(report, each) for each in (report, *report["baselines"])]
    ordered = [lang for lang in worst_first(report) if lang in report["texts"]]
    split = len(report["parallel_languages"])
    members = {"tokens for the same content": ordered[:split], "tokens per 1,000 characters": ordered[split:]}
    return [
        Group(name, {lang: [each[lang] for each in all_costs] for lang in languages}, _curves(report, languages))
        for name, languages in members.items()
        if languages
    ]


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers, from at most `low` to at least `high`."""
    span = max(high - low, 4)
    power = 10 ** math.floor(math.log10(span / 4))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power * 6 >= span)
    first = math.floor(low / step)
    return [index * step for index in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _curves(report: Mapping[str, Any], languages: Sequence[str]) -> Curves | None:
    """Draws the sizes that were trained or, if there are none, the sizes that `equitok resize` would make."""
    if trained := report["sizes"]:
        sizes = [int(size) for size in trained]
        tokens = {lang: [each["languages"][lang]["tokens"] for each in trained.values()] for lang in languages}
    else:
        sizes, tokens = (report["curve"]["vocab_sizes"], report["curve"]["tokens"]) if report["curve"] else ([], {})
    if len(sizes) < 2:
        return None
    lines = {lang: [count / unit(report, lang) for count in tokens[lang]] for lang in languages}
    y_ticks = _ticks(min(map(min, lines.values())), max(map(max, lines.values())))

    def across(size: float) -> float:
        return float((size - sizes[0]) / (sizes[-1] - sizes[0]))

    def up(cost: float) -> float:
        return (cost - y_ticks[0]) / (y_ticks[-1] - y_ticks[0])

    def placed(line: Sequence[float]) -> Points:
        return list(zip(map(across, sizes), map(up, line), strict=True))

    return Curves(
        sizes=sizes,
        x_ticks=[(across(tick), tick) for tick in _ticks(sizes[0], sizes[-1]) if sizes[0] <= tick <= sizes[-1]],
        y_ticks=[(up(tick), tick) for tick in y_ticks],
        lines={lang: placed(line) for lang, line in lines.items()},
        median=placed([median(column) for column in zip(*lines.values(), strict=True)]),
    )
