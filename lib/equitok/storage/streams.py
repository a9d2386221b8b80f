"""Opens files, and turns their bytes into UTF-8. xopen decompresses, and the standard library decodes."""

import codecs
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from equitok.core.errors import EquitokError, MissingFileError
from equitok.storage.locations import as_location

HEAD_BYTES = 1 << 16

# xopen does not know LZ4, nor the zstd of pzstd, which starts with a skippable frame. Arrow reads both.
_ARROW_CODECS = {b"\x04\x22\x4d\x18": "lz4", b"\x50\x2a\x4d\x18": "zstd"}
# What Arrow and the decompressors behind xopen raise for a damaged file. They share no base class.
_DAMAGE = ("ArrowInvalid", "EOFError", "IsalError", "LZMAError", "ZstdError", "error")

# Bytes that do not decode become invalid UTF-8, so that only the record that holds them is rejected.
_KEEP_INVALID = "equitok.keep_invalid"
codecs.register_error(_KEEP_INVALID, lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))


class Text:
    """A binary file, decompressed and read as UTF-8, which may be invalid. `head` is how it starts."""

    def __init__(self, file: IO[bytes], encoding: str) -> None:
        from xopen import xopen  # loads every decompressor

        codec = _ARROW_CODECS.get(file.read(4))
        file.seek(0)
        stream: Any = _arrow_stream(file, codec) if codec else xopen(file, "rb", threads=0)
        self.is_compressed = stream is not file
        self.bytes = io.BufferedReader(stream, HEAD_BYTES)
        self.raw_head = self.bytes.peek(HEAD_BYTES)
        self.encoding = _unicode_encoding(self.raw_head) or encoding
        errors = "surrogateescape" if self.encoding == "utf-8" else _KEEP_INVALID
        self.characters = io.TextIOWrapper(self.bytes, self.encoding, errors, newline="")
        self.head = self.raw_head.decode(self.encoding, "replace")

    @property
    def is_plain_utf8(self) -> bool:
        """Whether the file's own bytes are the text, so that it can be read from any offset."""
        return self.encoding == "utf-8" and not self.is_compressed

    def readinto(self, buffer: memoryview) -> int:
        """Reads UTF-8 into the buffer, and returns the number of bytes, which is 0 only at the end."""
        if self.encoding == "utf-8":
            return self.bytes.readinto(buffer)
        data = self.characters.read(len(buffer) // 4).encode(errors="surrogateescape")
        buffer[: len(data)] = data
        return len(data)


def _arrow_stream(file: IO[bytes], codec: str) -> Any:
    import pyarrow as pa

    return pa.CompressedInputStream(file, codec)


def _unicode_encoding(head: bytes) -> str | None:
    if (marked := json.detect_encoding(head)) in ("utf-8-sig", "utf-16", "utf-32"):
        return marked.removesuffix("-sig")
    # Libraries tell UTF-16 without a mark by its ASCII letters. Text in other scripts has only spaces and line ends.
    for name in ("utf-16-le", "utf-16-be") if b"\0" in head else ():
        if 2 * sum(map(head.decode(name, "ignore").count, " \n")) > head.count(b" ") + head.count(b"\n"):
            return name
    return None


@contextmanager
def open_binary(location: str | os.PathLike[str], size: int | None = None) -> Iterator[IO[bytes]]:
    """Opens a path or URI for reading. A failure to read inside the block raises an EquitokError that names it."""
    found = as_location(location)
    # A file opened by its descriptor has no name, so xopen goes by the content and not by the extension.
    with (
        naming_failures(str(found)),
        os.fdopen(os.open(found, os.O_RDONLY), "rb") if isinstance(found, Path) else found.open(size=size) as file,
    ):
        yield file


@contextmanager
def naming_failures(name: str) -> Iterator[None]:
    """Turns a failure to read or decompress the file `name` into an EquitokError."""
    try:
        yield
    except EquitokError:
        raise
    except FileNotFoundError as error:
        raise MissingFileError(f"No such file: {name}. Check the path.") from error
    except Exception as error:
        if reason := getattr(error, "strerror", None):
            raise EquitokError(f"Cannot read {name}: {reason}.") from error
        if isinstance(error, OSError | UnicodeError) or type(error).__name__ in _DAMAGE:
            raise damaged(name, error) from error
        raise


def damaged(name: str, error: Exception) -> EquitokError:
    """Returns the error for a file that a library could not make sense of."""
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    return EquitokError(f"{name} is damaged or cut short ({cause}). Fetch it again, or leave it out.")


def read_text(path: str | os.PathLike[str]) -> str:
    """Returns the text of a small file at a path or URI, with LF for every line end and no byte order marks.

    The file may be compressed, or in UTF-16. Raises EquitokError if it cannot be read or does not decode.
    """
    with open_binary(path) as file:
        text = Text(io.BytesIO(file.read()), "utf-8")
        content = re.sub(r"\r\n?", "\n", text.characters.read())
    if invalid := re.search("[\udc80-\udcff]", content):
        line = content.count("\n", 0, invalid.start()) + 1
        raise EquitokError(f"{path}:{line} is not valid {text.encoding.upper()}. Save the file as UTF-8.")
    return re.sub("(?m)^\ufeff+", "", content)


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    """Returns the lines of `read_text`, blank ones too. Only CR and LF end a line."""
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []
