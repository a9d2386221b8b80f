"""Settings for learning merges."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from equitok.settings.group import Group


class MergeSettings(Group):
    vocab_size: int | None = Field(None, le=4_000_000)
    """The final size, special tokens included."""
    num_merges: int | None = Field(None, ge=0, le=4_000_000)
    """How many merges to learn, instead of `vocab_size`."""
    algorithm: Literal["bpe", "repair"] = "bpe"
    """BPE, encoded by rank, or Re-Pair, encoded by longest match."""
    phrases: int = Field(0, ge=0)
    """How many of the tokens are learned last, when words may join."""
    parity: Literal["off", "auto", "weights", "chars", "parallel"] = "off"
    """How languages are kept level. `auto` is `parallel` with `dev` text, else `weights`."""
    dev: dict[str, Path] = Field(default_factory=dict)
    """Per language, the text on which parity is measured."""
    engine: Literal["auto", "driver", "sharded"] = "auto"
    """Whether the driver or the executors hold the sequences."""
