"""`equitok train`, which is also what every job in jobs/ runs."""

from typing import Any

import click

from equitok.cli import options
from equitok.cli.options import Pairs
from equitok.cli.process import prepare_process


@click.command("train")
@options.corpus_options
@click.option("--out", required=True, metavar="RUN", help="The run's folder. Finished stages in it are skipped.")
@click.option("--recipe", default="balanced", show_default=True, help="A built-in recipe, or a .toml file.")
@click.option("--vocab-size", type=int, help="The final size, special tokens included.")
@click.option("--num-merges", type=int, help="How many merges to learn, instead of --vocab-size.")
@options.per_language("--dev", help="Text on which parity is measured.")
@options.per_language("--test", help="Text for the report, which never steers training.")
@options.baseline_option
@click.option("--sample-chars", type=int, help="Train on this many characters in all.")
@options.per_language("--share", metavar="LANG=W", help="A language's weight. It discards no text. Default: 1.")
@click.option("--morphemes", type=click.Choice(["off", "pua", "guide"]), help="How morphemes shape tokens.")
@click.option("--parity", type=click.Choice(["off", "weights", "chars", "parallel"]), help="How costs are equalised.")
@click.option("--phrases", type=int, help="How many tokens are learned last, when words may join.")
@click.option("--truth", metavar="FILE", help="Known morphemes, one per line.")
@click.option("--engine", type=click.Choice(["auto", "driver", "sharded"]), help="Where merges are learned.")
@options.backend_options
@click.option("--verbose", is_flag=True, default=None, help="Log every thousandth merge.")
@click.option("--until", metavar="STAGE", help="Stop after this stage.")
@options.set_option
def command(
    langs: Pairs,
    tables: tuple[str, ...],
    out: str,
    recipe: str,
    master: str | None,
    in_process: bool,
    until: str | None,
    assignments: tuple[str, ...],
    **flags: Any,
) -> None:
    """Train a tokenizer. Flags override the recipe."""
    if in_process:
        prepare_process()
    from equitok.backend.workplace import named_uris
    from equitok.commands.placement import choose_cluster
    from equitok.pipeline import training
    from equitok.pipeline.manifest import summary
    from equitok.pipeline.runner import STAGES
    from equitok.settings import recipes

    if until is not None and until not in STAGES:
        raise click.UsageError(f"--until takes one of {', '.join(STAGES)}, not {until!r}.")
    for name in ("dev", "test", "share"):
        flags[name] = options.one_each(f"--{name}", flags[name]) or None
    flags["baselines"] = flags["baselines"] or None
    given = {name: flag for name, flag in flags.items() if flag is not None}
    settings = recipes.load(recipe, recipes.with_flags(assignments, given))
    inputs = options.inputs(langs, tables)
    cluster = choose_cluster(master, in_process=in_process, locations=named_uris(inputs, out))
    click.echo(summary(training.run(inputs, settings, out, cluster, until), out))
