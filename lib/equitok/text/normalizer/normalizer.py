"""`Normalizer`: a sequence of steps, which can run on an array, on one text with its offsets, or on a stream."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.core.native import Strings
from equitok.text.normalizer.foreign import Changes, Charsmap, Json, Substitution, foreign_step
from equitok.text.normalizer.steps import STEPS, CorePass, Step
from equitok.text.strings import single, to_arrow, utf8

if TYPE_CHECKING:
    import pyarrow as pa

Positions = NDArray[np.int64]

# Each pattern finds the last place at which a stream may cut its text without changing how it is normalised.
_LAST_ASCII = re.compile(rb"(?s:.*)([\x00-\x7f])")
_LAST_WHITESPACE = re.compile(rb"(?s:.*)(\s)")
_LAST_WORD = re.compile(rb"(?s:.*)(?:\n|[!-~] (?=[!-~]))(.)")
_NOWHERE = re.compile(rb"(?!)")
_NORMAL_FORMS = ("nfc", "nfkc", "armenian_nfkc")


@dataclass(frozen=True)
class Normalizer:
    """Changes text before anything else sees it, exactly as the same steps in a tokenizer.json do."""

    steps: tuple[str, ...]
    """Keys of `STEPS`, in that table's order. Someone else's normaliser may also have steps that are JSON text."""

    def __post_init__(self) -> None:
        if self.is_foreign:
            _passes(self.steps)
            return
        # Streams and C's trimming assume that whitespace is collapsed after repeats are removed, and before trimming.
        collapses = not {"collapse_whitespace", "keep_ethiopic"}.isdisjoint(self.steps)
        ordered = self.steps == tuple(name for name in STEPS if name in self.steps)
        if not ordered or collapses != ("trim" in self.steps) or ("remove_repeats" in self.steps and not collapses):
            raise EquitokError(f"Equitok has no normaliser with the steps {', '.join(self.steps)}.")

    @property
    def is_foreign(self) -> bool:
        """Whether it has steps that Equitok's own recipes do not."""
        return any(name.startswith("{") for name in self.steps)

    @property
    def c(self) -> Any:
        """The `eq_normalizer *` that runs all the steps, or None if some of them are foreign."""
        return None if self.is_foreign or not self.steps else _core_pass(self.steps).c

    def to_json(self) -> Json:
        """Returns the normaliser as tokenizer.json holds it."""
        parts = deepcopy([part for name in self.steps for part in _step(name).json])
        return parts[0] if len(parts) == 1 else {"type": "Sequence", "normalizers": parts}

    @classmethod
    def from_json(cls, value: Json) -> Normalizer:
        """Takes what tokenizer.json holds. Raises EquitokError for a step that only `tokenizers` runs."""
        rest = parts = value["normalizers"] if value.get("type") == "Sequence" else [value]
        steps = []
        for name, step in STEPS.items():
            if rest[: len(step.json)] == step.json:
                rest = rest[len(step.json) :]
                steps.append(name)
        if not rest:
            with suppress(EquitokError):
                return cls(tuple(steps))
        names = {"NFC": "nfc", "NFKC": "nfkc"}
        return cls(tuple(names.get(part["type"]) or json.dumps(part, sort_keys=True) for part in parts))

    def normalize(self, array: pa.Array) -> pa.Array:
        """Takes an Arrow array of strings or of UTF-8, and returns the same normalised."""
        import pyarrow as pa

        return to_arrow(self.apply(Strings.of(array)), binary=array.type in (pa.binary(), pa.large_binary()))

    def apply(self, texts: Strings) -> Strings:
        """Returns valid UTF-8 texts normalised."""
        return _run(self.steps, texts)

    def normalize_text(self, text: str) -> str:
        """Returns one text normalised."""
        return _run(self.steps, single(utf8(text))).data.tobytes().decode()

    def align(self, data: bytes) -> tuple[bytes, Positions, Positions]:
        """Returns the normalised text and, for each of its bytes, the start and end of its source in `data`."""
        text = single(data)
        starts = np.arange(len(text.data))
        ends = starts + 1
        for (step,) in (_passes((name,)) for name in self.steps):
            changed, changes = step.trace(text)
            if len(changes):
                first, last = _sources(len(text.data), changes)
                text, starts, ends = changed, starts[first], ends[last]
        return text.data.tobytes(), starts, ends

    def stream(self) -> NormalizerStream:
        """Returns a normaliser for a text that comes in parts."""
        return NormalizerStream(self)


