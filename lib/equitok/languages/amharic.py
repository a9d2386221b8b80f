"""Amharic and other languages in the Ethiopic script. Each letter (fidel) is rewritten as a consonant and a vowel."""

import re
import unicodedata
from functools import cache
from itertools import chain

from equitok.languages.language import Language, Normalizing, Rewriting
from equitok.runtime import ByteRewriter
from equitok.text.normalizer import Normalizer
from equitok.text.rewriter import RewriteTable

CLEANER = Normalizer(("keep_ethiopic", "trim"))

_BLOCKS = (range(0x1200, 0x13A0), range(0x2D80, 0x2DE0), range(0xAB00, 0xAB30), range(0x1E7E0, 0x1E800))
_NAME = re.compile(
    r"ETHIOPIC SYLLABLE (SEBATBEIT |GURAGE )?(GLOTTAL |PHARYNGEAL |[^AEIOU ]+?)(W?[AEIOU]+|(?<=[RMF])YA)"
)

# Unicode's names for the vowels, each with the letter that shows it when a token holds the vowel alone. The sixth
# order, E, is the bare consonant. A vowel's symbol is U+E000 plus its place here.
_VOWELS = {
    "A": "አ",
    "U": "ኡ",
    "I": "ኢ",
    "AA": "ኣ",
    "EE": "ኤ",
    "O": "ኦ",
    "OA": "ⶊ",
    "WA": "ወ",
    "WI": "ዊ",
    "WAA": "ዋ",
    "WEE": "ዌ",
    "WE": "ው",
    "SEBATBEIT WA": "ወ",
    "GURAGE WA": "ወ",
    "GURAGE WI": "ዊ",
    "GURAGE WEE": "ዌ",
    "GURAGE WE": "ው",
    "YA": "ያ",
}


@cache
def table() -> RewriteTable:
    """Returns the rules. A vowel is a private-use symbol, because a real letter could also occur in the text."""
    symbols = {vowel: chr(0xE000 + place) for place, vowel in enumerate(_VOWELS)}
    parts = {}
    for letter in map(chr, chain(*_BLOCKS)):
        if name := _NAME.fullmatch(unicodedata.name(letter, "")):
            parts[letter] = name[2], (name[1] or "") + name[3]
    consonants = {consonant: letter for letter, (consonant, vowel) in parts.items() if vowel == "E"}
    rules = {
        letter: consonants[consonant] + symbols[vowel] for letter, (consonant, vowel) in parts.items() if vowel != "E"
    }
    return RewriteTable(rules, {symbols[vowel]: shown for vowel, shown in _VOWELS.items()}, fits_in_file=True)


def alphabet() -> list[str]:
    """Returns the consonants and the vowel symbols."""
    return sorted(set("".join(table().rules.values())))


def decompose(text: str) -> str:
    """Returns the text with each fidel as its consonant and a private-use symbol for its vowel."""
    return ByteRewriter(table()).rewrite_text(text)


def recompose(text: str) -> str:
    """Returns the text that `decompose` was given. A vowel symbol with no consonant becomes a letter that shows it."""
    return ByteRewriter(table()).restore_text(text)


def clean(text: str) -> str:
    """Keeps only Ethiopic characters, with one space wherever anything else stood between them."""
    return CLEANER.normalize_text(text)


LANGUAGE = Language({"amharic": Normalizing(lambda _: CLEANER)}, {"fidel": Rewriting(table, alphabet)})
