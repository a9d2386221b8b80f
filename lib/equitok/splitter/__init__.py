"""Text to words: SIMD in C, and the same rule as a regular expression for tokenizer.json."""

from equitok.splitter import kernels, scan
from equitok.splitter.counter import WordCounter, letter_words
from equitok.splitter.rule import PRIVATE_USE, SplitRule

__all__ = ["PRIVATE_USE", "SplitRule", "WordCounter", "kernels", "letter_words", "scan"]
