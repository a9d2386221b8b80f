"""The algorithms that learn a vocabulary: BPE, Re-Pair and Unigram, behind the `Trainer` protocol.

A trainer takes a `TrainingInput`, which has four parts with a module each: the text (`text`), the vocabulary to start
from (`start`), the rules that tokens must follow (`rules`), and the plan for equal costs among languages (`parity`).
BPE and Re-Pair share `merging`, which drives `equitok.merges`. Unigram is the package `unigram`.
"""

from equitok.trainers.bpe import BpeTrainer
from equitok.trainers.protocol import Job, Trainer, TrainingInput
from equitok.trainers.repair import RePairTrainer
from equitok.trainers.text import TrainingText, WordTable
from equitok.trainers.unigram import UnigramTrainer

__all__ = ["TRAINERS", "Job", "Trainer", "TrainingInput", "TrainingText", "WordTable"]

TRAINERS: dict[str, Trainer] = {"bpe": BpeTrainer(), "repair": RePairTrainer(), "unigram": UnigramTrainer()}
"""The trainer for each value of the setting `algorithm`."""
