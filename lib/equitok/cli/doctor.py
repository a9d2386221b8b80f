"""`equitok doctor`."""

import click


@click.command("doctor")
@click.option("--master", metavar="URL", help="A Spark master, or sc://HOST for Spark Connect. Default: local.")
@click.option("--out", metavar="RUN", help="A path to try writing a table to. Nothing is left there.")
def command(master: str | None, out: str | None) -> int:
    """Check Java, Spark, the executors and the output path."""
    from equitok.spark.doctor import examine

    healthy = True
    for finding in examine(master, out):
        click.echo(f"{'ok' if finding.ok else 'FAILED':<7}{finding.subject:<10}{finding.detail}")
        healthy &= finding.ok
    return 0 if healthy else 1
