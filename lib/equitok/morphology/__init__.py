"""Morfessor Baseline: learns a language's morphs from its lexicon, and finds where they meet in any word."""

from equitok.morphology.analyses import Analyses
from equitok.morphology.model import Model
from equitok.morphology.training import MAX_WORD_CHARS, dampen, train

__all__ = ["MAX_WORD_CHARS", "Analyses", "Model", "dampen", "train"]
