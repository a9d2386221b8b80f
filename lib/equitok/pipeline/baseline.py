"""Moved to `equitok.pipeline.stages.baseline`."""

from equitok.pipeline.stages.baseline import HEAD_START, inputs, is_wanted

__all__ = ["HEAD_START", "inputs", "is_wanted"]
