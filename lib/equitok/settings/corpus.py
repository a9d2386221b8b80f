"""Settings for what is kept of the corpus, and for counting it."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from equitok.settings.group import Group


class CorpusSettings(Group):
    max_rejected: float = Field(0.01, ge=0, le=1)
    """The run stops if more than this part of a language's records is rejected."""
    deduplicate: bool = False
    """Keep one of each set of identical documents in a language."""
    scripts: dict[str, str] = Field(default_factory=dict)
    """Per language, the Unicode script to expect, where its name does not say or the text is in another."""
    sample: Literal["all", "balanced"] = "all"
    """`balanced` keeps as many characters as the languages can give in the proportions of `share`."""
    sample_chars: PositiveInt | None = None
    """Keep this many characters in all, in the proportions of `share`."""
    sample_documents: PositiveInt | None = None
    """Keep at most this many documents of each language."""
    share: dict[str, PositiveFloat] = Field(default_factory=dict)
    """Per language, its weight in the sample and under `parity = "weights"`. A language not named has 1."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Seeds the sample and Morfessor."""
    max_word_bytes: int = Field(8 << 20, ge=16, le=1 << 30)
    """Longer words are counted as pruned, and left out of training."""
    min_word_count: PositiveInt = 1
    """Rarer words are counted as pruned, and left out of training."""
    lexicon_words: PositiveInt = 2_000_000
    """How many of a language's most frequent words go into its lexicon file."""
    count_memory_mb: PositiveInt = 512
    """What one task's word counter may hold before it flushes to the shuffle."""
    keep_preprocessed: bool = True
    """Write the table `preprocessed`, on Spark."""
    partitions: PositiveInt | None = None
    """How many partitions to spread the corpus over. It changes no result."""
