"""`equitok evaluate`: measures a tokenizer on the user's text, beside any baselines."""

import json

import click

from equitok.cli import options
from equitok.cli.options import Pairs


@click.command("evaluate")
@click.argument("run")
@options.per_language("--text", required=True, help="A language's text, in any form that --lang takes. Repeatable.")
@options.per_language("--gold", metavar="LANG=TSV", help="Lines of a word, a tab and its morphemes, for boundary F1.")
@click.option("--truth", metavar="FILE", help="Known morphemes, one per line, that tokens should line up with.")
@click.option(
    "--baseline",
    "baselines",
    multiple=True,
    metavar="[NAME=]PATH",
    help="A run, a tokenizer file, a hub name, or `plain` for plain BPE of the same size. NAME labels it.",
)
@options.per_language("--fit", help="Other text to fit a language's bigram model on. Default: cross-validation.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--out", metavar="DIR", help="Also write report.json and report.html to DIR/report.")
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="The setting text_field or quote_corpus."
)
def command(
    run: str,
    text: Pairs,
    gold: Pairs,
    truth: str | None,
    baselines: tuple[str, ...],
    fit: Pairs,
    as_json: bool,
    out: str | None,
    assignments: tuple[str, ...],
) -> None:
    """Measure RUN: cost, parity, boundaries and round trips. RUN may be anything that --baseline takes."""
    from equitok.commands.evaluate import evaluate
    from equitok.evaluation.tables import as_text
    from equitok.settings import recipes

    overrides = recipes.parse_assignments(assignments)
    for name in sorted(overrides.keys() - {"text_field", "quote_corpus"}):
        raise click.UsageError(f"evaluate has no setting {name!r}. It takes only text_field and quote_corpus.")
    report = evaluate(
        run,
        options.one_each("--text", text),
        gold=options.one_each("--gold", gold),
        truth=truth,
        baselines=baselines,
        fit=options.one_each("--fit", fit),
        out=out,
        **recipes.load("plain", overrides).pick("text_field", "quote_corpus"),
    )
    click.echo(json.dumps(report, indent=1) if as_json else as_text(report))
    failures = sum(figures.get("round_trip_failures", 0) for figures in report["languages"].values())
    if failures and report["spells_everything"]:
        raise click.ClickException(f"{failures:,} lines do not survive a round trip through {run}.")
