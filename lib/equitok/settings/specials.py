"""Settings for special tokens."""

from pydantic import Field

from equitok.settings.group import Group


class SpecialSettings(Group):
    special_tokens: tuple[str, ...] = ()
    """Control tokens, which ordinary text never yields."""
    roles: dict[str, str] = Field(default_factory=dict)
    """Which special token is `bos`, `eos`, `pad` and `unk`."""
    specials_first: bool = False
    """Give special tokens the first ids, not the last."""
    chat_template: str | None = None
    """A Jinja chat template for transformers."""
