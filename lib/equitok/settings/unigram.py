"""Settings for growing and pruning a Unigram vocabulary."""

from pydantic import Field

from equitok.settings.group import Group


class UnigramSettings(Group):
    boundary_weight: float = Field(default=1, ge=0, le=100)
    """For Unigram, how much morpheme boundaries count beside tokens. More raises both F1 and tokens."""
