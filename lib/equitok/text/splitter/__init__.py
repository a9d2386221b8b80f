"""Splits text into words. A rule runs in C with SIMD, and is written into tokenizer.json as a regular expression."""

from equitok.text.splitter import kernels, scan
from equitok.text.splitter.chain import Split
from equitok.text.splitter.counter import WordCounter
from equitok.text.splitter.rule import PRIVATE_USE, SplitRule

__all__ = ["PRIVATE_USE", "Split", "SplitRule", "WordCounter", "kernels", "scan"]
