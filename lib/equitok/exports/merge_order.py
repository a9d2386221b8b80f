"""Checks whether a runtime that has no merge list gives the same ids as the merge list does.

tiktoken, SentencePiece and llama.cpp's copy of SentencePiece join any two neighbouring tokens that together spell a
token, taking the best-ranked result first. A merge list joins only the pairs that it lists. The two methods agree on
every text if they agree on the spelling of every token, because the steps that build a token inside a text also build
it on its own. So it is enough to encode each token's spelling, and to look for one that is left as two tokens.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import numpy as np

from equitok.model.definition import Definition, Inherited
from equitok.model.scores import listed_merges
from equitok.model.vocabulary import Vocabulary
from equitok.runtime import Tokenizer


def unmade_tokens(definition: Definition, rank: Callable[[int], float]) -> dict[bytes, list[int]]:
    """Returns each token whose spelling the merges leave as several tokens, with the ids of those.

    `rank` takes a token's id, and gives its place in the other runtime's order. A merge that breaks this order is left
    out, so that the result shows any token that needs it.
    """
    vocabulary = definition.vocabulary.copy()
    tokens, ids = vocabulary.tokens, definition.vocabulary.ids
    if not vocabulary.scores:
        merges, latest = [], float("-inf")
        for left, right in distinct_merges(definition):
            if (made := rank(ids[tokens[left] + tokens[right]])) >= latest:
                merges.append((left, right))
                latest = made
        vocabulary.merges = merges
    inherited = replace(definition.inherited, ignore_merges=False) if vocabulary.scores else Inherited()
    in_order = Tokenizer.from_definition(replace(definition, vocabulary=vocabulary, inherited=inherited))
    return {token: parts for token, parts in zip(ids, in_order.encode_words(list(ids)), strict=True) if len(parts) > 1}


def makes_every_token(vocabulary: Vocabulary) -> bool:
    """Returns True if the merges, in the order of ids, turn each token's spelling into that token.

    This is a quick form of `unmade_tokens` for byte-level BPE with one merge for each token, as Equitok's trainers
    make it. For any other vocabulary it returns False. A token is made unless an earlier merge joins across the
    boundary between its two halves. So the halves are taken apart, latest merge first, and each pair that meets at the
    boundary is looked up.
    """
    tokens, merges = vocabulary.tokens, vocabulary.merges
    made = [index for index, token in enumerate(tokens) if len(token) > 1]
    if not merges or [tokens[left] + tokens[right] for left, right in merges] != [tokens[index] for index in made]:
        return False
    lefts, rights = np.fromiter(chain.from_iterable(merges), np.int64).reshape(-1, 2).T
    ranks = np.full(len(tokens), -1)
    ranks[made] = np.arange(len(made))
    if np.any(np.maximum(ranks[lefts], ranks[rights]) >= ranks[made]):
        return False
    keys = lefts * len(tokens) + rights
    by_key = np.argsort(keys)
    keys, left, right = keys[by_key], lefts, rights
    while (is_open := np.maximum(ranks[left], ranks[right]) >= 0).any():
        left, right = left[is_open], right[is_open]
        # Where one merge applies twice, it applies on the left first, so it would take a pair away from the right half.
        left_is_later = ranks[left] > ranks[right]
        limit = np.where(left_is_later, ranks[left], ranks[right] + 1)
        left, right = (
            np.where(left_is_later, rights[ranks[left]], left),
            np.where(left_is_later, right, lefts[ranks[right]]),
        )
        pairs = left * len(tokens) + right
        found = np.searchsorted(keys, pairs).clip(max=len(keys) - 1)
        if np.any((keys[found] == pairs) & (by_key[found] < limit)):
            return False
    return True


def distinct_merges(definition: Definition) -> list[tuple[int, int]]:
    """Returns the merges by rank. A pair that is listed twice has its later rank, as in `tokenizers`."""
    return list(dict.fromkeys(reversed(listed_merges(definition.vocabulary))))[::-1]


def some_of(tokens: list[bytes]) -> str:
    """Returns words for a message, such as "3 of the tokens, such as 'aaa'"."""
    return f"{len(tokens):,} of the tokens, such as {tokens[0].decode(errors='backslashreplace')!r}"
