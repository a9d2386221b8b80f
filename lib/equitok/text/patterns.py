"""Regular expressions from users and from tokenizer files.

tokenizer.json holds them in Oniguruma's syntax, and so does Equitok. The `regex` package runs a translation.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.core.native import Strings

if TYPE_CHECKING:
    import regex

_PARTS = re.compile(r"(?s)\\[xpP]\{[^}]*\}|\\.|\[:\^?\w+:\]|\[\^?\]?|\{\d*,?\d*\}\+?|\(\?[imsx]*(?:-[imsx]*)?[:)]|.")
_COUNT = re.compile(r"\{(\d*),?(\d*)\}\+?")
_ESCAPES = {r"\h": "[0-9A-Fa-f]", r"\H": "[^0-9A-Fa-f]", r"\z": r"\Z", r"\Z": r"(?=\n?\Z)", r"\e": r"\x1b"}
_JOINERS = r"\u200C\u200D"
"""These are word characters to the `regex` package and to Rust's engines, and not to Oniguruma."""
_IN_CLASS = {
    **dict.fromkeys((r"\w", r"\p{Word}", "[:word:]"), rf"[\w--[{_JOINERS}]]"),
    **dict.fromkeys((r"\W", r"\P{Word}", "[:^word:]"), rf"[\W{_JOINERS}]"),
    "[:digit:]": r"\d",
    "[:alnum:]": r"[\p{Alphabetic}\d]",
    "[:punct:]": r"[\p{P}\p{S}]",
}
_WORD = rf"[[\w²³¹¼½¾]--[{_JOINERS}]]"


def _boundaries(word: str) -> dict[str, str]:
    """Returns the two kinds of word boundary, spelled out for this class of word characters."""
    return {
        r"\b": f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))",
        r"\B": f"(?:(?<={word})(?={word})|(?<!{word})(?!{word}))",
    }


_OUTSIDE_CLASS = {
    **dict.fromkeys((r"\w", r"\p{Word}"), _WORD),
    **dict.fromkeys((r"\W", r"\P{Word}"), f"[^{_WORD}]"),
    **_boundaries(_WORD),
}
"""What Oniguruma means by these, in the syntax of the `regex` package."""
RUST_WORD, RUST_NO_WORD = rf"[\w{_JOINERS}]", rf"[^\w{_JOINERS}]"
"""What tiktoken and the `Whitespace` pre-tokenizer mean by \\w and \\W, in Oniguruma's syntax."""
_UNSHARED = re.compile(r"\\X|\(\?(?:[PR&|(]|[+-]?\d|[a-zA-Z-]*[a-hj-ln-wyzA-Z][a-zA-Z-]*[:)])")
"""Graphemes, recursion, Python's named groups and most flags, which Oniguruma lacks or runs in another way."""

MAX_COUNT = 100_000
"""The largest number that Oniguruma takes in a repeat such as `{2,5}`."""
MAX_UNROLLED = 250_000
"""The `regex` package compiles a repeat to one copy of its body for each required match. This limits all the copies."""


class PatternTooLargeError(EquitokError):
    """A pattern's repeats are too large to compile."""


def _parts(pattern: str) -> Iterator[tuple[str, bool]]:
    """Yields each escape, bracket, count or single character, and whether it is inside a character class."""
    depth = 0
    for part in _PARTS.findall(pattern):
        depth = max(depth + (part.startswith("[") and not part.endswith(":]")) - (part == "]"), 0)
        yield part, depth > 0


def _check_size(pattern: str, quoted: str = "") -> None:
    """Raises PatternTooLargeError if the pattern would be too large once its repeats are unrolled."""
    total, last = 0, 0  # the size so far, and the size of the item that a repeat would apply to
    group_starts: list[int] = []
    bare = re.sub(r"(\\.)|\(\?#[^)]*\)", r"\1", pattern)
    # Under the flag x, spaces and comments may stand even inside a count. Both readings must be small enough.
    if re.search(r"\(\?[a-zA-Z]*x", bare) and (dense := re.sub(r"(\\.)|\s|#.*", r"\1", bare)) != bare:
        _check_size(dense, quoted or pattern)
    for part, in_class in _parts(bare):
        count = None if in_class else _COUNT.fullmatch("{1,}" if part == "+" else part)
        if count:
            least, most = (int(number.lstrip("0")[:9] or 0) for number in count.groups())
            total, last = total + last * least, last * (least + 1)
            if max(least, most) > MAX_COUNT or total > MAX_UNROLLED + len(pattern):
                raise PatternTooLargeError(
                    f"The pattern {quoted or pattern!r:.200} repeats too much to compile. Keep each count, and the "
                    f"product of nested counts, at {MAX_COUNT:,} or less."
                )
        elif in_class or not (part.isspace() or part in "*?"):
            total, last = total + 1, 1
            if not in_class and part.startswith("(") and not part.endswith(")"):
                group_starts.append(total - 1)
            elif not in_class and part == ")" and group_starts:
                last = total - group_starts.pop()
        else:
            last = max(last, 1)


