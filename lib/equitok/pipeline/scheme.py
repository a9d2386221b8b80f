"""Moved to `equitok.pipeline.start`."""

from equitok.pipeline.start import base_scheme, scheme, trainer

__all__ = ["base_scheme", "scheme", "trainer"]
