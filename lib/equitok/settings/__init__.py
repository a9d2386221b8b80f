"""Settings: one flat set of names, declared in groups, validated once at the edge."""

from equitok.settings.model import Settings

__all__ = ["Settings"]
