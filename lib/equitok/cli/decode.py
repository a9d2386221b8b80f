"""`equitok decode`: streams ids, and prints their text."""

import click

from equitok.cli.streams import read_chunks, write_chunk
from equitok.core.errors import EquitokError

_DIGITS = b"0123456789"
_SEPARATORS = bytes.maketrans(b"[],", b"   ")
_LONGEST_ID = 18


def _ids(text: bytes) -> list[int]:
    words = text.translate(_SEPARATORS).split()
    if words and not (b"".join(words).isdigit() and max(map(len, words)) <= _LONGEST_ID):
        wrong = next(word for word in words if not word.isdigit() or len(word) > _LONGEST_ID)
        raise EquitokError(f"{wrong[:30].decode(errors='replace')!r} is not an id. Give what `equitok encode` prints.")
    return [*map(int, words)]


@click.command("decode")
@click.argument("run")
@click.argument("file", default="-")
@click.option("--skip-special", is_flag=True, help="Leave special tokens out.")
def command(run: str, file: str, skip_special: bool) -> None:
    """Print the text of the ids in a file, or on standard input.

    Ids are separated by white space or commas. Nothing is added to the text, not even a final line break.
    """
    from equitok.runtime import Tokenizer

    stream = Tokenizer.load(run).decode_stream(skip_special=skip_special)
    unfinished = b""
    for chunk in read_chunks(file):
        text = unfinished + chunk
        cut = len(text.rstrip(_DIGITS))
        whole, unfinished = (text[:cut], text[cut:]) if len(text) - cut <= _LONGEST_ID else (text, b"")
        write_chunk(stream.feed(_ids(whole)).encode())
    write_chunk((stream.feed(_ids(unfinished)) + stream.finish()).encode())
