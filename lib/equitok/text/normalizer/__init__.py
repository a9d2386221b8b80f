"""The normaliser: an optional, lossy clean-up before all other steps. C runs it, and tokenizer.json holds it too."""

from equitok.text.normalizer.normalizer import Normalizer, NormalizerStream

__all__ = ["Normalizer", "NormalizerStream"]
