"""The normalising steps that run in C, each with its form in tokenizer.json."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from equitok.core.native import Buffer, Strings, call, create, lib
from equitok.text.normalizer.foreign import Changes, Json
from equitok.text.splitter import kernels
from equitok.text.strings import single


@dataclass(frozen=True)
class Step:
    """One normalising step. `json` is how tokenizer.json writes it, and the other fields tell C what to do."""

    json: list[Json]
    kind: int
    """An `eq_normalizing`."""
    folds: Mapping[str, str] = field(default_factory=dict)
    """For `EQ_FOLD`, what each character becomes."""


class CorePass:
    """Consecutive steps that C runs together, on one block of text at a time."""

    def __init__(self, steps: Sequence[Step]) -> None:
        kinds = [step.kind for step in steps]
        # A fold replaces or removes single characters. No fold changes another's output, so one C step does them all.
        kinds = [kind for place, kind in enumerate(kinds) if kind != lib.EQ_FOLD or place == kinds.index(kind)]
        folds = [(ord(old), ord(new or "\0")) for step in steps for old, new in step.folds.items()]
        arguments = np.array(kinds, np.uint32), len(kinds), np.array(folds, np.uint32), len(folds)
        self.c = create(lib.eq_normalizer_new, lib.eq_normalizer_free, *arguments)

    def apply(self, texts: Strings) -> Strings:
        """Returns the texts after the steps. Raises EquitokError for invalid UTF-8."""
        output, offsets = Buffer(), np.empty_like(texts.offsets)
        call(lib.eq_normalizer_apply, self.c, kernels.simd(), texts, output, offsets)
        return Strings(output.numpy(), offsets)

    def trace(self, text: Strings) -> tuple[Strings, Changes]:
        """Runs only the first step on one text. Returns the result, and the spans that the step replaced."""
        output, changes = Buffer(), Buffer()
        call(lib.eq_normalizer_trace, self.c, kernels.simd(), text.data, len(text.data), output, changes)
        return single(output.numpy()), changes.numpy(np.int64).reshape(-1, 3)


def _replace(kind: str, pattern: str, content: str) -> Json:
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def _matching(pattern: str, kind: int, content: str = "") -> Step:
    return Step([_replace("Regex", pattern, content)], kind)


def _folding(characters: str, content: str) -> Step:
    return Step([_replace("Regex", f"[{characters}]", content)], lib.EQ_FOLD, dict.fromkeys(characters, content))


def _shielded_nfkc() -> Step:
    # While NFKC runs, և and ․ are replaced by pairs of noncharacters that start with U+FDD0. A U+FDD0 that is already
    # in the text is escaped in the same way.
    disguises = {"\ufdd0": "\ufdd0\ufdd1", "և": "\ufdd0\ufdd2", "․": "\ufdd0\ufdd3"}
    hide = [_replace("String", plain, hidden) for plain, hidden in disguises.items()]
    show = [_replace("String", hidden, plain) for plain, hidden in reversed(disguises.items())]
    return Step([*hide, {"type": "NFKC"}, *show], lib.EQ_SHIELDED_NFKC)


_MAILBOX, _DOMAIN = "A-Za-z0-9._%+-", "A-Za-z0-9-"
_ETHIOPIC = "\u1200-\u139f\u2d80-\u2ddf\uab00-\uab2f\U0001e7e0-\U0001e7ff"

STEPS: dict[str, Step] = {
    "nfc": Step([{"type": "NFC"}], lib.EQ_NFC),
    "nfkc": Step([{"type": "NFKC"}], lib.EQ_NFKC),
    "armenian_nfkc": _shielded_nfkc(),
    "remove_urls": _matching(rf"(?:[Hh][Tt][Tt][Pp][Ss]?://|(?<![@{_MAILBOX}])[Ww]{{3}}\.)\S+", lib.EQ_REMOVE_URLS),
    # Without the look-behind, a long word with no @ would be searched from each of its letters.
    "remove_emails": _matching(
        rf"(?<![{_MAILBOX}])[{_MAILBOX}]+@[{_DOMAIN}]+(?:\.[{_DOMAIN}]+)+", lib.EQ_REMOVE_EMAILS
    ),
    "remove_diacritics": _folding("".join(map(chr, range(0x064B, 0x0653))), ""),
    "remove_tatweel": _folding("\u0640", ""),
    "unify_alef": _folding("أإآ", "ا"),
    "unify_yeh": _folding("ى", "ي"),
    "unify_teh_marbuta": _folding("ة", "ه"),
    "remove_repeats": _matching(r"(?<=(\P{N}))\1{2,}", lib.EQ_REMOVE_REPEATS),
    "collapse_whitespace": _matching(r"\s+", lib.EQ_COLLAPSE_BLANKS, " "),
    "keep_ethiopic": _matching(f"[^{_ETHIOPIC}]+", lib.EQ_KEEP_ETHIOPIC, " "),
    "trim": Step([{"type": "Strip", "strip_left": True, "strip_right": True}], lib.EQ_TRIM),
}
"""The steps by name. A normaliser must list its steps in this order."""
