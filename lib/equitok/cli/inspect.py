"""`equitok inspect`: shows how a text is cut into tokens."""

import unicodedata
from itertools import cycle

import click

_BACKGROUNDS = (153, 223, 157, 218, 229, 183)  # pale colours of the 256-colour palette


def _visible(text: str) -> str:
    """Escapes control characters, so that the terminal does not act on them."""
    return "".join(ascii(letter)[1:-1] if unicodedata.category(letter) == "Cc" else letter for letter in text)


def _groups(ids: list[int], spans: list[tuple[int, int]]) -> list[tuple[int, int, list[int]]]:
    """Groups the tokens that share a character, and returns each group's start, end and ids."""
    groups: list[tuple[int, int, list[int]]] = []
    for index, (start, end) in zip(ids, spans, strict=True):
        members = [index]
        if groups and start < groups[-1][1]:
            start, _, earlier = groups.pop()
            members = earlier + members
        groups.append((start, end, members))
    return groups


@click.command("inspect")
@click.argument("run")
@click.argument("text")
@click.option("--allow-special", is_flag=True, help="Give special tokens in the text their own ids.")
@click.option("--color/--no-color", default=None, help="Default: colour on a terminal.")
def command(run: str, text: str, allow_special: bool, color: bool | None) -> None:
    """Show a text's tokens in colour, with their ids."""
    from equitok.runtime import Tokenizer

    ids, spans = Tokenizer.load(run).encode_with_offsets(text, allow_special)
    groups = _groups(ids, spans)
    labels = [" ".join(map(str, members)) for _, _, members in groups]
    pieces = [
        click.style(_visible(text[start:end]), fg=16, bg=background)
        for (start, end, _), background in zip(groups, cycle(_BACKGROUNDS))
    ]
    width = max(map(len, labels), default=0)
    rows = [f'{label:>{width}}  "{piece}"' for label, piece in zip(labels, pieces, strict=True)]
    summary = f"tokens: {len(ids)}, characters: {len(text)}, words: {len(text.split())}"
    click.echo("\n".join(["".join(pieces), "", *rows, "", summary]), color=color)
