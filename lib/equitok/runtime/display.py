"""Formats tokens for people to read."""

from __future__ import annotations

import re
import unicodedata
from itertools import pairwise

_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def readable(token: bytes) -> str:
    """Returns a token as text. A byte that is only part of a character is written like <0xE1>."""
    return _STRAY_BYTE.sub(lambda byte: f"<0x{ord(byte[0]) & 0xFF:02X}>", token.decode(errors="surrogateescape"))


def marked(tokens: list[bytes]) -> list[str]:
    """Returns the tokens as text, with ## before each that continues a word and </w> after each that ends one."""
    texts = [token.decode(errors="surrogateescape") for token in tokens]
    joins = [_in_word(left[-1:]) and _in_word(right[:1]) for left, right in pairwise(["", *texts, ""])]
    pieces = []
    for token, (continues, continued) in zip(tokens, pairwise(joins), strict=True):
        piece = readable(token)
        if not piece.isspace():
            piece = "##" * continues + piece.removeprefix(" ") + "</w>" * (not continued and not piece[-1:].isspace())
        pieces.append(piece)
    return pieces


def _in_word(character: str) -> bool:
    return bool(character) and (unicodedata.category(character)[0] in "LMN" or bool(_STRAY_BYTE.match(character)))
