"""Settings for the run's report."""

from pathlib import Path

from pydantic import Field

from equitok.settings.group import Group


class EvaluationSettings(Group):
    test: dict[str, Path] = Field(default_factory=dict)
    """Per language, text for the report. It never steers training."""
    gold: dict[str, Path] = Field(default_factory=dict)
    """Per language, a file of words and their morphemes, for the report's boundary F1. It never steers training."""
    baselines: tuple[str, ...] = ("plain",)
    """Tokenizers that stand beside this one in the report: paths, hub names, or `plain` for plain BPE of its size."""
