"""Settings for what is kept of the corpus, and for counting it."""

from typing import Annotated, Literal

from pydantic import Field

from equitok.settings.group import Group

_MOST_COUNTED = 1 << 60


class CorpusSettings(Group):
    max_rejected: float = Field(0.01, ge=0, le=1)
    """The run stops if more than this part of a language's records is rejected."""
    deduplicate: bool = False
    """Keep one of each set of identical documents in a language."""
    scripts: dict[str, str] = Field(default_factory=dict)
    """Per language, the Unicode script to expect, where its name does not say or the text is in another."""
    sample: Literal["all", "balanced"] = "all"
    """`balanced` cuts the languages down to the proportions of `share`, keeping all of the scarcest one."""
    sample_chars: int | None = Field(None, gt=0, le=_MOST_COUNTED)
    """Keep this many characters in all, in the proportions of `share`."""
    sample_documents: int | None = Field(None, gt=0, le=_MOST_COUNTED)
    """Keep at most this many documents of each language."""
    share: dict[str, Annotated[float, Field(ge=1e-6, le=1e6)]] = Field(default_factory=dict)
    """Per language, its weight in training. A language not named has 1. No text is discarded, unless `sample` or
    `sample_chars` asks for a sample."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Seeds the sample, the choice of files under `read_limit`, and Morfessor."""
    max_word_bytes: int = Field(8 << 20, ge=16, le=1 << 30)
    """A word of more bytes is left out of training. The manifest counts such words."""
    min_word_count: int = Field(1, gt=0, le=_MOST_COUNTED)
    """A word that occurs less often is left out of training. The manifest counts such words."""
    count_memory_mb: int = Field(512, gt=0, le=1 << 24)
    """How much memory one task's word counts may take before it hands them on and starts afresh."""
    keep_preprocessed: bool | None = None
    """Store the sample as the table `preprocessed`. By default a run on Spark does if it changes the text."""
    partitions: int | None = Field(None, gt=0, le=65_536)
    """How many partitions to spread the corpus over. It changes no result."""

    @property
    def limits_chars(self) -> bool:
        """Whether each language is cut down to a number of characters."""
        return self.sample == "balanced" or self.sample_chars is not None
