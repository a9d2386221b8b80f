"""Moved. This module goes when its last importer has."""

from equitok.runtime.stream_steps import chain

__all__ = ["chain"]
