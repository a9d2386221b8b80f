"""The Unigram trainer. It turns the settings into fixed tokens and rules, and the search's result into a vocabulary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.core.native import lib
from equitok.model.definition import Definition, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.settings import Settings
from equitok.text.splitter import SplitRule, scan
from equitok.trainers.protocol import Facts, Job, TrainingInput
from equitok.trainers.rules import TokenRules
from equitok.trainers.start import StartingVocabulary
from equitok.trainers.unigram.boundaries import Aligner
from equitok.trainers.unigram.checkpoint import State
from equitok.trainers.unigram.fixed import fixed_tokens
from equitok.trainers.unigram.paths import MAX_TOKEN_CHARS
from equitok.trainers.unigram.rules import ASCII, UnigramRules, is_among, sorted_union
from equitok.trainers.unigram.search import Search, Step
from equitok.trainers.unigram.start import frequent_words

TOKEN_SCORE = -4096
"""A token's score is this minus its tie (see boundaries.py). Scores are integers, which floats add exactly."""

_FALLBACK_BYTES = 256


class UnigramTrainer:
    """The `Trainer` for `algorithm = "unigram"`, and for a Unigram base."""

    def split_rule(self, settings: Settings, words: SplitRule) -> SplitRule:
        """Returns the rule for counting words and listing phrases. The tokenizer itself usually has no split rule."""
        return replace(words, phrases=True)

    def needs_sequences(self, settings: Settings) -> bool:
        return settings.phrases > 0 and (settings.mined_phrases > 0 or settings.phrase_file is not None)

    def check(self, settings: Settings, start: StartingVocabulary) -> None:
        _room(settings, start, _characters(settings, start.atoms))

    def train(self, given: TrainingInput, job: Job) -> tuple[Vocabulary, Facts]:
        base = given.start.base
        characters = _characters(job.settings, given.start.atoms)
        room = _room(job.settings, given.start, characters)
        rules = UnigramRules(
            replace(given.rules, reserved=_reserved(given)),
            inside_words=base is not None or not job.settings.phrases,
            split=None if base else _kept_rule(given.text.scheme.split),
        )
        known = _searchable(base.vocabulary) if base else characters
        words = frequent_words(given, room)
        fixed, listed = fixed_tokens(given, words, known, rules, room)
        aligner = Aligner(words, given.text.cutter())
        search = Search(given, job, words, fixed, room - (len(fixed) - len(known)), rules, aligner)
        state, facts = search.run()
        capped = {lang for found in facts["passes"] for lang in found.get("capped", ())}
        given.parity.warn_of_unequal_costs(facts.get("dev_tokens", {}), capped)
        vocabulary = _extended(base.vocabulary, known, search, state) if base else _new(state)
        return vocabulary, facts | listed | {"requested": room, "learned": len(state.tokens) - len(known)}

    def definition(self, scheme: Scheme, vocabulary: Vocabulary) -> Definition:
        return Definition(replace(scheme, split=_kept_rule(scheme.split) or SplitRule("none")), vocabulary, "unigram")


def _kept_rule(rule: SplitRule) -> SplitRule | None:
    """Returns the rule if it is the user's own or groups digits, and otherwise None, as the tokenizer needs none."""
    return None if replace(rule, extra_letters=()) == SplitRule(phrases=True) else rule


def _characters(settings: Settings, atoms: Sequence[str]) -> pa.Array:
    """Returns the characters that every new vocabulary has."""
    rules = UnigramRules(TokenRules(settings.max_token_bytes, reserved=settings.whole_tokens))
    return rules.filter(sorted_union(ASCII, atoms, [*"".join(settings.whole_tokens)]))


def _reserved(given: TrainingInput) -> tuple[str, ...]:
    """Returns the strings that no new token may contain."""
    reserved = list(given.rules.reserved)
    if given.start.base:
        reserved += filter(None, given.start.base.vocabulary.names.values())
        # A new token's characters become tokens too, and an ASCII one would change the ids of ASCII text.
        if given.rules.keep_ascii:
            reserved += [chr(code) for code in range(128) if bytes([code]) not in given.start.base.vocabulary.ids]
    return tuple(reserved)


def _room(settings: Settings, start: StartingVocabulary, characters: pa.Array) -> int:
    return start.room(settings, None if start.base else _FALLBACK_BYTES + len(characters))


def _searchable(base: Vocabulary) -> pa.Array:
    """Returns a base's tokens, without the few that are too long for the search or are not whole characters."""
    tokens = pa.array(base.ids, pa.large_binary())
    tokens = pc.filter(tokens, scan.first_invalid(tokens) < 0).cast(pa.large_string())
    return sorted_union(pc.filter(tokens, scan.count_chars(tokens) <= MAX_TOKEN_CHARS))


def _by_worth(state: State) -> NDArray[np.intp]:
    """Returns the ids in falling order of value. A character comes before the tokens that hold it."""
    return np.lexsort((scan.count_chars(state.tokens) > 1, -state.values))


def _new(state: State) -> Vocabulary:
    order = _by_worth(state)
    tokens = state.tokens.take(order).cast(pa.large_binary()).to_pylist()
    return Vocabulary.of_scores(tokens, (TOKEN_SCORE - state.ties[order].astype(np.float64)).tolist())


def _extended(base: Vocabulary, known: pa.Array, search: Search, state: State) -> Vocabulary:
    """Adds the new tokens to a base. Their scores are integers if Equitok trained it, and else log frequencies."""
    scores = [base.scores[index] for index in base.ids.values()]
    if max(scores, default=0) <= TOKEN_SCORE:
        new_scores = TOKEN_SCORE - state.ties.astype(np.float64)
    else:
        uses = np.ones(len(state.tokens), np.int64)
        for counts in search.count(state.tokens, Step(1, keep=1)).values():
            uses[counts.used] += counts.usage["uses"]
        logs = np.array([lib.eq_morfessor_log(count) for count in uses.tolist()]) - lib.eq_morfessor_log(uses.sum())
        # Nothing goes below the base's lowest score, from which runtimes derive that of an unknown character.
        new_scores = np.maximum(np.rint(logs * 1024) / 1024, min(scores, default=-np.inf))
        whole = sorted_union(prefix + word for word in search.given.rules.required for prefix in ("", " "))
        new_scores[is_among(state.tokens, whole)] = max(scores, default=0)
    extended, is_new = base.copy(), ~is_among(state.tokens, known)
    order = _by_worth(state)
    order = order[is_new[order]]
    for token, score in zip(state.tokens.take(order).to_pylist(), new_scores[order].tolist(), strict=True):
        extended.add(token.encode(), score)
    return extended
