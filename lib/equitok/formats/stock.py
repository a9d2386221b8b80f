"""Moved. This module goes when its last importer has."""

from equitok.formats.tokenizers_package import Stock

__all__ = ["Stock"]
