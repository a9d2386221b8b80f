"""Measures each string of an Arrow array, or all their characters, in C."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from equitok.core.native import NULL, Strings, call, lib, pointer
from equitok.text.splitter import kernels
from equitok.text.strings import to_arrow

if TYPE_CHECKING:
    import pyarrow as pa

SCRIPTS = (
    *("Adlam", "Arabic", "Armenian", "Balinese", "Bengali", "Bopomofo", "Canadian_Aboriginal", "Cherokee", "Coptic"),
    *("Cyrillic", "Devanagari", "Ethiopic", "Georgian", "Greek", "Gujarati", "Gurmukhi", "Han", "Hangul", "Hebrew"),
    *("Hiragana", "Javanese", "Kannada", "Katakana", "Khmer", "Lao", "Latin", "Malayalam", "Meetei_Mayek"),
    *("Mongolian", "Myanmar", "Nko", "Ol_Chiki", "Oriya", "Sinhala", "Syriac", "Tamil", "Telugu", "Thaana", "Thai"),
    *("Tibetan", "Tifinagh", "Vai", "Yi"),
)
"""The scripts that `script_counts` tells apart."""


def first_invalid(array: pa.Array) -> NDArray[np.int64]:
    """Returns for each string the offset of the first byte that is not valid UTF-8, or -1."""
    strings, offsets = Strings.of(array), np.empty(len(array), np.int64)
    lib.eq_scan_invalid(kernels.simd(), strings.c, pointer(offsets, "int64_t"))
    return offsets


def count_chars(array: pa.Array) -> NDArray[np.int64]:
    """Returns the number of characters in each string."""
    strings, counts = Strings.of(array), np.empty(len(array), np.int64)
    lib.eq_scan_chars(kernels.simd(), strings.c, pointer(counts, "int64_t"))
    return counts


def content_hash(array: pa.Array, seed: int = 0) -> NDArray[np.uint64]:
    """Returns a hash of each string. It is well mixed and the same on every processor, but not cryptographic."""
    strings, hashes = Strings.of(array), np.empty(len(array), np.uint64)
    lib.eq_scan_hashes(strings.c, seed, pointer(hashes, "uint64_t"))
    return hashes


def code_point_counts(array: pa.Array, weights: ArrayLike | None = None) -> NDArray[np.int64]:
    """Returns how often each code point occurs, indexed by code point. It ends at U+FFFF unless a higher one occurs."""
    strings = Strings.of(array)
    has_four_bytes = strings.data[strings.offsets[0] : strings.offsets[-1]].max(initial=0) >= 0xF0
    counts = np.zeros(lib.EQ_CODE_POINTS if has_four_bytes else 0x10000, np.int64)
    lib.eq_scan_code_points(strings.c, per_string(weights, array), pointer(counts, "int64_t"))
    return counts


def script_counts(array: pa.Array, weights: ArrayLike | None = None) -> dict[str, int]:
    """Counts the letters of each of the `SCRIPTS` that occurs. A letter counts as often as its text's weight says."""
    import pyarrow as pa
    import pyarrow.compute as pc

    counts = code_point_counts(array, weights)
    codes = np.array([code for code in np.flatnonzero(counts) if chr(code).isalpha()], np.int64)
    letters = pa.array(map(chr, codes), pa.string())
    totals = {
        script: int(counts[codes][np.asarray(pc.match_substring_regex(letters, rf"\p{{{script}}}"), bool)].sum())
        for script in SCRIPTS
    }
    return {script: total for script, total in totals.items() if total}


def letters(words: pa.Array, max_chars: int) -> pa.Array:
    """Returns each word without its leading space or symbol, or "" unless the rest is 1 to `max_chars` letters."""
    strings, starts = Strings.of(words), np.empty(len(words), np.int64)
    lib.eq_scan_letters(strings.c, max_chars, pointer(starts, "int64_t"))
    # Each word is cut into two strings, of which the second is kept.
    offsets = np.repeat(strings.offsets, 2)[:-1]
    offsets[1::2] = np.where(starts < 0, strings.offsets[1:], strings.offsets[:-1] + starts)
    return to_arrow(Strings(strings.data, offsets)).take(np.arange(1, 2 * len(words), 2))


def ranked_rows(words: pa.Array, counts: ArrayLike) -> NDArray[np.int64]:
    """Returns the words' positions, in order of falling count and then of their bytes."""
    rows = np.empty(len(words), np.int64)
    call(lib.eq_rank_words, words, per_string(counts, words), rows)
    return rows


def per_string(numbers: ArrayLike | None, array: pa.Array) -> Any:
    """Returns the numbers as an `int64_t *`, or NULL for None. Raises ValueError unless each string has one."""
    if numbers is None:
        return NULL
    held = np.ascontiguousarray(numbers, np.int64)
    if held.shape != (len(array),):
        raise ValueError(f"{held.size} numbers were given for {len(array)} strings")
    return pointer(held, "int64_t")
