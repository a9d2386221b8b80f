"""Settings for learning merges."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, field_validator

from equitok.core.errors import EquitokError
from equitok.settings.group import Group
from equitok.storage.fields import LocationField
from equitok.text.patterns import compiled_python

MAX_VOCAB_SIZE = 2_000_000

HOW_TO_RUN = (
    "engine",
    "engine_memory_mb",
    "shards",
    "shard_port",
    "shard_timeout",
    "checkpoint_seconds",
    "verbose",
)
"""The settings that change no result."""


class MergeSettings(Group):
    vocab_size: int | None = Field(default=None, gt=0, le=MAX_VOCAB_SIZE)
    """The final size, special tokens included. If neither it nor `num_merges` is set, 65,536."""
    num_merges: int | None = Field(default=None, ge=0, le=MAX_VOCAB_SIZE)
    """How many merges to learn, instead of `vocab_size`."""
    algorithm: Literal["bpe", "repair", "unigram"] = "bpe"
    """BPE, encoded by rank; Re-Pair, encoded by longest match; or Unigram, encoded by the fewest tokens."""
    phrases: int = Field(default=0, ge=0, le=MAX_VOCAB_SIZE)
    """How many tokens may span several words. BPE learns that many last. For Unigram it is an upper limit."""
    min_frequency: int | None = Field(default=None, ge=1, le=1 << 40)
    """A pair that occurs less often than this is not merged. By default 1 for BPE, and 3 for Re-Pair and Unigram."""
    max_token_bytes: int = Field(default=1024, ge=2, le=1024)
    """The most bytes in a learned token."""
    whole_characters: bool = False
    """No learned token holds the end of one character and the start of another."""
    required_tokens: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    """Words that are each one token, alone and after a space."""
    required_tokens_file: LocationField | None = None
    """A file of more such words, one per line."""
    forbidden_tokens: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    """Regular expressions. No token is learned whose text one of them matches anywhere."""
    min_uses: int = Field(default=3, ge=0, le=1 << 40)
    """A Re-Pair rule gets a token only if the text uses it this often, not counting uses inside other rules."""

    guided_merges: int | None = Field(default=None, ge=0, le=MAX_VOCAB_SIZE)
    """How many of the first merges avoid morpheme boundaries. By default `guided_part` of them."""
    guided_part: float = Field(default=0.7, ge=0, le=1)
    """The part of the merges before phrases that is guided, unless `guided_merges` is given."""

    parity: Literal["off", "auto", "weights", "chars", "parallel"] = "off"
    """How the languages' costs are equalised. `auto` is `parallel` with `dev` text, else `weights`."""
    dev: dict[str, LocationField] = Field(default_factory=dict)
    """Per language, a file of parallel sentences, on which the languages are given equal cost. A language without one
    gets a share of the vocabulary instead."""
    vocab_share: dict[str, Annotated[float, Field(gt=0, le=1)]] = Field(default_factory=dict)
    """Per language, the part of the learned tokens that it chooses, outside parity. No text is discarded."""
    parity_ratio: dict[str, Annotated[float, Field(ge=0.01, le=100)]] = Field(default_factory=dict)
    """Per language, the compression to aim for, relative to the others. A language not named has 1."""
    parity_start: int | None = Field(default=None, ge=0, le=MAX_VOCAB_SIZE)
    """How many merges use the counts of all languages together, before they take turns. By default the guided ones."""
    parity_window: int = Field(default=100, ge=0, le=MAX_VOCAB_SIZE)
    """A language may take only so many turns among this many of the latest merges. 0 sets no limit."""
    parity_window_factor: float = Field(default=5, ge=1, le=1e6)
    """The most turns that a language may take in that window, as a multiple of an even share."""

    base: LocationField | None = None
    """A BPE or Unigram tokenizer to extend."""
    keep_ascii: bool | None = None
    """Learn no token that is all ASCII. By default on when `base` is continued on text that is mostly not ASCII."""

    engine: Literal["auto", "driver", "sharded"] = "auto"
    """Whether the driver or the executors hold the words while merges are learned. `auto` goes by memory."""
    engine_memory_mb: int | None = Field(default=None, ge=0, le=1 << 30)
    """What `auto` lets the driver use for merging. By default half of its free memory."""
    shards: int | None = Field(default=None, ge=1, le=10_000)
    """How many shards the sharded engine has. By default one for each task slot."""
    shard_port: int = Field(default=0, ge=0, le=65535)
    """The driver's port for shards. 0 takes any free one."""
    shard_timeout: PositiveFloat = Field(default=600, le=1e6)
    """After how many seconds a silent shard, or one that finds no slot, is given up."""
    checkpoint_seconds: float = Field(default=30, ge=0, le=1e9)
    """How often the merges so far are saved."""
    verbose: bool = False
    """Log every thousandth merge as it is learned."""

    @field_validator("required_tokens", "forbidden_tokens", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @field_validator("forbidden_tokens")
    @classmethod
    def _check_patterns(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            try:
                compiled_python(pattern)
            except EquitokError as error:
                raise ValueError(f"In forbidden_tokens: {error}") from None
        return patterns
