"""`equitok clean`."""

from pathlib import Path

import click


@click.command("clean")
@click.argument("run", type=click.Path(path_type=Path))
def command(run: Path) -> None:
    """Free a run's intermediate tables.

    The tokenizer, the report and the rejected records stay. Training with other settings then reads the corpus again.
    """
    from equitok.pipeline import tables

    click.echo(f"Freed {tables.free(run) / 1e6:,.1f} MB.")
