"""Settings for finishing a tokenizer: its special, added and reserved tokens, and where it has to run."""

from typing import Literal, Self

from pydantic import Field, model_validator

from equitok.model.resizing import MAX_RESERVED
from equitok.settings.group import Group


class SpecialSettings(Group):
    special_tokens: tuple[str, ...] = ()
    """Control tokens, which ordinary text never yields."""
    roles: dict[Literal["bos", "eos", "pad", "unk"], str] = Field(default_factory=dict)
    """Which special token is `bos`, `eos`, `pad` and `unk`."""
    specials_first: bool = False
    """Give special tokens the first ids, not the last."""
    add_bos: bool = False
    """Have transformers put the `bos` token before each text."""
    add_eos: bool = False
    """Have transformers put the `eos` token after each text."""
    chat_template: str | None = None
    """A Jinja chat template for transformers, or the path of a .jinja file that holds one."""
    added_tokens: tuple[str, ...] = ()
    """Strings that are one token wherever they occur. They are not special, so decoding never skips them."""
    reserved: int = Field(default=0, ge=0, le=MAX_RESERVED)
    """How many of the ids to keep free, as the special tokens `<|reserved_0|>` and on."""
    pad_to_multiple: int = Field(default=1, ge=1, le=MAX_RESERVED)
    """Reserve more ids, beyond the size, until it is a multiple of this."""
    runtimes: tuple[Literal["llama.cpp", "tiktoken", "sentencepiece", "transformers"], ...] = ()
    """Where the tokenizer has to run: any of `llama.cpp`, `tiktoken`, `sentencepiece` and `transformers`. A setting
    that rules one out is refused before the corpus is read."""

    @property
    def whole_tokens(self) -> tuple[str, ...]:
        """The special and added tokens."""
        return (*self.special_tokens, *self.added_tokens)

    @model_validator(mode="after")
    def _check_specials(self) -> Self:
        for name in ("special_tokens", "added_tokens"):
            tokens = getattr(self, name)
            if "" in tokens or len(set(tokens)) < len(tokens):
                raise ValueError(f"{name} holds an empty token, or one token twice.")
        for token in sorted(set(self.special_tokens).intersection(self.added_tokens)):
            raise ValueError(f"{token!r} is in both special_tokens and added_tokens. Keep it in one.")
        return self
