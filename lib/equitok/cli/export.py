"""`equitok export`."""

import click

from equitok.exports import FORMATS


@click.command("export")
@click.argument("run")
@click.option("--format", "kind", type=click.Choice(list(FORMATS)), required=True)
@click.option("--out", required=True, metavar="FILE", help="A path or a URI. Only an earlier export is replaced.")
@click.option("--inexact", is_flag=True, help="Warn instead of refusing, if only some texts would get other ids.")
@click.option(
    "--converter", metavar="PATH", help="llama.cpp's convert_hf_to_gguf.py, to write a whole model. Needs torch."
)
def command(run: str, kind: str, out: str, inexact: bool, converter: str | None) -> None:
    """Write a tokenizer for llama.cpp, SentencePiece or tiktoken, or as one JSON file.

    A tokenizer on which that runtime would give other ids is refused with the reason. For tiktoken, FILE has the ranks,
    and FILE.json the pattern and the special tokens. Every command loads the JSON file in place of a run.
    With --converter, RUN is a model's folder, and the GGUF file gets its weights too.
    """
    from equitok.commands.export import export

    for name in export(run, kind, out, inexact=inexact, converter=converter):
        click.echo(f"Wrote {name}")
