"""Moved."""

from equitok.evaluation.token_shares import token_shares

__all__ = ["token_shares"]
