"""The picker: sums the shards' counts and chooses merges under a policy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from equitok.core.native import Buffer, Strings, call, create, ffi, lib, new
from equitok.merges.shard import InitialVocabulary, Shard
from equitok.text.batches import WORDS

STEP = np.dtype(
    [("left", "<u4"), ("right", "<u4"), ("result", "<u4"), ("chooser", "<i2"), ("guided", "<u2"), ("score", "<i8")]
)
"""One learned merge, laid out as `eq_pick` is in equitok/merges.h."""

MAX_TOKEN_BYTES = 1024

_ALWAYS = 1 << 62  # as `Policy.summed`: the languages never take turns


@dataclass(frozen=True)
class Policy:
    """The rules by which a picker chooses merges, until there are `tokens` new tokens. The defaults are plain BPE.

    Morpheme boundaries count against a pair until there are `guided` new tokens. The first `summed` merges use the sum
    of all languages' counts, and under parity the languages then take turns. This is C's `eq_policy`, and
    equitok/merges.h defines every field.
    """

    tokens: int
    min_frequency: int = 1
    unit: int = 1
    min_uses: int = 0
    guided: int = 0
    blocking: bool = False
    summed: int = 0
    window: int = 0
    window_limit: int = 0
    least_gain: float = 0
    max_bytes: int = MAX_TOKEN_BYTES
    max_depth: int = 1 << 30
    whole_characters: bool = False
    longest_match: bool = False
    keep_ascii: bool = False
    only_new: bool = False
    tracked_pairs: int = 2


@dataclass(frozen=True)
class Parity:
    """The dev text that decides which language is the most expensive, and so chooses the next merge.

    This is parity-aware BPE (Foroutan et al., arXiv 2508.04796).
    """

    dev: pa.Table
    """The WORDS on which each language's tokens are counted."""
    allowance: Sequence[int]
    """For each language, a number below 2**32 to which its tokens should be proportional. 0 if it has a share."""
    common_counts: Sequence[int] | None = None
    """For each language, the count from which a pair is merged out of turn once guidance has ended, or 0."""


class Picker:
    """Chooses merges from the pair counts that shards report."""

    def __init__(
        self,
        initial: InitialVocabulary,
        policy: Policy,
        parity: Parity | None = None,
        reserved: Sequence[bytes] = (),
        resume: NDArray[Any] | None = None,
        allows: Callable[[bytes], bool] | None = None,
    ) -> None:
        """A pair is passed over if its token would be in `reserved`, or if `allows` refuses it.

        `resume` holds the steps of an earlier picker with the same arguments, which are replayed first.
        """
        self._languages, self._parity = initial.languages, parity
        self._errors: list[BaseException] = []
        if parity is None and initial.shares:
            parity, policy = Parity(WORDS.empty_table(), [0] * len(self._languages)), replace(policy, summed=_ALWAYS)
        self._dev = dev = allowance = None
        if parity is not None:
            self._dev = Shard(replace(initial, weights=None, cutter=None, shares=None))
            self._dev.add(iter(parity.dev.to_batches()))
            dev, allowance = self._dev.c, np.array(parity.allowance, np.uint32)
        arguments = new("eq_policy *", asdict(policy)), initial.tokens(), pa.array(reserved, pa.large_binary())
        self._c = create(lib.eq_picker_new, lib.eq_picker_free, *arguments, dev, allowance)
        if initial.shares:
            shares = np.ceil(np.array(initial.shares) * lib.EQ_WHOLE_SHARE).astype(np.uint32)
            call(lib.eq_picker_set_shares, self._c, shares)
        if parity is not None and parity.common_counts:
            lib.eq_picker_set_common_counts(self._c, list(parity.common_counts))
        if allows is not None:
            self._filter = _as_filter(allows, self._errors)
            lib.eq_picker_set_filter(self._c, self._filter)
        if resume is not None:
            call(lib.eq_picker_resume, self._c, resume, len(resume))

    def _call(self, function: Any, *arguments: Any) -> None:
        try:
            call(function, self._c, *arguments)
        finally:
            if self._errors:
                raise self._errors[0]

    @property
    def sound(self) -> bool:
        """False once `allows` has raised, as on Ctrl-C. The steps may then skip a pair, and must not be saved."""
        return not self._errors

    def run(self, shard: Shard, rounds: int) -> None:
        """Learns up to `rounds` merges from a single shard in this process."""
        self._call(lib.eq_picker_run, shard.c, rounds)

    def next_batch(self, most: int) -> bytes:
        """Returns the next message for all shards: up to `most` merges, of which all but the first are guesses."""
        batch = Buffer()
        self._call(lib.eq_picker_next_batch, most, batch)
        return batch.numpy().tobytes()

    def add_reports(self, reports: Sequence[bytes | memoryview]) -> None:
        """Takes every shard's answer to the latest batch. Raises EquitokError if one is damaged."""
        offsets = np.cumsum([0, *map(len, reports)], dtype=np.int64)
        self._call(lib.eq_picker_add_reports, Strings(b"".join(reports), offsets))

    @property
    def done(self) -> bool:
        """Whether the goal is reached, or no pair is left."""
        return bool(lib.eq_picker_inspect(self._c).done)

    @property
    def tokens(self) -> int:
        """How many new tokens count towards the policy's goal."""
        return int(lib.eq_picker_inspect(self._c).tokens)

    @property
    def recounts(self) -> int:
        """How often the shards had to count every pair."""
        return int(lib.eq_picker_inspect(self._c).recounts)

    def steps(self, start: int = 0) -> NDArray[Any]:
        """Returns the merges from number `start` on, as an array of STEP. Unconfirmed guesses are left out."""
        steps = Buffer()
        call(lib.eq_picker_steps_from, self._c, start, steps)
        return steps.numpy(STEP)

    def uses(self) -> list[int]:
        """Returns how often each new token occurs in the sequences, by id."""
        state = lib.eq_picker_inspect(self._c)
        return list(state.uses[0 : state.symbol_count])

    def dev_tokens(self) -> dict[str, int]:
        """Returns how many tokens each language's dev text takes now. Empty without parity."""
        tokens = lib.eq_picker_inspect(self._c).dev_tokens
        allowance = self._parity.allowance if self._parity else ()
        return {self._languages[number]: tokens[number] for number, allowed in enumerate(allowance) if allowed}

    def stalled(self) -> list[str]:
        """Returns the languages that get no more turns, because their merges no longer help their dev text."""
        return [lang for number, lang in enumerate(self._languages) if lib.eq_picker_stalled(self._c, number)]


def _as_filter(allows: Callable[[bytes], bool], errors: list[BaseException]) -> Any:
    """Wraps `allows` as an `eq_token_filter`. An exception cannot pass through C, so it is kept in `errors`."""
    return ffi.callback(
        "eq_token_filter",
        lambda token, size: allows(ffi.buffer(token, size)[:]),
        onerror=lambda _kind, error, _traceback: errors.append(error),
    )
