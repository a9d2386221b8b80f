"""What a trainer is, and what it is given."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from equitok.backend.dataset import Backend
from equitok.model.definition import Definition, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.settings import Settings
from equitok.text.splitter import SplitRule
from equitok.trainers.parity import ParityPlan
from equitok.trainers.rules import TokenRules
from equitok.trainers.start import StartingVocabulary
from equitok.trainers.text import TrainingText

Facts = dict[str, Any]
"""What training found, as JSON for the manifest."""


@dataclass(frozen=True)
class TrainingInput:
    """What a vocabulary is learned from."""

    text: TrainingText
    start: StartingVocabulary
    rules: TokenRules
    parity: ParityPlan


@dataclass(frozen=True)
class Job:
    """The size and the algorithm's options for one training, and where it runs."""

    settings: Settings
    backend: Backend
    out: Path
    """An empty folder for the files that the run publishes as training/."""
    scratch: Path
    """A folder for checkpoints. It survives a crash, and is emptied when the input changes."""


class Trainer(Protocol):
    """An algorithm that learns a vocabulary. `equitok.trainers.TRAINERS` lists them by the setting `algorithm`."""

    def split_rule(self, settings: Settings, words: SplitRule) -> SplitRule:
        """Takes the rule that splits text into words. Returns the rule whose pieces no token may cross."""

    def needs_sequences(self, settings: Settings) -> bool:
        """Whether the pieces of `split_rule` must be counted as well as the words."""

    def check(self, settings: Settings, start: StartingVocabulary) -> None:
        """Raises EquitokError for settings that cannot work. No text is read yet, so `start` may lack some atoms."""

    def train(self, given: TrainingInput, job: Job) -> tuple[Vocabulary, Facts]:
        """Returns the vocabulary without new special tokens, and facts that include `requested` and `learned`."""

    def definition(self, scheme: Scheme, vocabulary: Vocabulary) -> Definition:
        """Returns the tokenizer that encodes with a vocabulary from `train`."""
