"""The scripts that have no spaces between words. A run of their letters may be a whole clause, or a short document."""

from collections.abc import Collection

_SCRIPTS = "Han Hiragana Katakana Yi Thai Lao Khmer Myanmar Tibetan Javanese Balinese Tai_Tham New_Tai_Lue"

UNSPACED = "[" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS.split()) + "]"
"""Matches one of their characters, in Arrow and in the `regex` package."""

CLAUSE = f"(?:{UNSPACED}.*){{5}}"
"""Matches a "word" that has five or more of those characters. A shorter one tells no more than a token does."""


def are_mostly_unspaced(words: Collection[str]) -> bool:
    """Whether over half of the words have a character of those scripts."""
    import pyarrow as pa
    import pyarrow.compute as pc

    found: list[bool] = pc.match_substring_regex(pa.array(list(words), pa.string()), UNSPACED).to_pylist()
    return 2 * found.count(True) > len(words)
