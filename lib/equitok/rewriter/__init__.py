"""Reversible leftmost-longest rewriting of text into private-use symbols: morphemes, syllables or fidel."""

from equitok.rewriter.rewriter import ByteRewriter
from equitok.rewriter.table import ESCAPE, RewriteTable

__all__ = ["ESCAPE", "ByteRewriter", "RewriteTable"]
