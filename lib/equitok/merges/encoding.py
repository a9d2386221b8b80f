"""Encodes words with the merges learned so far, through the runtime's encoder."""

from collections.abc import Callable
from functools import partial

from equitok.core.native import Strings, lib
from equitok.formats.triefile import TrieFile
from equitok.model.definition import Definition, Matching, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.runtime.batches import Encoded
from equitok.runtime.encoder import Encoder
from equitok.text.splitter import SplitRule


def word_encoder(vocabulary: Vocabulary, matching: Matching = "merges") -> Callable[[Strings], Encoded]:
    """Returns a function from words to their ids and each word's offset among them. No split rule applies."""
    if matching == "merges" and _only_builds_characters(vocabulary):
        matching = "longest"
    # Under a rule with phrases, the encoder caches the words inside a long sequence.
    definition = Definition(Scheme(SplitRule(phrases=True)), vocabulary, matching)
    return partial(Encoder(TrieFile.build(definition)).encode_each, step=lib.EQ_FROM_MATCH)


def _only_builds_characters(vocabulary: Vocabulary) -> bool:
    """Whether every merge only builds one character from its bytes. Longest match then gives the same ids faster."""
    tokens, made = vocabulary.tokens, set()
    for left, right in vocabulary.merges:
        if not (tokens[left] >= b"\xc0" and len(tokens[right]) == 1 and b"\x80" <= tokens[right] < b"\xc0"):
            return False
        made.add(tokens[left] + tokens[right])
    return tokens[:256] == Vocabulary().tokens and set(tokens[256:]) == made and not vocabulary.scores
