"""Moved to `equitok.pipeline.stages.assemble.specials`."""

from equitok.pipeline.stages.assemble.specials import finished

__all__ = ["finished"]
