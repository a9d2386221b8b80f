"""A tokenizer under measurement: its name, and the views of it that the measures need."""

import os
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.core.errors import EquitokError, MissingFileError
from equitok.core.native import Strings
from equitok.evaluation.tokens import TokenTable
from equitok.formats import sentencepiece
from equitok.formats.locating import locate
from equitok.model.definition import Definition
from equitok.model.resizing import WordLists
from equitok.runtime import Tokenizer
from equitok.storage.jsonfile import read_object
from equitok.text.added_tokens import Markers, Pieces
from equitok.text.strings import to_arrow


class Subject:
    """Any tokenizer that `Tokenizer.load` takes, with the name that it has in a report.

    Texts are Arrow string arrays. They are encoded with no special tokens, added or recognised.
    """

    def __init__(self, name: str, tokenizer: Tokenizer, definition: Definition | None = None) -> None:
        """A caller that already holds the tokenizer's `definition` may pass it, which saves rebuilding it."""
        self.name, self.tokenizer, self.vocab_size = name, tokenizer, tokenizer.vocab_size
        self.definition = definition or tokenizer.definition
        self.word_lists: WordLists = ()
        """The words that `equitok resize` keeps whole, if the caller knows the tokenizer's run."""

    @classmethod
    def of(cls, source: str | os.PathLike[str] | Tokenizer, name: str | None = None) -> "Subject":
        """Takes a `Tokenizer`, or anything that `Tokenizer.load` takes, which then names it unless `name` does."""
        if isinstance(source, Tokenizer):
            return cls(name or "tokenizer", source)
        try:
            tokenizer = Tokenizer.load(source)
        except MissingFileError:
            raise
        except EquitokError:
            if (model := _wrapped_model(source)) is None:
                raise
            tokenizer = Tokenizer.from_definition(sentencepiece.from_model(model, {}))
        return cls(name or os.fspath(source), tokenizer)

    @property
    def spells_everything(self) -> bool:
        """Whether it has a token for every byte and leaves spaces alone, so that a failed round trip is a fault."""
        definition = self.definition
        removes = definition.inherited.options or any(
            step.behavior == "Removed" for step in definition.scheme.split.chain
        )
        if definition.matching == "other" or definition.scheme.spacing or removes:
            return False
        lengths = pc.binary_length(self.tokens.matched).to_numpy()
        return len(pc.unique(pc.filter(self.tokens.matched, lengths == 1))) == 256

    @cached_property
    def tokens(self) -> TokenTable:
        return TokenTable.of(self.definition)

    def encode(self, texts: pa.Array) -> pa.LargeListArray:
        """Returns each text's ids."""
        return self.tokenizer.encode_arrow(texts, threads=1)

    def decode(self, encoded: pa.LargeListArray) -> pa.Array:
        """Returns the text of each list of ids."""
        return self.tokenizer.decode_arrow(encoded)

    def normalized(self, texts: pa.Array) -> pa.Array:
        """Returns what decoding ought to give for each text."""
        scheme, added = self.definition.scheme, self.definition.added
        if scheme.normalizer is None:
            return texts
        # Under a rewriter, a special token's spelling is not normalised, even where it is only ordinary text.
        shielded = Markers.of(added) if scheme.rewrite and added else None
        return to_arrow(Pieces.of(Strings.of(texts)).cut(shielded).normalize(scheme.normalizer).joined())

    def token_ends(self, texts: pa.Array) -> pa.LargeListArray:
        """Returns, for each text, the byte position in it at which each of its tokens ends."""
        encoded = self.encode(texts)
        offsets = encoded.offsets.to_numpy()
        pieces = Strings.of(self.tokens.restored.take(encoded.values))
        starts = pieces.offsets[offsets]
        ends = pieces.offsets[1:] - starts[:-1].repeat(np.diff(offsets))
        # Under a normaliser the tokens may not add up to the text. Such rows need the tokenizer's own offsets.
        spelled = to_arrow(Strings(pieces.data, starts), binary=True)
        for row in differing(spelled, texts.cast(pa.large_binary())):
            text, own = texts[row].as_py(), ends[offsets[row] : offsets[row + 1]]
            if self.definition.matching != "other":
                own[:] = _byte_ends(text, self.tokenizer.encode_with_offsets(text)[1])
            else:  # tokenizers 1 gives no offsets
                own[:] = _aligned(spelled[row].as_py(), text.encode(), own)
        return pa.LargeListArray.from_arrays(offsets, ends)


def _wrapped_model(source: str | os.PathLike[str]) -> bytes | None:
    """Returns the SentencePiece model that a JSON file holds in hex under `model_file`, or None."""
    with suppress(KeyError, TypeError, ValueError):
        if sentencepiece.is_model(model := bytes.fromhex(read_object(locate(source))["model_file"])):
            return model
    return None


def differing(first: pa.Array, second: pa.Array) -> NDArray[np.int64]:
    """Returns the rows in which two arrays differ."""
    return np.flatnonzero(pc.not_equal(first, second).to_numpy(zero_copy_only=False))


def _aligned(spelled: bytes, text: bytes, ends: NDArray[np.int64]) -> NDArray[np.int64]:
    """Maps `ends`, which are positions in the joined tokens `spelled`, to positions in `text` by comparing the two."""
    places = np.zeros(len(spelled) + 1, np.int64)
    matcher = SequenceMatcher(None, spelled.lower(), text.lower(), autojunk=False)
    for _, start, end, text_start, text_end in matcher.get_opcodes():
        places[start + 1 : end + 1] = np.linspace(text_start, text_end, end - start + 1)[1:].round()
    return places[ends]


def _byte_ends(text: str, spans: Sequence[tuple[int, int]]) -> list[int]:
    """Turns each token's span in characters into its end in bytes.

    Where several tokens share a character, all but the last are taken to end one byte inside it.
    """
    starts = list(accumulate((len(letter.encode()) for letter in text), initial=0))
    last = (len(text), len(text))
    return [
        starts[end] if end <= following else min(starts[following] + 1, starts[end])
        for (_, end), (following, _) in pairwise([*spans, last])
    ]
