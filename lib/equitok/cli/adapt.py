"""`equitok adapt`: a model with another tokenizer."""

import click

from equitok.cli import options
from equitok.cli.options import Pairs


@click.command("adapt")
@click.argument("model")
@click.option("--tokenizer", required=True, metavar="RUN", help="An extended, resized or new tokenizer.")
@click.option("--out", required=True, metavar="DIR", help="A new or empty folder, as a path or a URI.")
@click.option(
    "--pad-to-multiple",
    type=int,
    metavar="M",
    help="Pad the embeddings to a multiple of M rows. Default: as the model's were padded.",
)
@options.per_language("--check", help="Print bits per byte on this text, before and after. Repeatable. Needs torch.")
def command(model: str, tokenizer: str, out: str, pad_to_multiple: int | None, check: Pairs) -> None:
    """Give MODEL another tokenizer, and write a folder that transformers loads.

    MODEL is a folder, a URI or a hub name. Tokens that it had keep their embeddings. New ones start from their pieces,
    and need training.
    """
    from equitok.commands.adapt import adapt

    done = adapt(model, tokenizer, out, pad_to_multiple=pad_to_multiple, check=options.one_each("--check", check))
    click.echo(f"Model: {out} ({done.kept:,} tokens kept, {done.new:,} new, {done.dropped:,} dropped)")
    for lang, (before, after) in done.bits_per_byte.items():
        click.echo(f"{lang}: {before:.3f} bits per byte before, {after:.3f} after ({after / before - 1:+.1%})")
