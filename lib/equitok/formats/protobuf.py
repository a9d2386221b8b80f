"""Reads and writes the wire format of Protocol Buffers, for SentencePiece's `.model` files."""

from collections.abc import Iterable, Iterator

Field = tuple[int, int, int | bytes]
"""A field's number, its wire type and its value."""

VARINT, BYTES, FIXED32 = 0, 2, 5
_SIZES = {1: 8, FIXED32: 4}


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := data[at]) > 127 and shift < 70:
        value, shift, at = value | (byte & 127) << shift, shift + 7, at + 1
    return value | byte << shift, at + 1


def read_fields(data: bytes) -> Iterator[Field]:
    """Yields a message's fields in order. Raises IndexError or KeyError if it is malformed."""
    at = 0
    while at < len(data):
        tag, at = _read_varint(data, at)
        size, at = _read_varint(data, at) if tag & 7 in (VARINT, BYTES) else (_SIZES[tag & 7], at)
        if tag & 7 == VARINT:
            yield tag >> 3, VARINT, size
        elif (at := at + size) > len(data):
            raise IndexError("a field goes past the end")
        else:
            yield tag >> 3, tag & 7, data[at - size : at]


def _varint(value: int) -> bytes:
    value %= 1 << 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def write_fields(fields: Iterable[Field]) -> bytes:
    """Returns the message that has these fields."""
    return b"".join(
        _varint(number << 3 | kind)
        + (_varint(value) if isinstance(value, int) else _varint(len(value)) + value if kind == BYTES else value)
        for number, kind, value in fields
    )
