"""Finds the tokens that no text encodes to, by looking for a text that does.

Any text that yields a token proves it reachable, whatever the model, normaliser and split rule. A token is tried on
its own, then between characters of each class and, if it holds part of a character, with what could complete it.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.evaluation.audit.occurrences import Numbers
from equitok.evaluation.subjects import Subject
from equitok.text.splitter import scan

# One character of each class that split rules tell apart, and letters that a token is unlikely to merge with.
_BEFORE = ("", "\U00010000", " ", "\n", "0", ".", "a", "q", "zq", "ж", "ω", "ა", "中", "☃", "'", "00")
_AFTER = ("", "\U00010000", " a", "a", "0", ".", "\n", "A")
_COMPLETIONS = (0, 2, 16, 128, 1024, 5000)
"""How many ways to complete a partial character have been tried after each round. Most tokens need only the first."""
_NEIGHBOURS = 256
"""How many tokens of the vocabulary serve as completions, on each side and for each number of bytes."""
_TEXTS_PER_CALL = 1 << 18

_CONTINUATIONS = bytes(range(0x80, 0xC0))


def unreachable(subject: Subject, reached: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Returns a mask of the ordinary ids for which no text was found. `reached` marks those known to have one."""
    search = _Search(subject, subject.tokens.is_ordinary & ~reached)
    tokens = subject.tokens.restored
    is_whole = scan.first_invalid(tokens) < 0
    for before, after in sorted(product(_BEFORE, _AFTER), key=lambda pair: bool(pair[1])):
        if len(ids := np.flatnonzero(search.missing & is_whole)):
            search.encode(_joined(before.encode(), tokens.take(ids), after.encode()))
    if (search.missing & ~is_whole).any():
        _complete(search, tokens, np.flatnonzero(~is_whole))
    return search.missing


class _Search:
    def __init__(self, subject: Subject, missing: NDArray[np.bool_]) -> None:
        self._subject, self.missing = subject, missing

    def encode(self, texts: pa.Array) -> None:
        """Encodes those of the byte strings that are valid UTF-8, and marks the ids that they give as found."""
        valid = pc.filter(texts, scan.first_invalid(texts) < 0)
        self.missing[self._subject.encode(valid.cast(pa.large_string())).values.to_numpy()] = False


def _joined(*parts: pa.Array | bytes) -> pa.Array:
    columns = [pa.scalar(part, pa.large_binary()) if isinstance(part, bytes) else part for part in (*parts, b"")]
    return pc.binary_join_element_wise(*columns)


def _gaps(token: bytes) -> Iterator[tuple[int, int]]:
    """Yields each way that a token can lie in UTF-8 text, as two numbers of bytes.

    They are the bytes of the first character from the token's start on, if the token starts inside a character, and
    the bytes that the last character still needs.
    """
    rest = token.lstrip(_CONTINUATIONS)
    head = len(token) - len(rest)
    if not rest:
        yield from ((head + lacking, lacking) for lacking in range(4 - head))
    elif head < 4:
        yield from ((head, lacking) for lacking in range(4) if _can_end(rest, lacking))


def _can_end(start: bytes, lacking: int) -> bool:
    """Whether `lacking` more bytes can make valid UTF-8 of `start`."""
    ends = (start + byte * lacking for byte in (b"\x80", b"\xbf"))
    return any(end.decode(errors="ignore").encode() == end for end in ends)


def _complete(search: _Search, tokens: pa.Array, fragments: Numbers) -> None:
    """Tries the tokens that hold part of a character between bytes that complete it."""
    spelled = dict(zip(fragments.tolist(), tokens.take(fragments).to_pylist(), strict=True))
    by_gap: dict[tuple[int, int], list[int]] = {}
    for index, token in spelled.items():
        for gap in _gaps(token):
            by_gap.setdefault(gap, []).append(index)

    # A neighbour from the vocabulary can take the other bytes of the character, and leave these to this token.
    def neighbours(gap: tuple[int, int]) -> list[bytes]:
        return [spelled[index] for index in by_gap.get(gap, [])[:_NEIGHBOURS]]

    starts = [_mixed(_starts(size), neighbours((0, size))) for size in range(4)]
    ends = [_mixed(_ends(size), neighbours((size, 0))) for size in range(4)]
    for first, last in pairwise(_COMPLETIONS):
        for (head, lacking), group in by_gap.items():
            before, after = starts[head], ends[lacking]
            tries = np.arange(first, min(last, len(before) * len(after)))
            ids = np.array(group)[search.missing[group]]
            if not (len(ids) and len(tries)):
                continue
            lefts, rights = _pairs(tries, len(before), len(after))
            for some in np.array_split(ids, 1 + len(ids) * len(tries) // _TEXTS_PER_CALL):
                sides = before.take(np.tile(lefts, len(some))), after.take(np.tile(rights, len(some)))
                search.encode(_joined(sides[0], tokens.take(some.repeat(len(tries))), sides[1]))


def _pairs(tries: Numbers, first: int, second: int) -> tuple[Numbers, Numbers]:
    """Numbers all pairs of positions in two lists of these lengths, so that both positions vary from the start."""
    rounds, in_longer = np.divmod(tries, max(first, second))
    in_shorter = (in_longer + rounds) % min(first, second)
    return (in_longer, in_shorter) if first >= second else (in_shorter, in_longer)


def _mixed(general: list[bytes], neighbours: list[bytes]) -> pa.Array:
    """Joins the two lists without repeats, so that entries of both come early."""
    return pa.array(dict.fromkeys([*general[:64], *neighbours, *general[64:]]), pa.large_binary())


@cache
def _starts(size: int) -> list[bytes]:
    """The starts of characters that lack their last `size` bytes, with and without a space before them."""
    if not size:
        return [b"", b" ", b"\n"]
    codes = [*range(0x80, 0xD800, 0x40), *range(0xE000, 0x20000, 0x40), *range(0x20000, 0x110000, 0x10000)]
    starts = dict.fromkeys(filter(None, (chr(code).encode()[:-size] for code in codes)))
    return _shuffled([space + start for start in starts for space in (b"", b" ")])


@cache
def _ends(size: int) -> list[bytes]:
    """The last `size` bytes of characters: all of them, but only a sample of those of three bytes."""
    ends = product(_CONTINUATIONS, repeat=min(size, 2))
    return _shuffled([bytes([*end, *end][:size]) for end in ends])


def _shuffled(items: list[bytes]) -> list[bytes]:
    """Orders the items by their hashes, so that the first few are varied and always the same."""
    return [items[index] for index in np.argsort(scan.content_hash(pa.array(items, pa.large_binary())))]
