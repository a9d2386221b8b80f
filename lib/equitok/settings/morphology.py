"""Settings for finding morphemes."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from equitok.settings.group import Group


class MorphologySettings(Group):
    morphemes: Literal["off", "pua", "guide"] = "off"
    """`pua` rewrites morphemes as private-use codes; `guide` steers merges away from their boundaries."""
    boundaries: dict[str, Literal["morfessor", "affixes", "truth", "off"]] = Field(default_factory=dict)
    """Per language, where boundaries come from. Otherwise `truth` if there is a truth set, else `morfessor`."""
    truth: Path | None = None
    """A file of known morphemes, one per line."""
    codes: int = Field(6399, ge=1, le=6399)
    """How many morphemes get a private-use code."""
