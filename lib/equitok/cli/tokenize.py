"""`equitok tokenize`."""

import click

from equitok.cli import options
from equitok.cli.options import Pairs


@click.command("tokenize")
@click.argument("run")
@options.corpus_options
@click.option("--out", required=True, metavar="DIR", help="Where the shards go. Finished ones are not made again.")
@click.option("--format", "form", type=click.Choice(["delta", "megatron"]), default="delta", show_default=True)
@click.option("--eos", metavar="TOKEN", help="The special token that ends each document. Default: the tokenizer's.")
@click.option("--no-eos", is_flag=True, help="Add nothing to the end of a document.")
@click.option("--bos/--no-bos", default=None, help="Start each document with BOS. Default: if the tokenizer does.")
@click.option("--allow-special", is_flag=True, help="Give special tokens in the text their own ids.")
@click.option("--validation", type=float, metavar="PART", help="Set this part of the documents aside, as in 0.001.")
@click.option(
    "--temperature",
    type=float,
    metavar="T",
    help="In Megatron's blends, weigh a language by its tokens to the power 1/T. Default: 1.",
)
@options.backend_options
@options.set_option
def command(
    run: str,
    langs: Pairs,
    tables: tuple[str, ...],
    out: str,
    form: str,
    eos: str | None,
    no_eos: bool,
    bos: bool | None,
    allow_special: bool,
    validation: float | None,
    temperature: float | None,
    master: str | None,
    in_process: bool,
    assignments: tuple[str, ...],
) -> None:
    """Encode a corpus into a Delta table of ids, or Megatron shards."""
    from equitok.backend.workplace import named_uris
    from equitok.commands.placement import choose_cluster
    from equitok.commands.tokenize import tokenize_with
    from equitok.settings import recipes
    from equitok.tokenizing.manifest import summary
    from equitok.tokenizing.options import Options

    if eos is not None and no_eos:
        raise click.UsageError("Give --eos or --no-eos, not both.")
    overrides = recipes.parse_assignments(assignments)
    chosen = Options(form, not no_eos if eos is None else eos, bos, allow_special, validation, temperature)
    inputs = options.inputs(langs, tables)
    cluster = choose_cluster(master, in_process=in_process, locations=named_uris(inputs, out))
    manifest = tokenize_with(run, inputs, out, chosen, overrides, cluster)
    click.echo(summary(manifest))
    click.echo(f"Ids:       {out} ({form}, {manifest['id_type']})")
    if blends := [f"{out.rstrip('/')}/{name}" for name in manifest["files"] if name.endswith(".blend")]:
        click.echo(f"Blends:    {', '.join(blends)}")
    click.echo(f"Tokenizer: sha256 {manifest['tokenizer_sha256']}")
