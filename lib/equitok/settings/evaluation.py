"""Settings for the run's report."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from equitok.settings.group import Group
from equitok.settings.merges import MAX_VOCAB_SIZE
from equitok.storage.fields import LocationField

_MOST_COMPARED_SIZES = 16
_Size = Annotated[int, Field(gt=0, le=MAX_VOCAB_SIZE)]
# `--set compare_sizes=32000` arrives as a number, and `--set compare_sizes=32000,64000` as a list.
_Sizes = Annotated[tuple[_Size, ...], BeforeValidator(lambda sizes: [sizes] if isinstance(sizes, int) else sizes)]


class EvaluationSettings(Group):
    test: dict[str, LocationField] = Field(default_factory=dict)
    """Per language, text for the report. It never steers training."""
    gold: dict[str, LocationField] = Field(default_factory=dict)
    """Per language, a file of words and their morphemes, for the report's boundary F1. It never steers training."""
    baselines: tuple[str, ...] = ("plain",)
    """Tokenizers to compare with: paths, hub names, or `plain` for plain BPE of this size. `NAME=PATH` labels one."""
    compare_sizes: _Sizes = Field((), max_length=_MOST_COMPARED_SIZES)
    """Other vocabulary sizes to train on the same counts. The report gives each one's tokens and compute."""
    quote_corpus: bool = False
    """Let the report show lines and words of the training text, which may be private."""


def split_label(baseline: str) -> tuple[str | None, str]:
    """Splits a baseline written as `NAME=PATH` into its label and its tokenizer. The label is None if it has none.

    A path that holds an equals sign, such as `runs/size=32000` or an existing `size=32000`, has no label.
    """
    labelled = re.fullmatch(r"([^/=]+)=(.+)", baseline)
    return (labelled[1], labelled[2]) if labelled and not Path(baseline).exists() else (None, baseline)
