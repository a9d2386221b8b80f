"""Moved. This module goes when its last importer has."""

from equitok.runtime.preparation import Steps, check_utf8

__all__ = ["Steps", "check_utf8"]
