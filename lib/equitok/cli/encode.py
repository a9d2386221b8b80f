"""`equitok encode`: streams a text, and prints its ids."""

import click

from equitok.cli.streams import read_chunks, write_chunk


@click.command("encode")
@click.argument("run")
@click.argument("file", default="-")
@click.option("--allow-special", is_flag=True, help="Give special tokens in the text their own ids.")
def command(run: str, file: str, allow_special: bool) -> None:
    """Print the ids of a UTF-8 file, or of standard input.

    The input is one text, of any size. Ids are separated by spaces, and by a line break where the text has one.
    """
    from equitok.runtime import Tokenizer

    tokenizer = Tokenizer.load(run)
    stream = tokenizer.stream(allow_special)

    class Labels(dict[int, bytes]):
        def __missing__(self, index: int) -> bytes:
            separator = b"\n" if tokenizer.decode_bytes([index]).endswith(b"\n") else b" "
            return self.setdefault(index, b"%d%s" % (index, separator))

    label, held = Labels().__getitem__, b""
    for chunk in read_chunks(file):
        # A final space is held back, so that the output can end in a line break instead.
        text = held + b"".join(map(label, stream.feed(chunk)))
        write_chunk(text.removesuffix(b" "))
        held = b" " * text.endswith(b" ")
    if text := held + b"".join(map(label, stream.finish())):
        write_chunk(text[:-1] + b"\n")
