"""Moved. This module goes when its last importer has."""

from equitok.text.added_tokens import PLAIN, Markers, Pieces

__all__ = ["PLAIN", "Markers", "Pieces"]
