"""Moved. This module goes when its last importer has."""

from equitok.formats.filenames import CONFIG, SPECIALS, TOKENIZER
from equitok.formats.locating import locate

__all__ = ["CONFIG", "SPECIALS", "TOKENIZER", "locate"]
