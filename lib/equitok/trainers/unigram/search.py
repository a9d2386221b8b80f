"""Runs the passes of training. Each one measures the vocabulary on some text, prunes it, and may grow it again."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equitok.backend.dataset import Dataset
from equitok.core.memory import release_unused
from equitok.core.progress import log
from equitok.trainers.protocol import Job, TrainingInput
from equitok.trainers.unigram import checkpoint, parity, start, texts
from equitok.trainers.unigram.boundaries import NEW_TIE, Aligner, Alignment, corrected_ties, estimated_ties
from equitok.trainers.unigram.checkpoint import State
from equitok.trainers.unigram.passes import LanguageCounts, run_pass
from equitok.trainers.unigram.paths import PathFinder
from equitok.trainers.unigram.rules import UnigramRules, characters_of, crosses_words, is_among, sorted_union
from equitok.trainers.unigram.selection import Pruner, best, with_phrases_capped
from equitok.trainers.unigram.values import agreement_weight, candidate_gains, token_gains


@dataclass(frozen=True)
class Step:
    """One pass, and what is done with its counts. `keep` and `grow` are multiples of the number of tokens to learn."""

    portions: int
    """How many portions of each language's text the pass reads."""
    keep: float
    grow: float = 0
    settles_parity: bool = False
    """Whether the languages' weights are solved for this very pruning. Earlier prunings drop only tokens that no
    language needs, which says little about the weights, so they are solved for a harder trial pruning."""


SCHEDULE = (
    Step(1, keep=1, grow=1),
    Step(1, keep=1.5, grow=0.7),
    Step(1, keep=1.5),
    Step(2, keep=1.3, grow=0.5),
    Step(4, keep=1.15),
    Step(2, keep=1.15, grow=0.4),
    Step(4, keep=1.25),
    Step(5, keep=1.1, settles_parity=True),
    Step(6, keep=1.03, settles_parity=True),
    Step(10, keep=1, settles_parity=True),
)
"""Each growth can double a token's length. Removing one token changes the losses of others, so the last prunings are
small. They also decide between tokens of nearly equal value, so they read the most text."""

_LEAST_PORTION_BYTES, _PORTION_BYTES_PER_TOKEN = 8_000_000, 600
_DEFAULT_MIN_FREQUENCY = 3
_BYTES_PER_TOKEN_AND_USE = 112
"""With N tokens to learn, a pair must occur once in this many times N bytes. That caps the number of candidates."""
_TRIAL_PART = 0.75
"""A trial pruning (see `Step.settles_parity`) keeps at most this part of the tokens that are not fixed."""
_TIE_CORRECTIONS = 12
"""How many times the final ties are corrected towards the morpheme boundaries."""


