"""A trained Morfessor model: morphs and their counts. It segments by Viterbi, and is stored as JSON."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from equitok.core import native
from equitok.core.errors import EquitokError
from equitok.morphology.cuts import Cuts, no_cuts, pieces
from equitok.storage.jsonfile import read_object

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Model:
    """Morphs with their counts. `Model.load(path).segment(pa.array(["unlocking"]))` gives each word's morphs."""

    morphs: dict[str, int]
    word_tokens: int
    """The sum of the dampened counts of the training words."""
    corpus_weight: float = 1.0

    @cached_property
    def _handle(self) -> Any:
        morphs = pa.array(list(self.morphs), pa.large_string())
        counts = np.array(list(self.morphs.values()), np.int64)
        arguments = morphs, counts, self.word_tokens, self.corpus_weight
        return native.create(native.lib.eq_viterbi_new, native.lib.eq_viterbi_free, *arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.morphs, self.word_tokens, self.corpus_weight)

    @property
    def cost(self) -> float:
        """The length in nats of the lexicon and the training words, coded with these morphs."""
        return float(native.lib.eq_viterbi_model_cost(self._handle))

    def segment(self, words: pa.Array) -> pa.LargeListArray:
        """Returns the morphs of each word, as the morfessor package's `viterbi_segment` finds them."""
        cuts = no_cuts(words)
        native.call(native.lib.eq_viterbi_cut_words, self._handle, words, cuts)
        return pieces(words, cuts)

    def cuts(self, texts: pa.Array) -> Cuts:
        """Returns the boundaries inside each run of characters that the model knows. A run's ends are not marked."""
        cuts = no_cuts(texts)
        native.call(native.lib.eq_viterbi_cut_text, self._handle, texts, cuts)
        return cuts

    def to_json(self) -> str:
        """Returns what `load` reads, with the most frequent morphs first."""
        morphs = dict(sorted(sorted(self.morphs.items()), key=itemgetter(1), reverse=True))
        header = {"version": FORMAT_VERSION, "word_tokens": self.word_tokens, "corpus_weight": self.corpus_weight}
        # One line for each entry. `indent` would give that too, but makes json take its slow path.
        head, body = (json.dumps(part, ensure_ascii=False, separators=(",\n", ": "))[1:-1] for part in (header, morphs))
        return "{\n" + head + ',\n"morphs": {' + (f"\n{body}\n" if morphs else "") + "}\n}\n"

    @classmethod
    def load(cls, path: str | Path) -> Model:
        """Reads a morfessor_LANG.json. Raises EquitokError if it is missing or is no such model."""
        stored = read_object(Path(path))
        try:
            if stored["version"] != FORMAT_VERSION:
                raise ValueError(f"its format is version {stored['version']}, not {FORMAT_VERSION}")
            morphs = {morph: int(count) for morph, count in stored["morphs"].items()}
            return cls(morphs, int(stored["word_tokens"]), float(stored["corpus_weight"]))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise EquitokError(f"{path} is not a Morfessor model of Equitok's ({error}). Train again.") from error
