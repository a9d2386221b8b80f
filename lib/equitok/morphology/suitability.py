"""Tells from a language's words whether Morfessor can find morphemes in them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.text.splitter import scan
from equitok.text.unspaced import UNSPACED

_ONE_SYLLABLE = r"(?i)^[b-df-hj-np-tv-zđ]*(?:[aeiouy]\pM*)+[b-df-hj-np-tv-zđ]*$"
_MOSTLY_ONE_SYLLABLE = 0.85
_WORDS_LOOKED_AT = 20_000


def why_unsuited(words: pa.Array, counts: NDArray[np.int64]) -> str | None:
    """Takes a lexicon, most frequent first. Returns why its words are not made of morphemes, or None if they are.

    In a script without spaces, a run of letters is a clause. Where spaces divide syllables, as in Vietnamese,
    Morfessor finds only sounds.
    """
    words, counts = words[:_WORDS_LOOKED_AT], counts[:_WORDS_LOOKED_AT].astype(np.float64)
    unspaced = pc.count_substring_regex(words, UNSPACED).to_numpy()
    if 2 * (counts * unspaced).sum() > (counts * scan.count_chars(words)).sum():
        return "it is written without spaces between words"
    short = np.asarray(pc.match_substring_regex(pc.utf8_normalize(words, "NFD"), _ONE_SYLLABLE), bool)
    if counts[short].sum() > _MOSTLY_ONE_SYLLABLE * counts.sum():
        return "it is written with a space after each syllable"
    return None
