"""One pass of merging over a table: on the engine that suits it, with progress, checkpoints and recovery."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.core.native import memory_advice
from equitok.core.progress import Progress, log
from equitok.merges import WEIGHT_UNIT, InitialVocabulary, Parity, Picker, Policy, checkpoint
from equitok.merges.engine import Engine, ShardLostError
from equitok.model.vocabulary import Vocabulary
from equitok.settings import Settings
from equitok.text.batches import WORDS, word_batches
from equitok.text.splitter import WordCounter
from equitok.trainers.engines import open_engine
from equitok.trainers.parity import LEAST_GAIN
from equitok.trainers.protocol import Facts, Job, TrainingInput
from equitok.trainers.rules import TokenRules
from equitok.trainers.text import WordTable

_LOSSES_IN_A_ROW = 4
_MERGES_PER_LOG_LINE = 1000
_ADVICE = "The sequences do not fit this process. Use --engine sharded on a cluster, or raise min_word_count."


@dataclass(frozen=True)
class MergePass:
    """What one pass merges, and by which rules."""

    table: WordTable
    initial: InitialVocabulary
    policy: Policy
    parity: Parity | None
    attempt: int = 0
    """Counts the times that the pass was started over with other weights. Each attempt has its own checkpoint."""
    at_end: Callable[[Picker, Engine], None] | None = None
    """Called while the shards still hold their sequences."""


def plan_pass(given: TrainingInput, settings: Settings, table: WordTable, start: Vocabulary, tokens: int) -> MergePass:
    """Returns the pass over `table` that adds `tokens` tokens to `start`."""
    languages, rules, parity = given.text.languages, given.rules, given.parity
    guided = round(settings.guided_part * tokens) if settings.guided_merges is None else settings.guided_merges
    cutter = given.text.cutter() if guided else None
    guided = guided if cutter else 0
    shares = [parity.shares.get(lang, 0) for lang in languages] if parity.shares else None
    in_turns = max(len(languages) - len(parity.shares), 1)
    policy = Policy(
        tokens=tokens,
        min_frequency=settings.min_frequency or 1,
        unit=WEIGHT_UNIT if parity.weights else 1,
        guided=guided,
        # A language whose every word has a boundary cannot get cheaper while guided, and would take all the turns.
        summed=guided if settings.parity_start is None else settings.parity_start,
        window=settings.parity_window,
        window_limit=int(settings.parity_window_factor * settings.parity_window / in_turns),
        least_gain=LEAST_GAIN,
        max_bytes=rules.max_bytes,
        whole_characters=rules.whole_characters,
        keep_ascii=rules.keep_ascii,
        only_new=given.start.base is not None,
    )
    initial = InitialVocabulary(start, languages, parity.weights, cutter, given.start.matching, shares)
    return MergePass(table, initial, policy, _dev_words(given))


def _dev_words(given: TrainingInput) -> Parity | None:
    """Returns the dev text as the picker measures it: as counts of words. None if languages take no turns."""
    if not given.parity.dev:
        return None
    batches: list[pa.RecordBatch] = []
    for lang, lines in given.parity.dev.items():
        counter = WordCounter(given.text.scheme.split)
        counter.add(lines)
        batches += word_batches(lang, *counter.drain())
    allowances = [given.parity.allowances.get(lang, 0) for lang in given.text.languages]
    common_counts = [given.rules.common_counts.get(lang, 0) for lang in given.text.languages]
    return Parity(pa.Table.from_batches(batches, WORDS), allowances, common_counts)


def write_merges(folder: Path, learned: Vocabulary) -> None:
    """Writes merges.txt, in GPT-2's form."""
    spelled = learned.spellings()
    lines = [f"{spelled[left]} {spelled[right]}\n" for left, right in learned.merges]
    (folder / "merges.txt").write_bytes("".join(["#version: 0.2\n", *lines]).encode())