@dataclass(frozen=True)
class Search:
    """Finds `size` tokens to go with the `fixed` ones."""

    given: TrainingInput
    job: Job
    words: Mapping[str, pa.Table]
    """The most frequent WORDS of each language."""
    fixed: pa.Array
    """The tokens that are never pruned, in byte order."""
    size: int
    rules: UnigramRules
    aligner: Aligner

    def run(self) -> tuple[State, dict[str, Any]]:
        """Runs the passes that the checkpoint lacks. Returns the last state, and facts about it."""
        path = self.job.scratch / "unigram.checkpoint"
        if state := checkpoint.load(path):
            log.info("merge: resuming after pass %d of %d", len(state.passes), len(SCHEDULE))
        else:
            checkpoint.save(path, state := self._start())
        resumed = len(state.passes)
        for step in SCHEDULE[resumed:]:
            checkpoint.save(path, state := self._advance(state, step))
            release_unused()
            log.info(
                "merge: pass %d of %d leaves %s tokens", len(state.passes), len(SCHEDULE), f"{len(state.tokens):,}"
            )
        state, facts = self._finish(state)
        return state, facts | {"passes": state.passes, "resumed_passes": resumed}

    def count(self, tokens: pa.Array, step: Step) -> dict[str, LanguageCounts]:
        """Runs one pass with these tokens. If tokens stay inside words, it reads all distinct words and no excerpt."""
        settings, least = self.job.settings, None
        if self.rules.inside_words:
            text, sizes = texts.word_texts(self.given), self._bytes
        else:
            text = texts.first_portions(self._excerpt, step.portions, self.rules.split)
            sizes = {lang: min(size, step.portions * self._portion_bytes) for lang, size in self._bytes.items()}
        if step.grow:
            floor = settings.min_frequency or _DEFAULT_MIN_FREQUENCY
            per_use = _BYTES_PER_TOKEN_AND_USE * max(self.size, 1)
            least = {lang: max(floor, size // per_use) for lang, size in sizes.items()}
        return run_pass(text, tokens, least, self.rules, settings.count_memory_mb << 20)

    @cached_property
    def _bytes(self) -> dict[str, int]:
        return {lang: self.given.text.words.measures[lang].get("bytes", 0) for lang in self.given.text.languages}

    @property
    def _portion_bytes(self) -> int:
        return max(_LEAST_PORTION_BYTES, _PORTION_BYTES_PER_TOKEN * self.size // len(self.given.text.languages))

    @cached_property
    def _excerpt(self) -> Dataset:
        return texts.save_excerpt(self.given, self.job, self._portion_bytes, max(step.portions for step in SCHEDULE))

    def _dev(self, finder: PathFinder) -> parity.DevCounts:
        return parity.DevCounts.of(finder, self._dev_texts)

    @cached_property
    def _dev_texts(self) -> list[pa.Array]:
        lines = [self.given.parity.dev.get(lang, pa.array([], pa.large_string())) for lang in self.given.text.languages]
        return [texts.pieces(self.rules.split, own)[0] for own in lines] if self.rules.split else lines

    def _dev_tokens(self, dev: parity.DevCounts) -> dict[str, int]:
        tokens = dict(zip(self.given.text.languages, dev.tokens.tolist(), strict=True))
        return {lang: tokens[lang] for lang in self.given.parity.dev}

    @cached_property
    def _goal(self) -> parity.Goal:
        given = self.given
        allowances = np.array([given.parity.allowances.get(lang, 0) for lang in given.text.languages], np.float64)
        shares = np.array([given.parity.shares.get(lang, 0) for lang in given.text.languages], np.float64)
        return parity.Goal(allowances, shares)

    def _start(self) -> State:
        """Returns the state before the first pass."""
        given = self.given
        learned = self.rules.filter(start.starting_tokens(given, self.job, self.words, self.size))
        tokens = sorted_union(self.fixed, learned)
        ties = estimated_ties(self.aligner.align(PathFinder(tokens), np.zeros(len(tokens), np.uint8)), len(tokens))
        weights = np.array(given.parity.weights or 1, np.float64) * np.maximum(list(self._bytes.values()), 1)
        return State(tokens, ties, np.zeros(len(tokens)), weights / weights.max(), [])

    def _measure_on_driver(
        self, state: State, *, with_candidates: bool
    ) -> tuple[dict[str, Alignment], parity.DevCounts]:
        """Encodes the frequent words and the dev texts. That needs nothing from the pass, so it runs beside it."""
        finder = PathFinder(state.tokens)
        return self.aligner.align(finder, state.ties, with_candidates=with_candidates), self._dev(finder)

    def _advance(self, state: State, step: Step) -> State:
        """Runs one pass, corrects the languages' weights, prunes, and grows if the step says so."""
        given, settings, tokens = self.given, self.job.settings, state.tokens
        weight = agreement_weight(settings.boundary_weight, self.size / len(given.text.languages))
        with ThreadPoolExecutor(1) as pool:
            on_driver = pool.submit(self._measure_on_driver, state, with_candidates=step.grow * weight > 0)
            counts = self.count(tokens, step)
            alignments, dev = on_driver.result()
        gains = token_gains(len(tokens), counts, alignments, weight)

        count = round(step.keep * self.size)
        pruner = Pruner(tokens, is_among(tokens, self.fixed), round(step.keep * settings.phrases))
        found: dict[str, Any] = {"size": len(tokens), "bytes": sum(own.bytes for own in counts.values())}
        weights = state.weights
        if given.parity.dev or given.parity.shares:
            harder = round(min(self.size, _TRIAL_PART * np.count_nonzero(~pruner.fixed)))
            trial = count if step.settles_parity else harder
            weights, capped = parity.levelled(weights, gains, dev, self._goal, pruner, trial)
            found["dev_tokens"] = self._dev_tokens(dev)
            found["capped"] = [lang for lang, is_capped in zip(given.text.languages, capped, strict=True) if is_capped]

        values = gains.weighted(weights)
        kept = pruner.keep(values, count)
        ties = estimated_ties(alignments, len(tokens)) if step.grow else corrected_ties(alignments, state.ties)
        pruned = State(
            pc.filter(tokens, kept), ties[kept], pruner.ranked(values)[kept], weights, [*state.passes, found]
        )
        if not step.grow:
            return pruned
        candidates, promises = candidate_gains(counts, alignments, weight)
        eligible = self.rules.allowed(candidates) & ~is_among(candidates, tokens)
        worth = np.where(eligible, promises.weighted(weights), -np.inf)
        worth = with_phrases_capped(worth, crosses_words(candidates), settings.phrases)
        return self._grown(pruned, pc.filter(candidates, best(worth, round(step.grow * self.size))))

    def _grown(self, state: State, added: pa.Array) -> State:
        if not len(added):
            return state
        tokens = sorted_union(state.tokens, added, characters_of(added))
        places = pc.index_in(state.tokens, tokens).to_numpy()
        ties, values = np.full(len(tokens), NEW_TIE, np.uint8), np.zeros(len(tokens))
        ties[places], values[places] = state.ties, state.values
        return replace(state, tokens=tokens, ties=ties, values=values)

    def _finish(self, state: State) -> tuple[State, dict[str, Any]]:
        """Fits the ties to the boundaries. Returns the final state, and facts about it."""
        finder, ties = PathFinder(state.tokens), state.ties
        for _ in range(_TIE_CORRECTIONS):
            ties = corrected_ties(self.aligner.align(finder, ties), ties)
        alignments = self.aligner.align(finder, ties)
        facts: dict[str, Any] = {
            "boundary_f1": {lang: round(own.f1, 4) for lang, own in alignments.items() if own.boundaries},
            "weights": dict(zip(self.given.text.languages, state.weights.tolist(), strict=True)),
        }
        if self.given.parity.dev:
            facts["dev_tokens"] = self._dev_tokens(self._dev(finder))
        return replace(state, ties=ties), facts
