"""Settings for the normaliser, the rewriter, the split rule and the alphabet."""

from typing import Literal

from equitok.settings.group import Group


class TextSettings(Group):
    normalizer: Literal["off", "arabic", "amharic", "armenian"] = "off"
    """A lossy clean-up before everything else."""
    rewriter: Literal["off", "syllables", "fidel"] = "off"
    """A reversible rewriting into Luganda syllables, or into Ethiopic consonants and vowels."""
    digit_runs: bool = False
    """Keep a run of digits in one word."""