class _Checkpointer:
    """Saves a picker's steps every `checkpoint_seconds`, and logs some of them under `verbose`."""

    def __init__(self, job: Job, plan: MergePass) -> None:
        self._settings = job.settings
        self._path = job.scratch / f"{plan.table.name}{plan.attempt or ''}.steps"
        self._saved_at = time.monotonic()
        self._tokens = list(plan.initial.vocabulary.tokens)
        self._logged = 0
        self.steps, self.done = checkpoint.load(self._path)

    def follow(self, picker: Picker) -> None:
        if self._settings.verbose:
            self._log(picker.steps(self._logged))
        if time.monotonic() - self._saved_at >= self._settings.checkpoint_seconds:
            self.save(picker)

    def save(self, picker: Picker) -> None:
        steps = picker.steps()
        if picker.sound and len(steps) >= len(self.steps):  # a picker that is still replaying has fewer
            self.steps, self.done = steps, picker.done
            checkpoint.save(self._path, steps, done=picker.done)
        self._saved_at = time.monotonic()

    def _log(self, steps: NDArray[Any]) -> None:
        for left, right, result, score in steps[["left", "right", "result", "score"]].tolist():
            halves = self._tokens[left], self._tokens[right]
            if result == len(self._tokens):
                self._tokens.append(b"".join(halves))
            self._logged += 1
            if self._logged % _MERGES_PER_LOG_LINE == 0:
                shown = (half.decode(errors="backslashreplace") for half in halves)
                log.info("merge %d: %r + %r, score %d", self._logged, *shown, score)


@contextmanager
def _saving(checkpointer: _Checkpointer, picker: Picker) -> Iterator[None]:
    """Saves the picker's steps when the block ends, even by an exception."""
    try:
        yield
    except BaseException:
        with suppress(OSError, MemoryError):  # report the first error, not a failure to save
            checkpointer.save(picker)
        raise
    checkpointer.save(picker)


def _token_filter(rules: TokenRules) -> Callable[[bytes], bool] | None:
    """Returns a test for the rules that the picker cannot apply in C, or None if there are none."""
    if not (rules.forbidden or rules.required):
        return None
    return lambda token: rules.forbidden_by(token) is None and not rules.splits_required_word(token)


def _merge_on(rules: TokenRules, plan: MergePass, engine: Engine, checkpointer: _Checkpointer) -> Facts:
    """Merges from the checkpoint to the end of the pass. Raises ShardLostError if a shard is lost on the way."""
    reserved, languages = [token.encode() for token in rules.reserved], plan.initial.languages
    picker = Picker(plan.initial, plan.policy, plan.parity, reserved, checkpointer.steps, _token_filter(rules))
    with _saving(checkpointer, picker), Progress(f"merge {plan.table.name}", plan.policy.tokens, "tokens") as progress:
        while not picker.done:
            engine.advance(picker)
            progress.reach(picker.tokens)
            checkpointer.follow(picker)
    if plan.at_end:
        plan.at_end(picker, engine)
    choosers = picker.steps()["chooser"]
    chosen = np.bincount(choosers[choosers >= 0], minlength=len(languages)).tolist()
    return engine.facts() | {
        "recounts": picker.recounts,
        "dev_tokens": picker.dev_tokens(),
        "chosen_merges": {lang: count for lang, count in zip(languages, chosen, strict=True) if count},
        "stalled": picker.stalled(),
    }


def learn(given: TrainingInput, job: Job, plan: MergePass) -> tuple[Vocabulary, Facts]:
    """Runs the pass, or resumes it from its checkpoint. Raises EquitokError if shards keep getting lost."""
    started = time.monotonic()
    checkpointer = _Checkpointer(job, plan)
    facts: Facts = {"resumed_merges": len(checkpointer.steps), "lost_shards": 0}
    if len(checkpointer.steps):
        log.info(
            "merge: resuming the %s from a checkpoint of %s merges", plan.table.name, f"{len(checkpointer.steps):,}"
        )
    # Under parity even a finished pass is replayed, for the costs that it ended with.
    if plan.at_end or (plan.policy.tokens and (plan.parity or not checkpointer.done)):
        with memory_advice(_ADVICE), open_engine(job, plan.table, plan.initial) as engine:
            losses_in_a_row = 0
            while "engine" not in facts:
                known = len(checkpointer.steps)
                try:
                    facts |= _merge_on(given.rules, plan, engine, checkpointer)
                except ShardLostError as error:
                    facts["lost_shards"] += 1
                    losses_in_a_row = losses_in_a_row + 1 if len(checkpointer.steps) == known else 1
                    if losses_in_a_row == _LOSSES_IN_A_ROW:
                        raise EquitokError(
                            f"Shards keep getting lost ({error}), perhaps for want of memory. Raise the setting "
                            "shards or spark.executor.memoryOverhead, and run the same command again."
                        ) from error
                    log.warning("merge: lost a shard (%s); replaying %s merges", error, f"{len(checkpointer.steps):,}")
    if "traffic_bytes" in facts:
        facts["traffic_bytes_per_merge"] = facts["traffic_bytes"] // max(len(checkpointer.steps), 1)
    facts |= {"merges": len(checkpointer.steps), "seconds": round(time.monotonic() - started, 3)}
    return plan.initial.extended(checkpointer.steps), facts
