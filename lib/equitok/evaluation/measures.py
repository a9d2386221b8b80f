"""The figures of one tokenizer: each language's cost and failed round trips, and the parity between languages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.native import Strings
from equitok.evaluation.information import held_out_bits, renyi_efficiency
from equitok.evaluation.lines import Lines
from equitok.evaluation.subjects import Subject, differing
from equitok.text.trie import Trie

Figures = dict[str, Any]


@dataclass(frozen=True)
class Uses:
    """The distinct ids of a text, and how often each occurs."""

    ids: NDArray[np.int64]
    counts: NDArray[np.int64]


def lost_lines(subject: Subject, lines: Sequence[str]) -> list[str]:
    """Returns the lines that decode to something other than their normalised selves."""
    array = pa.array(lines, pa.large_string())
    return [lines[row] for row in differing(subject.decode(subject.encode(array)), subject.normalized(array))]


def of_language(subject: Subject, lines: Lines, fit: Lines | None) -> tuple[Figures, Uses]:
    """Returns a language's figures and its uses of tokens. `fit` is the text for the bigram model, if it has one."""
    encoded = subject.encode(lines.array)
    decoded = subject.decode(encoded)
    uses = Uses(*(column.to_numpy().astype(np.int64) for column in encoded.values.value_counts().flatten()))
    tokens = len(encoded.values)
    divisor = max(tokens, 1)  # a normaliser may leave nothing
    bits = held_out_bits(encoded, subject.vocab_size, fit and subject.encode(fit.array))
    figures = {
        "tokens": tokens,
        "tokens_per_word": tokens / max(len(lines.spans), 1),
        "chars_per_token": lines.chars / divisor,
        "bytes_per_token": lines.bytes / divisor,
        "byte_fragment_rate": int(uses.counts[subject.tokens.is_fragment[uses.ids]].sum()) / divisor,
        "vocabulary_use": len(uses.ids) / subject.vocab_size,
        "renyi_efficiency": renyi_efficiency(uses.counts, subject.vocab_size),
        "bigram_bits_per_byte": None if bits is None else bits / max(lines.bytes, 1),
        "lines_changed": len(differing(decoded, lines.array)),
        "round_trip_failures": len(differing(decoded, subject.normalized(lines.array))),
    }
    return figures, uses


def of_common_words(subject: Subject, words: Sequence[str]) -> Figures:
    """Returns how many words there are, and how many of them take more than one token."""
    encoded = subject.encode(pa.array(words, pa.large_string()))
    return {"common_words": len(words), "common_words_split": int((np.diff(encoded.offsets.to_numpy()) > 1).sum())}


def of_all(
    subject: Subject, texts: Mapping[str, Lines], languages: Mapping[str, Figures], uses: Iterable[Uses]
) -> Figures:
    """Returns the figures of all the texts together, from those of each language."""
    counts = np.zeros(subject.vocab_size, np.int64)
    for each in uses:
        counts[each.ids] += each.counts
    rates = [(languages[lang]["bigram_bits_per_byte"], lines.bytes) for lang, lines in texts.items()]
    rates = [(rate, size) for rate, size in rates if rate is not None]
    scored = sum(size for _, size in rates)
    return {
        "vocabulary_use": int(np.count_nonzero(counts)) / subject.vocab_size,
        "renyi_efficiency": renyi_efficiency(counts, subject.vocab_size),
        "bigram_bits_per_byte": sum(rate * size for rate, size in rates) / scored if scored else None,
        **_atomicity(subject, texts.values(), counts),
    }


def fairness(languages: Mapping[str, Figures], parallel: Sequence[str]) -> Figures:
    """Returns parity in tokens, among the `parallel` languages, and in characters per token, among all."""
    costs = [languages[lang]["tokens"] for lang in parallel]
    rates = [figures["chars_per_token"] for figures in languages.values()]
    comparable = min(costs, default=0) > 0
    spread = sum(abs(first - second) for first in costs for second in costs)
    return {
        "tokens": sum(figures["tokens"] for figures in languages.values()),
        "max_over_min": max(costs) / min(costs) if comparable else None,
        "gini": spread / (2 * len(costs) * sum(costs)) if comparable else None,
        "chars_per_token_max_over_min": max(rates) / min(rates) if min(rates) else None,
    }


def _atomicity(subject: Subject, texts: Iterable[Lines], counts: NDArray[np.int64]) -> Figures:
    """How many of a rewriter's codes are tokens, and the share of the codes in the texts that no token splits."""
    scheme = subject.definition.scheme
    if not scheme.rewrite:
        return dict.fromkeys(("codes", "atomic_codes", "atomicity"))
    codes, tokens = Trie(scheme.rewrite.symbols), Strings.of(subject.tokens.matched)
    occurrences = sum(len(codes.find(Strings.of(scheme.prepare(lines.array)))) for lines in texts)
    holders = np.searchsorted(tokens.offsets, codes.find(tokens)[:, 0], "right") - 1
    return {
        "codes": len(scheme.rewrite.symbols),
        "atomic_codes": sum(code.encode() in subject.definition.vocabulary.ids for code in scheme.rewrite.symbols),
        "atomicity": int(counts[holders].sum()) / occurrences if occurrences else 1.0,
    }