def _translate(pattern: str) -> str:
    parts = []
    for part, in_class in _parts(pattern):
        if part.startswith(r"\x{"):
            part = rf"\U{int(part[3:-1], 16):08X}"
        elif in_class and part in "|~":  # the regex package takes || and ~~ for set operators
            part = "\\" + part
        elif not in_class and part.startswith("{") and part.endswith("+"):
            raise EquitokError(f"{part} is possessive in some engines and not in others, so write (?>...) instead")
        elif not in_class and part.startswith("(?"):
            part = part.replace("m", "s")
        parts.append((_ESCAPES | (_IN_CLASS if in_class else _OUTSIDE_CLASS)).get(part, part))
    return "".join(parts)


@cache
def compiled(pattern: str) -> regex.Pattern[str]:
    """Compiles a pattern in Oniguruma's syntax. Raises EquitokError, quoting it, if it is invalid or too large."""
    import regex

    _check_size(pattern)
    try:
        return regex.compile(_translate(pattern), regex.VERSION1 | regex.MULTILINE)
    except (regex.error, ValueError, RecursionError) as error:
        raise EquitokError(f"The pattern {pattern!r:.200} is not a regular expression: {error}.") from None


def check_portable(pattern: str) -> None:
    """Raises EquitokError if `tokenizers` could not load the pattern, or would find other matches than Equitok."""
    position = 0
    for part, in_class in _parts(pattern):
        if found := (re.compile("--") if in_class else _UNSHARED).match(pattern, position):
            raise EquitokError(f"{found[0]} is not the same in every engine, so write the pattern without it.")
        position += len(part)


def compiled_python(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern in the syntax of Python's `re`. Raises EquitokError as `compiled` does."""
    _check_size(pattern)
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise EquitokError(f"The pattern {pattern!r:.200} is not a regular expression: {error}.") from None


def from_tiktoken(pattern: str) -> str:
    """Translates one of tiktoken's patterns into Oniguruma's syntax.

    In tiktoken, `x{1,3}+` is possessive, and `^` and `$` match only at the ends of the text. Raises EquitokError for
    the flags `m` and `s`, which mean other things in the two syntaxes.
    """
    parts: list[str] = []
    openings: list[int] = []  # where each open group or class starts in `parts`
    item = 0  # where the last whole item starts
    was_in_class = False
    for part, in_class in _parts(pattern):
        if part.endswith(":]"):
            raise EquitokError(f"Its pattern has the class {part}, which Equitok does not translate.")
        if not in_class and part.startswith("(?") and re.search("[ms]", part):
            raise EquitokError(f"Its pattern has the flags {part}, which Equitok does not translate.")
        if part.startswith("[") or (not in_class and part.startswith("(") and not part.endswith(")")):
            openings.append(len(parts))
        elif openings and part == ("]" if was_in_class else ")"):
            item = openings.pop()
        elif not in_class and part.startswith("{") and part.endswith("+"):
            parts.insert(item, "(?>")
            part = part[:-1] + ")"
        elif not in_class:
            item, part = len(parts), ({"^": r"\A", "$": r"\z"} | _boundaries(RUST_WORD)).get(part, part)
        parts.append({r"\w": RUST_WORD, r"\W": RUST_NO_WORD}.get(part, part))
        was_in_class = in_class
    return "".join(parts)


def to_tiktoken(pattern: str) -> str:
    """Returns the pattern with word characters spelled out, since tiktoken counts others among them."""
    word = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"
    parts = []
    for part, in_class in _parts(pattern):
        members = word if in_class else f"{word}²³¹¼½¾"
        spelled = {r"\w": f"[{members}]", r"\W": f"[^{members}]"} | ({} if in_class else _boundaries(f"[{members}]"))
        parts.append(spelled.get(part, part))
    return "".join(parts)


def literal(text: str) -> str:
    """Returns the pattern that matches just this text."""
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)


def find_all(pattern: str, texts: Strings) -> NDArray[np.int64]:
    """Returns a row of (start, end, index of the text) for each match. Positions are bytes of `texts.data`."""
    first, finditer = int(texts.offsets[0]), compiled(pattern).finditer
    data = texts.data[first : texts.offsets[-1]]
    try:
        whole = str(data.data, "utf-8")
    except UnicodeDecodeError as error:
        raise EquitokError(f"The text is not valid UTF-8 at byte {error.start}. Convert it first.") from None
    places = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data)) + first
    bounds = np.searchsorted(places, texts.offsets)
    edges: list[int] = []
    counts, starts = [0], bounds.tolist()
    for start, end in pairwise(starts):
        text, position = whole[start:end], 0
        while text and position <= len(text):
            matches, position = finditer(text, position), len(text) + 1
            for match in matches:
                edges += match.span()
                if edges[-1] == edges[-2]:  # Oniguruma moves on by a character, where `regex` would try here again
                    position = edges[-1] + 1
                    break
        counts.append(len(edges) // 2)
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(counts))
    spans = places[np.array(edges, np.int64).reshape(-1, 2) + bounds[owners, None]]
    # Oniguruma passes over an empty match at the end of the one before.
    repeated = np.append(False, (spans[1:, 1] == spans[:-1, 1]) & (owners[1:] == owners[:-1]))[: len(owners)]
    return np.compress(~repeated, np.column_stack([spans, owners]), axis=0)
