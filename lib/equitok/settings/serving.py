"""Settings for where the tokenizer has to run."""

from typing import Literal

from equitok.settings.group import Group

Runtime = Literal["llama.cpp", "tiktoken", "sentencepiece", "transformers"]


class ServingSettings(Group):
    runtimes: tuple[Runtime, ...] = ()
    """The runtimes that must be able to run the tokenizer. A setting that rules one out is refused before the corpus
    is read."""
