"""Moved. This module goes when its last importer has."""

from equitok.formats.filenames import CONFIG, SPECIALS, TOKENIZER
from equitok.formats.json_files import MARK, VERSION
from equitok.formats.locating import lies_in, locate, run_folder

__all__ = ["CONFIG", "MARK", "SPECIALS", "TOKENIZER", "VERSION", "lies_in", "locate", "run_folder"]
