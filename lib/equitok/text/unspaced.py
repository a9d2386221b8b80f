"""The scripts that have no spaces between words. A run of their letters may be a whole clause, or a short document."""

_SCRIPTS = "Han Hiragana Katakana Yi Thai Lao Khmer Myanmar Tibetan Javanese Balinese Tai_Tham New_Tai_Lue"

UNSPACED = "[" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS.split()) + "]"
"""Matches one of their characters, in Arrow and in the `regex` package."""

CLAUSE = f"(?:{UNSPACED}.*){{5}}"
"""Matches a "word" that has five or more of those characters. A shorter one tells no more than a token does."""
