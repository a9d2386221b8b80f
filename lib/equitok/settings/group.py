"""The base of every group of settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Group(BaseModel):
    """A typed, frozen group of settings. A field's docstring is its entry in the manual."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    def pick(self, *names: str) -> dict[str, Any]:
        """Returns the values of the settings `names`, by name."""
        return {name: getattr(self, name) for name in names}

    def part(self, group: type["Group"]) -> dict[str, Any]:
        """Returns the values of one group's settings, by name."""
        return self.pick(*group.model_fields)
