"""`equitok extend`: adds languages to an existing tokenizer."""

import click

from equitok.cli import options
from equitok.cli.options import Pairs
from equitok.cli.process import prepare_process


@click.command("extend")
@click.argument("base")
@options.corpus_options
@click.option("--add", required=True, type=int, metavar="N", help="How many tokens to learn.")
@click.option("--out", required=True, metavar="RUN", help="The run's folder. Finished stages in it are skipped.")
@options.per_language("--test", help="Text for the report, in a new language or an old one.")
@options.baseline_option
@options.backend_options
@options.set_option
def command(
    base: str,
    langs: Pairs,
    tables: tuple[str, ...],
    add: int,
    out: str,
    test: Pairs,
    baselines: tuple[str, ...],
    master: str | None,
    in_process: bool,
    assignments: tuple[str, ...],
) -> None:
    """Add tokens to BASE: a run, a tokenizer's folder or file, or a hub name."""
    if in_process:
        prepare_process()
    from equitok.backend.workplace import named_uris
    from equitok.commands.extend import RECIPE, extension_settings
    from equitok.commands.placement import choose_cluster
    from equitok.pipeline import training
    from equitok.pipeline.manifest import summary
    from equitok.settings import recipes

    flags = {"test": options.one_each("--test", test), "baselines": baselines}
    given = recipes.with_flags(assignments, {name: flag for name, flag in flags.items() if flag})
    settings, inputs = recipes.load(RECIPE, extension_settings(base, add, given)), options.inputs(langs, tables)
    cluster = choose_cluster(master, in_process=in_process, locations=named_uris(inputs, out))
    click.echo(summary(training.run(inputs, settings, out, cluster), out))
