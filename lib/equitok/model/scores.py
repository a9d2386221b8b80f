"""Derives BPE's merges from a vocabulary's scores, and the scores that a Unigram tokenizer.json must list."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from equitok.core.native import Buffer, call, lib, new
from equitok.model.definition import Definition
from equitok.model.spelling import unmatched_names
from equitok.model.vocabulary import Vocabulary
from equitok.text.strings import pack

_UNKNOWN_PENALTY = 10


def ranked_merges(vocabulary: Vocabulary) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Returns every two tokens that spell a third, by falling score, and their ranks. Equal scores share a rank.

    SentencePiece applies the leftmost of equal merges first, which tokenizer.json cannot express. Real models have ties
    among runs of spaces. Listing the longer result first gives the same ids for those, so that is the order here.
    """
    tokens, image, trie, found = pack(vocabulary.tokens), Buffer(), new("eq_trie *"), Buffer()
    call(lib.eq_trie_build, tokens, image)
    call(lib.eq_trie_open, trie, image.c.data, image.c.size)
    call(lib.eq_all_merges, trie, tokens, found)
    rows, sizes = found.numpy(np.uint32).reshape(-1, 3), np.diff(tokens.offsets)
    costs = -np.array(vocabulary.scores)[rows[:, 2]]
    order = np.lexsort((-sizes[rows[:, 0]], -sizes[rows[:, 2]], costs))
    return np.ascontiguousarray(rows[order, :2]), np.searchsorted(costs[order], costs[order]).astype(np.uint32)


def listed_merges(vocabulary: Vocabulary) -> list[tuple[int, int]]:
    """Returns the merges of a BPE vocabulary: those that its scores imply, if it has scores."""
    if not vocabulary.scores:
        return vocabulary.merges
    return list(zip(*ranked_merges(vocabulary)[0].T.tolist(), strict=True))


def is_never_chosen(spelling: str, score: float, characters: Mapping[str, float]) -> bool:
    """Whether a Unigram token always loses to its own characters, given the scores of those that are tokens."""
    return len(spelling) > 1 and score + 0.5 < sum(characters.get(character, -np.inf) for character in spelling)


def file_scores(definition: Definition) -> list[float]:
    """Returns the scores for a Unigram tokenizer.json. The added tokens at the end of the vocabulary are left out.

    `tokenizers` matches every token in that list. So an id that text must not match gets a score too low to win.
    """
    vocabulary, names = definition.vocabulary, unmatched_names(definition)
    count, added = len(vocabulary.tokens), set(definition.added.values()) - {vocabulary.unknown}
    while count - 1 in added and not vocabulary.tokens[count - 1]:
        count -= 1
    pairs = list(zip(vocabulary.tokens[:count], vocabulary.scores, strict=False))
    least = min(-1.0, *(score for token, score in pairs if token))
    # A low score that came from a file is kept, because the lowest score decides what an unknown character costs.
    return [
        score if token or score < least else (len(names.get(index, "")) + 1) * least
        for index, (token, score) in enumerate(pairs)
    ]


def unknown_score(definition: Definition) -> float:
    """Returns the score that Unigram gives to a character with no token."""
    vocabulary = definition.vocabulary
    if definition.inherited.sentencepiece is None:
        return min(file_scores(definition)) - _UNKNOWN_PENALTY
    return (
        min(score for token, score in zip(vocabulary.tokens, vocabulary.scores, strict=True) if token)
        - _UNKNOWN_PENALTY
    )
