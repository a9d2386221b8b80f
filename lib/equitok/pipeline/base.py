"""Moved to `equitok.pipeline.start`."""

from equitok.pipeline.start import base_definition

__all__ = ["base_definition"]
