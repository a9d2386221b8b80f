"""Reads and writes tokenizers. Every format is converted to or from a `Definition`.

`folder` has the entry points. `locating` finds a tokenizer's file, `parsing` reads it, and `writing` makes the JSON
documents. The `json_*` modules each handle a part of tokenizer.json, and most others handle one more kind of file.
"""

from equitok.formats.folder import read_definition, write_bundle, write_folder

__all__ = ["read_definition", "write_bundle", "write_folder"]
