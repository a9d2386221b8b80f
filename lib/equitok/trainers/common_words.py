"""Finds each language's commonest words, which a vocabulary should not split."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import pyarrow.compute as pc

from equitok.model.pruning import COMMON_WORDS
from equitok.text.batches import WORDS, Batches, by_language
from equitok.text.unspaced import are_mostly_unspaced
from equitok.trainers.text import WordTable

# A language's 500th word is about one word in 5,000. Without spaces a "word" is a clause, and few of those are common.
_RAREST_ONE_IN = 20_000
_BEFORE_WORDS = " \u200c\u200d"
"""A split rule cuts before a joiner as before a space, unless `extra_letters` has it."""
# Letters, marks and a rewriter's private-use codes.
_WORD = rf"^[{_BEFORE_WORDS}]?[\pL\pM\p{{Co}}][\pL\pM\p{{Co}}\x{{200c}}\x{{200d}}]*$"


@dataclass(frozen=True)
class CommonWords:
    """One language's common words: runs of letters that make up at least one in 20,000 of its words."""

    counts: Mapping[str, int]
    """The count of each word after a space, with that space, and of each word elsewhere. Case is kept."""
    least: int
    """The smallest count that a common word can have."""

    def commonest(self, limit: int = COMMON_WORDS) -> list[str]:
        """Returns up to `limit` words, the most frequent first, counting their occurrences with and without a space.

        Each starts with a space, unless most of the language's words do not follow one in running text.
        """
        totals: Counter[str] = Counter()
        for word, count in self.counts.items():
            totals[word.lstrip(_BEFORE_WORDS)] += count
        space = " " if self._has_spaces or self._is_bare_list else ""
        return [space + word for word in sorted(totals, key=lambda word: (-totals[word], word))[:limit]]

    def commonest_after_a_space(self, limit: int) -> list[str]:
        """As `commonest`, but only occurrences after a space count, so words that start lines rank lower."""
        spaced = [word for word in self.counts if word[0] == " "] if self._has_spaces else []
        return sorted(spaced, key=lambda word: (-self.counts[word], word))[:limit]

    @property
    def _has_spaces(self) -> bool:
        """Whether most of the language's words follow a space."""
        return 2 * sum(count for word, count in self.counts.items() if word[0] == " ") > sum(self.counts.values())

    @property
    def _is_bare_list(self) -> bool:
        """Whether the words come from a list that leaves out the spaces that their script has between words."""
        return not any(word[0] == " " for word in self.counts) and not are_mostly_unspaced(self.counts)

    def count_above(self, rank: int) -> int:
        """Returns a count that at most `rank` of the words reach."""
        counts = sorted(self.counts.values(), reverse=True)
        return counts[rank] + 1 if rank < len(counts) else self.least


def common_words(words: WordTable) -> dict[str, CommonWords]:
    """Returns the common words of each language. This takes one pass over the table."""
    least = {lang: 1 + measures.get("occurrences", 0) // _RAREST_ONE_IN for lang, measures in words.measures.items()}
    table = words.load().map(partial(_at_least, least), WORDS).collect()
    table = table.combine_chunks()  # Arrow compiles the pattern again for each chunk
    table = table.filter(pc.match_substring_regex(table["word"], _WORD))
    counts: dict[str, dict[str, int]] = {lang: {} for lang in least}
    for lang, word, count in zip(*(column.to_pylist() for column in table.columns), strict=True):
        counts[lang][word] = count
    return {lang: CommonWords(counts[lang], least[lang]) for lang in least}


def _at_least(least: Mapping[str, int], batches: Batches) -> Batches:
    for lang, batch in by_language(batches):
        yield batch.filter(batch["count"].to_numpy() >= least[lang])
