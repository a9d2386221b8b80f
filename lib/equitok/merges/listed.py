"""Makes listed texts single tokens, by adding the merges that they lack after those that were learned."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from equitok.merges.encoding import word_encoder
from equitok.model.definition import Matching
from equitok.model.vocabulary import Vocabulary
from equitok.text.strings import pack

Group = Sequence[bytes]
"""Texts that become tokens together or not at all, such as a phrase with and without a space before it."""


@dataclass(frozen=True)
class Joiner:
    """Adds merges to a vocabulary. They have the lowest rank, so every token that formed before still does."""

    allows: Callable[[bytes], bool]
    """Tells whether a token may be added, as a listed text or as a step towards one."""
    base_matching: Matching | None = None
    """How the base tokenizer encodes, if the vocabulary extends one."""

    def within(
        self, learned: Vocabulary, groups: Sequence[Group], size: int, spare: int
    ) -> tuple[Vocabulary, list[int]]:
        """Adds groups from the first on, up to `size` tokens in all. Returns the numbers of those that became tokens.

        To make room, it drops up to `spare` of the last learned tokens.
        """
        dropped = 0
        while True:
            vocabulary = _without_last(learned, dropped)
            joined, sizes = self._join(vocabulary, groups)
            if len(vocabulary.tokens) <= size:
                return vocabulary, joined
            if dropped < spare:
                dropped = min(dropped + len(vocabulary.tokens) - size, spare)
            else:  # the last groups cannot fit, so start over without them
                groups, dropped = groups[: bisect_right(sizes, size)], 0
                if not groups:
                    return learned, []

    def _encoded(self, vocabulary: Vocabulary, texts: Sequence[bytes]) -> Iterator[list[int]]:
        """Yields the ids from which to merge each text."""
        if self.base_matching is None:
            # Every token that BPE learned from the bytes encodes as itself. This spares building an encoder.
            ids = vocabulary.ids
            return ([ids[text]] if text in ids else [ids[bytes([byte])] for byte in text] for text in texts)
        flat, offsets = word_encoder(vocabulary, self.base_matching)(pack(texts))
        return (flat[start:end].tolist() for start, end in pairwise(offsets.tolist()))

    def _join(self, vocabulary: Vocabulary, groups: Sequence[Group]) -> tuple[list[int], list[int]]:
        """Adds all groups. Returns the numbers of those that became tokens, and the vocabulary's size after each."""
        encoded = self._encoded(vocabulary, [text for group in groups for text in group])
        ranks = dict(zip(reversed(vocabulary.merges), reversed(range(len(vocabulary.merges))), strict=True))
        joined, sizes = [], []
        for number, group in enumerate(groups):
            whole = [self._join_one(vocabulary, ranks, next(encoded)) for _ in group]
            if all(whole):
                joined.append(number)
            sizes.append(len(vocabulary.tokens))
        return joined, sizes

    def _join_one(self, vocabulary: Vocabulary, ranks: dict[tuple[int, int], int], ids: list[int]) -> bool:
        """Merges `ids` as an encoder would, and adds a merge for the leftmost allowed pair whenever none applies.

        Returns whether they became one token.
        """
        tokens = vocabulary.tokens
        while pairs := list(pairwise(ids)):
            known = [pair for pair in pairs if pair in ranks]
            if known:
                pair = min(known, key=ranks.__getitem__)
            else:
                new = [(a, b) for a, b in pairs if tokens[a] and tokens[b] and self.allows(tokens[a] + tokens[b])]
                if not new:
                    return False
                pair = new[0]
                ranks[pair] = len(vocabulary.merges)
                vocabulary.merge(*pair)
            at = pairs.index(pair)
            ids[at : at + 2] = [vocabulary.ids[tokens[pair[0]] + tokens[pair[1]]]]
        return True


def _without_last(learned: Vocabulary, count: int) -> Vocabulary:
    """Returns a copy of the vocabulary as it was before its last `count` tokens were learned."""
    cut, tokens, kept = learned.copy(), learned.tokens, len(learned.tokens) - count
    if count:
        # A merge may spell a token that an earlier one made, so the two lists need not shrink alike.
        makers = (rank for rank, (left, right) in enumerate(cut.merges) if tokens[left] + tokens[right] == tokens[kept])
        del cut.merges[next(makers, len(cut.merges)) :], cut.tokens[kept:], cut.scores[kept:]
    return cut
