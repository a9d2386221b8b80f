"""Finds what looks like an e-mail address, a phone number or a key, in running text and in a token on its own.

Whole documents are searched with Arrow's regex engine, RE2, which takes linear time.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_ADDRESS = r"[\w.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}"
_PHONE = (
    r"\+\d(?:[ ().-]{0,2}\d){7,14}\b"
    r"|(?:\(\d{3}\) ?|\b\d{3}[.-])\d{3}[.-]\d{4}\b"
    r"|\b0[1-9]\d{1,3}[ -]?\d{3,4}[ -]?\d{3,4}\b"
)
_KEY_PREFIX = r"(?:[sprg]k[-_](?:live|test|proj|ant)[-_]|sk-|gh[opsu]_|github_pat_|xox[abp]-|hf_|AKIA|AIza|eyJ)"
_LETTERS_AND_DIGITS = r"(?:[A-Za-z]+\d+[A-Za-z]+\d+[A-Za-z]|\d[A-Za-z]+\d+[A-Za-z]+\d)"

# A long run of letters and digits may be a name in source code, so a second look asks for a mix of the two.
_MAY_BE_PERSONAL = rf" ?(?:{_ADDRESS}|{_PHONE}|\b{_KEY_PREFIX}[\w-]{{12,}}|[A-Za-z0-9]{{20,}})"
_IS_PERSONAL = rf"@|^ ?[+(0-9][ ().0-9-]+$|^ ?{_KEY_PREFIX}.*\d|{_LETTERS_AND_DIGITS}"
_SEPARATOR = b"\xff"  # which UTF-8 never has

_MAIL_HOSTS = "gmail|googlemail|yahoo|hotmail|outlook|icloud|aol|proton|yandex|gmx"
_TOKEN_SHAPES = "|".join(
    (
        rf"[A-Za-z0-9]{{2}}@(?:[A-Za-z]{{2}}|$)|@[A-Za-z0-9-]+\.(?:com|org|net|edu|gov|[a-z]{{2}})\b|(?i:@(?:{_MAIL_HOSTS}))",
        rf"{_PHONE}|(?:^|\D)[1-9]\d\d-\d{{4}}(?:\D|$)|\+[1-9]\d{{4}}",
        rf"\b{_KEY_PREFIX}[\w-]*\d[A-Za-z]|\b{_KEY_PREFIX}[A-Z0-9]{{4}}|^\W?\w*{_LETTERS_AND_DIGITS}\w{{3,}}$",
        r"^\W?[a-z]{0,2}(?:[A-Z]{1,3}[a-z]{1,2}){4,}[A-Z]{0,3}$",
    )
)
_LONG_NUMBER = r"^\W{0,2}\d{7,15}$"
_NO_PHONE = "|".join(["12345", *(digit * 4 for digit in "0123456789")])
_TELLING = r"(?:[A-Za-z0-9].*){3}"

HIDDEN = "[hidden]"
# Hiding too much of an example does no harm, so these are wider than the patterns that find personal tokens.
_TO_HIDE = (
    r"(?<!\S)\S+?(?:@|%40)\S+",
    f"(?a:{_PHONE})",
    r"\d(?:[ .:-]?\d){6,}",  # an account, a card or a phone, in any script's digits
    r"(?a:\b\d{1,3}(?:\.\d{1,3}){3}\b|(?<![\w:])(?=[\da-f:]*\d)[\da-f]{0,4}(?::[\da-f]{0,4}){3,7})",  # IP addresses
    rf"(?a:\b{_KEY_PREFIX}[\w.-]{{8,}})",
    r"(?a:(?<![\w+/-])(?:(?=[A-Za-z_+/-]*\d)[\w+/-]{16,}|[\w+/-]{32,})=*)",
    r"(?a:(?<![\w+/-])[\w+/-]*?(?:[A-Z]{1,3}[a-z]{1,2}){5}[\w+/-]*)",  # random letters change their case often
    r"(?i:(?:key|token|secret|passw\w+|pwd)[\"']? *[=:]+ *|bearer )\S+",
)


def personal_spans(texts: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
    """Returns the addresses, phone numbers and keys in the texts, each with the space before it, and their rows."""
    data = texts.cast(pa.large_binary())
    rows = np.flatnonzero(_matches(data, _MAY_BE_PERSONAL))
    marked = pc.replace_substring_regex(data.take(rows), _MAY_BE_PERSONAL, _SEPARATOR + rb"\0" + _SEPARATOR)
    parts = pc.split_pattern(marked, _SEPARATOR)
    owners = pc.list_parent_indices(parts).to_numpy()
    inside = np.flatnonzero((np.arange(len(owners)) - parts.offsets.to_numpy()[owners]) % 2)
    inside = inside[_matches(parts.values.take(inside), _IS_PERSONAL)]
    return parts.values.take(inside).cast(pa.large_string()), rows[owners[inside]]


def blanked(text: bytes) -> bytes:
    """Returns a short text with NUL in place of each byte of what may be an address, a long number or a key."""
    characters = text.decode(errors="surrogateescape")
    hidden = [character.encode(errors="surrogateescape") for character in characters]
    for pattern in _TO_HIDE:
        for match in re.finditer(pattern, characters):
            hidden[match.start() : match.end()] = (bytes(len(data)) for data in hidden[match.start() : match.end()])
    return b"".join(hidden)


def look_personal(tokens: pa.Array) -> NDArray[np.bool_]:
    """Returns a mask of the tokens whose spelling alone looks like part of an address, a phone number or a key."""
    return _matches(tokens, _TOKEN_SHAPES) | _matches(tokens, _LONG_NUMBER) & ~_matches(tokens, _NO_PHONE)


def could_identify(tokens: pa.Array) -> NDArray[np.bool_]:
    """Returns a mask of the tokens with three or more ASCII letters or digits. A shorter one identifies nobody."""
    return _matches(tokens, _TELLING)


def _matches(strings: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(strings, pattern), bool)
