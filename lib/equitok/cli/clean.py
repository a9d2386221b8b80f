"""`equitok clean`."""

import click


@click.command("clean")
@click.argument("run")
def command(run: str) -> None:
    """Delete a run's tables, and all else that holds documents of the corpus.

    The tokenizer, the report and the rejected records stay. Training with other settings then reads the corpus again.
    """
    from equitok.commands.clean import clean

    click.echo(f"Freed {clean(run) / 1e6:,.1f} MB.")