class NormalizerStream:
    """Gives the bytes that normalising all at once would, holding back no more than the last word.

    A foreign pattern may look any distance ahead, so with one of those the whole text is held back.
    """

    def __init__(self, normalizer: Normalizer) -> None:
        self._steps = tuple(name for name in normalizer.steps if name != "trim")
        self._trims = "trim" in normalizer.steps
        kinds = {type(_step(name)) for name in self._steps if name not in _NORMAL_FORMS}
        self._last_cut = _LAST_WHITESPACE if kinds else _LAST_ASCII
        if normalizer.is_foreign:
            self._last_cut = _LAST_WORD if kinds == {Charsmap} else _NOWHERE
        self._pending = bytearray()
        self._started = self._space_owed = False

    def feed(self, data: bytes) -> bytes:
        """Takes the next whole characters, and returns the normalised text that later input cannot change."""
        cut = self._last_cut.match(data)
        if cut is None:
            self._pending += data
            return b""
        ready, self._pending = self._pending + data[: cut.start(1)], bytearray(data[cut.start(1) :])
        return self._emit(ready)

    def finish(self) -> bytes:
        """Returns the rest, and is then ready for another text."""
        last = self._emit(self._pending)
        self._pending, self._started, self._space_owed = bytearray(), False, False
        return last

    def _emit(self, piece: bytearray) -> bytes:
        text = _run(self._steps, single(piece)).data.tobytes()
        if not self._trims:
            return text
        text = b" " + text if self._space_owed else text
        words, self._space_owed = text.strip(b" "), text.endswith(b" ")
        spaced = self._started and words and text.startswith(b" ")
        self._started |= bool(words)
        return b" " + words if spaced else words


@cache
def _foreign_step(name: str) -> Charsmap | Substitution:
    return foreign_step(json.loads(name))


def _step(name: str) -> Step | Charsmap | Substitution:
    return STEPS.get(name) or _foreign_step(name)


@cache
def _core_pass(names: tuple[str, ...]) -> CorePass:
    return CorePass([STEPS[name] for name in names])


@cache
def _passes(names: tuple[str, ...]) -> list[CorePass | Charsmap | Substitution]:
    """Returns what runs the steps. Consecutive steps of our own share one pass in C."""
    passes: list[CorePass | Charsmap | Substitution] = []
    for ours, group in groupby(names, STEPS.__contains__):
        run = tuple(group)
        passes += [_core_pass(run)] if ours else map(_foreign_step, run)
    return passes


def _run(names: tuple[str, ...], texts: Strings) -> Strings:
    for step in _passes(names):
        texts = step.apply(texts)
    return texts


def _sources(size: int, changes: Changes) -> tuple[Positions, Positions]:
    """Returns, for each byte of the changed text, the first and the last byte that it came from."""
    bounds = np.concatenate([[0], changes[:, :2].ravel(), [size]])
    lengths = np.diff(bounds)  # kept parts and replaced parts alternate
    lengths[1::2] = changes[:, 2]
    part = np.repeat(np.arange(len(lengths)), lengths)
    kept = np.arange(len(part)) + (bounds[:-1] - np.cumsum(lengths) + lengths)[part]
    return np.where(part % 2, bounds[part], kept), np.where(part % 2, bounds[part + 1] - 1, kept)
