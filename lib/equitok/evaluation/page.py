"""Renders a report as one HTML file that needs no network and no script. Jinja escapes all text."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from equitok.core.version import __version__
from equitok.evaluation.audit import KINDS
from equitok.evaluation.audit.display import setting
from equitok.evaluation.charts import Points, groups
from equitok.evaluation.examples import NO_EXAMPLES
from equitok.evaluation.tables import listed, tables, text_notes, worst_first

if TYPE_CHECKING:
    from jinja2 import Template

COLOURS = 8
"""Up to this many languages share a chart. With more, each gets its own, and long lists are folded."""


@cache
def template() -> "Template":
    """Returns the page's template. The first call takes a tenth of a second."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # it is rendered once, and optimising takes longer than that
    )
    environment.filters |= {"points": _points, "quoted": repr}
    return environment.get_template("report.html")


def render(report: Mapping[str, Any]) -> str:
    """Returns the page for a report of `evaluate`."""
    audit = report.get("audit")
    return template().render(
        report=report,
        subjects=[report, *report["baselines"]],
        version=__version__,
        names=listed(list(report["texts"])),
        notes=text_notes(report),
        flattered=any(text["role"] != "unseen" for text in report["texts"].values()),
        tables=tables(report),
        groups=groups(report),
        order=[lang for lang in worst_first(report) if report["examples"].get(lang, NO_EXAMPLES) != NO_EXAMPLES],
        colours=COLOURS,
        audit=audit,
        kinds=KINDS,
        forbidden=audit and audit["forbidden_tokens"] and setting(audit),
        seconds=report.get("stage_seconds", {}),
    )


def _points(line: Points, left: float, bottom: float, width: float, height: float) -> str:
    """Returns the `points` attribute of an SVG polyline that is scaled to fill a box."""
    return " ".join(f"{left + width * x:.1f},{bottom - height * y:.1f}" for x, y in line)
