"""Writes a tokenizer as a file for another runtime, and says which runtimes can take it.

Each format's module lists the obstacles that would make its runtime give other ids. `export` refuses a tokenizer that
has any, and `runtimes` reports them at the start and the end of a training run.
"""

from equitok.exports.registry import FORMATS, export

__all__ = ["FORMATS", "export"]
