"""Checks whether a runtime that has no merge list gives the same ids as the merge list does.

tiktoken, SentencePiece and llama.cpp's copy of SentencePiece join any two neighbouring tokens that together spell a
token, taking the best-ranked result first. A merge list joins only the pairs that it lists. The two methods agree on
every text if they agree on the spelling of every token, because the steps that build a token inside a text also build
it on its own. So it is enough to encode each token's spelling, and to look for one that is left as two tokens.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from equitok.model.definition import Definition, Inherited
from equitok.model.scores import listed_merges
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


def distinct_merges(definition: Definition) -> list[tuple[int, int]]:
    """Returns the merges by rank. A pair that is listed twice has its later rank, as in `tokenizers`."""
    return list(dict.fromkeys(reversed(listed_merges(definition.vocabulary))))[::-1]


def some_of(tokens: list[bytes]) -> str:
    """Returns words for a message, such as "3 of the tokens, such as 'aaa'"."""
    return f"{len(tokens):,} of the tokens, such as {tokens[0].decode(errors='backslashreplace')!r}"
