"""The figures of one tokenizer: cost and losses per language, boundaries, parity and atomicity."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any

import pyarrow as pa

from equitok.evaluation.subjects import Native, Subject
from equitok.evaluation.texts import Text
from equitok.morphology.cuts import pieces
from equitok.runtime import TruthSet

Figures = dict[str, Any]


def lost_lines(subject: Subject, lines: Sequence[str]) -> list[str]:
    """The lines that decode to something other than their normalised selves."""
    decoded = subject.decode(subject.encode(lines))
    return [line for line, got, due in zip(lines, decoded, subject.normalized(lines), strict=True) if got != due]


def compression(subject: Subject, text: Text) -> tuple[Figures, Counter[int]]:
    """A language's figures, and how often it uses each token."""
    lines = text.lines
    encoded = subject.encode(lines)
    uses = Counter(chain.from_iterable(encoded))
    decoded = subject.decode(encoded)
    tokens = max(uses.total(), 1)  # a normaliser may leave nothing
    figures = {
        "tokens": uses.total(),
        "tokens_per_word": uses.total() / max(text.spans.total(), 1),
        "chars_per_token": sum(map(len, lines)) / tokens,
        "bytes_per_token": len("".join(lines).encode()) / tokens,
        "byte_fragment_rate": sum(count for token, count in uses.items() if subject.is_fragment(token)) / tokens,
        "vocabulary_use": len(uses) / subject.vocab_size,
        "lines_changed": sum(map(str.__ne__, decoded, lines)),
        "round_trip_failures": sum(map(str.__ne__, decoded, subject.normalized(lines))),
    }
    return figures, uses


def agreement(subject: Subject, words: Iterable[tuple[Sequence[str], int]], prefix: str) -> Figures:
    """Pools, over words given as morphemes and a weight, where tokens meet against where morphemes meet.

    Each word is encoded after a space, as it stands in text. A boundary just after that space is not counted.
    """
    agreed = found = due = 0
    for morphemes, weight in words:
        *inner, last = accumulate((len(morpheme.encode()) for morpheme in morphemes), initial=1)
        expected = set(inner[1:])
        ends = {end for end in subject.token_ends(" " + "".join(morphemes)) if 1 < end < last}
        agreed += weight * len(ends & expected)
        found += weight * len(ends)
        due += weight * len(expected)
    return {
        f"{prefix}_precision": agreed / max(found, 1),
        f"{prefix}_recall": agreed / max(due, 1),
        f"{prefix}_f1": 2 * agreed / max(found + due, 1),
    }


def cut_by_truth(text: Text, truth: TruthSet) -> list[tuple[list[str], int]]:
    """The text's words, cut at the edges of the truth set's longest matches, with their counts."""
    counts = text.words()
    words = pa.array(list(counts), pa.large_string())
    return list(zip(pieces(words, truth.cuts(words)).to_pylist(), counts.values(), strict=True))


def fairness(languages: Mapping[str, Figures], *, parallel: bool) -> Figures:
    """Parity in both meanings. Token counts can be compared only on parallel text."""
    costs = [figures["tokens"] for figures in languages.values()]
    rates = [figures["chars_per_token"] for figures in languages.values()]
    comparable = parallel and min(costs) > 0
    spread = sum(abs(first - second) for first in costs for second in costs)
    return {
        "tokens": sum(costs),
        "max_over_min": max(costs) / min(costs) if comparable else None,
        "gini": spread / (2 * len(costs) * sum(costs)) if comparable else None,
        "chars_per_token_max_over_min": max(rates) / min(rates) if min(rates) else None,
    }


def atomicity(subject: Subject, texts: Iterable[Text], uses: Counter[int]) -> Figures:
    """How many of a rewriter's codes are tokens, and the share of the codes in the texts that no token splits."""
    if not isinstance(subject, Native) or not (rewriter := subject.tokenizer.rewriter):
        return dict.fromkeys(("codes", "atomic_codes", "atomicity"))
    vocabulary, codes = subject.definition.vocabulary, set(rewriter.table.symbols)

    def count_codes(text: str) -> int:
        return sum(map(codes.__contains__, text))

    due = sum(count_codes(rewriter.rewrite_text(line)) for text in texts for line in text.lines)
    whole = sum(count * count_codes(vocabulary.tokens[token].decode(errors="ignore")) for token, count in uses.items())
    return {
        "codes": len(codes),
        "atomic_codes": sum(code.encode() in vocabulary.ids for code in codes),
        "atomicity": whole / due if due else 1.0,
    }
