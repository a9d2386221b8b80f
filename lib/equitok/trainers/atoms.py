"""Chooses the atoms: the characters that each get a token before anything is learned."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from equitok.core.progress import log
from equitok.languages import REWRITERS
from equitok.model.definition import Definition
from equitok.morphology.codes import FIRST_CODE
from equitok.settings import Settings
from equitok.text.splitter import scan
from equitok.trainers.rules import TokenRules
from equitok.trainers.start import StartingVocabulary
from equitok.trainers.text import TrainingText

# By Zipf's law, the last of N merges saves about one token in this many times N characters.
_CHARACTERS_PER_SAVING = 20
# A character is common in a dev text if it occurs at least 5 times, and once in 2,000 characters. The training text
# lacks it if all of that text has it less than a tenth as many times.
_LEAST_DEV_COUNT, _COMMON_ONE_IN, _RARER_BY = 5, 2000, 10
_MOST_NAMED = 5


def minimum_atoms(settings: Settings) -> list[str]:
    """Returns the atoms that are known before any text is read."""
    if settings.morphemes == "pua":
        return [chr(FIRST_CODE + code) for code in range(settings.codes)]
    return [] if settings.rewriter == "off" else REWRITERS[settings.rewriter].alphabet()


def starting_vocabulary(
    settings: Settings, base: Definition | None, text: TrainingText, rules: TokenRules, dev: Mapping[str, pa.Array]
) -> StartingVocabulary:
    """Returns `base` with the run's atoms. `dev` is each language's dev text, before any normalising."""
    unseen = _only_in_dev(dev, text) if settings.dev else []
    if base:
        needed = [each for each in (*"".join(rules.required), *unseen) if each.encode() not in base.vocabulary.ids]
        found = list(dict.fromkeys([*needed, *_lacking_in_base(settings, base, text)]))
    else:
        rewrite = text.scheme.rewrite
        fixed = rewrite.symbols if rewrite and settings.morphemes == "pua" else minimum_atoms(settings)
        covered = _covered(text.characters, settings.character_coverage) if settings.character_coverage else ()
        more = None if settings.rewriter == "off" else REWRITERS[settings.rewriter].atoms
        own = more(dict(settings), text.characters) if more else ()
        found = sorted(character for character in {*fixed, *covered, *own, *unseen} if not character.isascii())
    return StartingVocabulary(base, [character for character in found if not _is_forbidden(character.encode(), rules)])


def _is_forbidden(character: bytes, rules: TokenRules) -> bool:
    # BPE builds a character from the left, so each prefix of its bytes becomes a token too.
    return any(rules.forbidden_by(character[:end]) is not None for end in range(2, len(character) + 1))


def _only_in_dev(dev: Mapping[str, pa.Array], text: TrainingText) -> list[str]:
    """Returns the characters that are common in a dev text and nearly absent from the training text, and warns."""
    found: list[str] = []
    for lang, lines in dev.items():
        counts, trained = scan.code_point_counts(text.scheme.prepare(lines)), text.characters
        common = np.flatnonzero(counts >= max(_LEAST_DEV_COUNT, counts.sum() / _COMMON_ONE_IN)).tolist()
        lacking = [code for code in common if code > 0x7F and _RARER_BY * trained.get(chr(code), 0) < counts[code]]
        if lacking:
            lacking.sort(key=lambda code: -counts[code])
            named = [f"U+{code:04X} {chr(code)} ({counts[code]:,} times)" for code in lacking[:_MOST_NAMED]]
            log.warning(
                "The dev text of %s has common characters that the training text lacks: %s%s. Each gets a token, but "
                "words that contain them cannot be learned.",
                *(lang, ", ".join(named), f" and {len(lacking) - len(named)} more" * (len(lacking) > len(named))),
            )
        found += map(chr, lacking)
    return found


def _lacking_in_base(settings: Settings, base: Definition, text: TrainingText) -> list[str]:
    """Returns the characters that a BPE base would lose or spell in fallback bytes, and that are worth a token."""
    ids = base.vocabulary.ids
    missing_bytes = {byte for byte in range(0x80, 0x100) if bytes([byte]) not in ids}
    if base.matching == "unigram" or (base.byte_level and not missing_bytes):
        return []
    counts = text.characters
    if base.byte_level:
        return [character for character in counts if not missing_bytes.isdisjoint(character.encode())]
    room = StartingVocabulary(base).room(settings)
    least = sum(counts.values()) / (_CHARACTERS_PER_SAVING * max(room, 1)) if base.vocabulary.fallback else 0
    wanted = (
        _covered(counts, settings.character_coverage)
        if settings.character_coverage
        else [character for character, count in counts.items() if count * (len(character.encode()) - 1) >= least]
    )
    return [each for each in wanted if not each.isascii() and each.encode() not in ids and each not in base.added]


def _covered(counts: dict[str, int], coverage: float) -> list[str]:
    """Returns the first characters of `counts` that together make up the part `coverage` of the text."""
    covered, missing = [], coverage * sum(counts.values())
    for character, count in counts.items():
        if missing <= 0:
            break
        covered.append(character)
        missing -= count
    return covered
