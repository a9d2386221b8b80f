"""The ways of writing a `Definition` down: the Hugging Face folder, the trie file, one JSON file, and tiktoken."""

from equitok.formats.exports import export
from equitok.formats.folder import read_definition, write_folder

__all__ = ["export", "read_definition", "write_folder"]
