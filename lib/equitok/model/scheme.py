"""Moved. This module goes when its last importer has."""

from equitok.model.text_steps import Scheme

__all__ = ["Scheme"]
