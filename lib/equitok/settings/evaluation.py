"""Settings for the run's report."""

from pathlib import Path

from pydantic import Field

from equitok.settings.group import Group


class EvaluationSettings(Group):
    test: dict[str, Path] = Field(default_factory=dict)
    """Per language, text for the report. It never steers training."""
