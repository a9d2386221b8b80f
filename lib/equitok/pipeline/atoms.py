"""Moved to `equitok.trainers.atoms`."""

from equitok.trainers.atoms import minimum_atoms

__all__ = ["minimum_atoms"]
