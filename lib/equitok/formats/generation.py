"""Moved. This module goes when its last importer has."""

from equitok.formats.generation_config import end_of_turn, generation_config

__all__ = ["end_of_turn", "generation_config"]
