"""The parity plan: how a trainer divides the vocabulary among the languages, so that they cost the same."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from statistics import median_low

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.merges import WEIGHT_UNIT
from equitok.settings import Settings
from equitok.text.splitter import scan
from equitok.trainers.dev import dev_lines, parity_kind
from equitok.trainers.text import TrainingText

LEAST_GAIN = 0.3
"""A language that cannot catch up stalls, and gets no more tokens, when they stop paying.

That is when a new token saves its dev text less than this part of what the other languages' new tokens save theirs.
"""

_MOST_ALLOWANCE = 2**32 - 1
# A language without morpheme boundaries gets cheap faster than the guided ones, so its counts weigh less.
_UNGUIDED_WEIGHT = Fraction(3, 5)
# Once a language has a token for every two distinct words, its remaining pairs occur about once each.
_WORDS_PER_TOKEN = 2
_BEHIND = 1.05
"""The run warns of a language whose cost is over this many times the median."""


@dataclass(frozen=True)
class ParityPlan:
    """What each language should get. The default plan sums the languages' counts as they are."""

    weights: Sequence[int] | None = None
    """For each language, the factor on its counts wherever languages are summed. The least is WEIGHT_UNIT."""
    dev: Mapping[str, pa.Array] = field(default_factory=dict)
    """The lines on which each language's cost is measured, normalised and rewritten. Empty if none is measured."""
    allowances: Mapping[str, int] = field(default_factory=dict)
    """For each language in `dev`, a number below 2**32 to which the tokens of its dev text should be proportional."""
    shares: Mapping[str, float] = field(default_factory=dict)
    """For each language that is not measured, the part of the learned tokens that it chooses for itself."""

    def warn_of_unequal_costs(self, dev_tokens: Mapping[str, int], stalled: Collection[str]) -> None:
        """Warns of each language whose dev text costs over 5% more than the median.

        `stalled` names the languages that more tokens no longer helped.
        """
        costs = {lang: count / self.allowances[lang] for lang, count in dev_tokens.items()}
        usual = median_low(costs.values()) if costs else 0
        for lang in [lang for lang, cost in costs.items() if cost > _BEHIND * usual > 0]:
            cause = (
                "More tokens no longer help it: it needs more text, on more subjects."
                if lang in stalled
                else "It needs more text, or a larger --vocab-size."
            )
            excess = 100 * (costs[lang] / usual - 1)
            log.warning("%s ends %.0f%% behind the other languages on the dev text. %s", lang, excess, cause)


def check_parity(settings: Settings, languages: Sequence[str]) -> None:
    """Raises EquitokError for a bad dev file, `parity_ratio` or `vocab_share`. `languages` is empty if not known."""
    total, others = round(sum(settings.vocab_share.values()), 9), set(languages) - set(settings.vocab_share)
    if total > 1 or (total == 1 and others):
        left = f", which leaves nothing for {min(others)}" if others else ""
        raise EquitokError(f"The parts in vocab_share add up to {total:g}{left}. Give parts of 1, such as 0.1.")
    measured = dev_lines(settings, languages)
    for lang in settings.parity_ratio:
        if lang in settings.vocab_share or (measured and lang not in measured):
            raise EquitokError(f"parity_ratio names {lang}, which has no dev text or a vocab_share, and so no parity.")


def plan_parity(
    settings: Settings, text: TrainingText, dev: Mapping[str, pa.Array], chars: Mapping[str, int]
) -> ParityPlan:
    """Returns the plan that the settings ask for.

    `dev` has the lines to measure on, and `chars` each language's characters of training text, both from before any
    normalising.
    """
    kind = parity_kind(settings)
    lengths = {lang: int(scan.count_chars(lines).sum()) for lang, lines in dev.items()}
    # Unigram corrects its weights after every pass, so equal characters are a good enough start there.
    by_content = kind == "parallel" and settings.algorithm != "unigram"
    weights = None if kind == "off" else _weights(settings, chars, lengths if by_content else {}, text.guided)
    shares = _shares(settings, text.words.measures, dev)
    if not dev or len(text.languages) < 2:
        return ParityPlan(weights, shares=shares)
    exact = {
        lang: (length if kind == "chars" else 1) / Fraction(str(settings.parity_ratio.get(lang, 1)))
        for lang, length in lengths.items()
    }
    most = max(exact.values()) or 1
    allowances = {lang: max(1, int(_MOST_ALLOWANCE * allowance / most)) for lang, allowance in exact.items()}
    return ParityPlan(weights, {lang: text.scheme.prepare(lines) for lang, lines in dev.items()}, allowances, shares)


def _weights(
    settings: Settings, chars: Mapping[str, int], parallel_chars: Mapping[str, int], guided: Collection[str]
) -> list[int]:
    """Returns the factors that scale each language's text to its `share`.

    The shares are of the content if `parallel_chars` has the lengths of parallel texts, and else of the characters.
    """
    needs = {lang: Fraction(str(settings.share.get(lang, 1))) / max(count, 1) for lang, count in chars.items()}
    longest = max(parallel_chars.values(), default=0)
    for lang in needs if parallel_chars else ():
        needs[lang] *= parallel_chars.get(lang, longest) * (1 if lang in guided else _UNGUIDED_WEIGHT)
    least = min(needs.values())
    return [round(WEIGHT_UNIT * need / least) for need in needs.values()]


def _shares(settings: Settings, words: Mapping[str, Mapping[str, int]], measured: Collection[str]) -> dict[str, float]:
    """Returns the shares of `vocab_share`, and a default one for each language without dev text if others have some.

    The default is an even part of what the setting leaves, or less if the language has too few distinct `words` to
    use that many tokens. If every language has a share, the shares are scaled to add up to 1.
    """
    shares = {lang: settings.vocab_share[lang] for lang in words if lang in settings.vocab_share}
    total, size = sum(shares.values()), settings.vocab_size or settings.num_merges or 1
    if len(shares) == len(words):
        return {lang: share / total for lang, share in shares.items()} if len(words) > 1 else {}
    even = (1 - total) / (len(words) - len(shares))
    for lang in words if measured else ():
        if lang not in measured and lang not in shares:
            shares[lang] = min(even, max(words[lang].get("distinct", 0), 1) / (_WORDS_PER_TOKEN * size))
    return shares
