"""Makes the tokenizer.json of a SentencePiece model give SentencePiece's ids, or refuses to write it."""

from __future__ import annotations

import json
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise

from equitok.core.errors import EquitokError
from equitok.formats.json_steps import Json, replace_step, sequence, split_step, steps_of
from equitok.model.definition import Definition
from equitok.model.scores import listed_merges
from equitok.model.spelling import spellings, unmatched_names
from equitok.text.normalizer import Normalizer
from equitok.text.patterns import literal
from equitok.text.spacing import MARKER
from equitok.text.splitter import Split

Rank = Callable[[tuple[str, str]], float | None]
"""Takes two neighbouring pieces, and returns their merge's rank, or None if they do not merge."""

_MAX_TIE_EXAMPLES = 20_000


def _refusal(cause: str, way_out: str) -> EquitokError:
    return EquitokError(
        f"A tokenizer.json would give other ids than this SentencePiece model, because {cause}. "
        f"{way_out}, or start from the model's own tokenizer.json if it has one."
    )


def adjusted(definition: Definition, tokenizer: Json) -> Json:
    """Returns the tokenizer.json with the steps that it still needs. Raises EquitokError if none would do."""
    _check_protected(definition.scheme.normalizer)
    steps = [*_vowel_steps(definition), *steps_of(tokenizer, "normalizer")]
    tokenizer = tokenizer | {"normalizer": sequence("normalizer", steps)}
    if definition.matching == "unigram":
        return _with_splits(tokenizer, _cuts_at_unknown_letters(definition))
    spelled, scores = spellings(definition), definition.vocabulary.scores
    listed = {(spelled[a], spelled[b]): rank for rank, (a, b) in enumerate(listed_merges(definition.vocabulary))}
    costs = {spelled[index]: -scores[index] for index in definition.vocabulary.ids.values()}
    _check_ties(costs, listed.get)
    if not (pieces := definition.user_defined_pieces):
        return tokenizer
    # SentencePiece finds user-defined pieces after it has added the dummy prefix, which an added token cannot do.
    # So a split isolates them, and `ignore_merges` looks each part up whole.
    splits = [Split("|".join(map(literal, sorted(pieces, key=len, reverse=True))))]
    splits += _cuts_of_unreachable([name for name in spelled if name and name not in pieces], listed.get)
    return _with_splits(tokenizer, splits) | {"model": tokenizer["model"] | {"ignore_merges": True}}


def _vowel_steps(definition: Definition) -> list[Json]:
    """Returns a `Replace` for each of the vocabulary's vowel signs that the model's rules join from two halves.

    `tokenizers` applies those rules only to short graphemes and to single characters, so it never joins a Tamil vowel.
    """
    if (normalizer := definition.scheme.normalizer) is None:
        return []
    steps = []
    for sign in sorted(set(b"".join(definition.vocabulary.tokens).decode(errors="ignore"))):
        halves = unicodedata.normalize("NFD", sign)
        is_split_sign = len(halves) > 1 and unicodedata.category(sign).startswith("M")
        if is_split_sign and normalizer.normalize_text(halves) == sign:
            steps.append(replace_step("String", halves, sign))
    return sorted(steps, key=lambda step: -len(step["pattern"]["String"]))


def _with_splits(tokenizer: Json, splits: list[Split]) -> Json:
    steps = [*steps_of(tokenizer, "pre_tokenizer"), *map(split_step, splits)]
    return tokenizer | {"pre_tokenizer": sequence("pre_tokenizer", steps)}


def _cuts_at_unknown_letters(definition: Definition) -> list[Split]:
    """Returns a split that keeps Unigram from taking the text `<0x41>` for a byte, or `<s>` for a control token.

    A low score does that, unless a letter of the text is in no piece, which `tokenizers` scores lower still.
    Such a letter becomes bytes anyway, so isolating it changes nothing else.
    """
    known = b"".join(definition.vocabulary.tokens).decode() + MARKER
    letters = sorted(set("".join(unmatched_names(definition).values())).difference(known))
    return [Split("|".join(map(literal, letters)))] if letters and definition.vocabulary.fallback else []


def _merged(text: str, rank: Rank) -> list[str]:
    """BPE on one text. Of two merges with the same rank, the one on the left goes first."""
    parts = list(text)
    while found := [(cost, at) for at, cost in enumerate(map(rank, pairwise(parts))) if cost is not None]:
        _, at = min(found)
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return parts


def _check_protected(normalizer: Normalizer | None) -> None:
    """SentencePiece does not normalise user-defined pieces, and `tokenizers` does."""
    if normalizer is None:
        return
    unprotected = Normalizer.from_json(normalizer.to_json())
    for piece in json.loads(normalizer.steps[0])["protected"]:
        if unprotected.normalize_text(piece).replace(" ", MARKER) != piece.replace(" ", MARKER):
            cause = f"its normaliser would change the user-defined piece {piece!r}"
            raise _refusal(cause, "Train the model without that piece")


def _check_ties(costs: dict[str, float], listed: Rank) -> None:
    """Among pieces with one score, SentencePiece merges the leftmost first. tokenizer.json has a fixed order."""
    for number, text in enumerate(_tie_examples(costs)):
        if number > _MAX_TIE_EXAMPLES or _merged(text, listed) != _merged(text, lambda pair: costs.get("".join(pair))):
            cause = f"pieces with the same score overlap, as in {text!r}, and it cannot merge the leftmost first"
            raise _refusal(cause, "Give each piece a score of its own")


def _tie_examples(costs: dict[str, float]) -> Iterator[str]:
    """Yields texts in which two pieces with the same score compete for a character."""
    groups = defaultdict[float, list[str]](list)
    for piece, cost in costs.items():
        groups[cost] += [piece] if len(piece) > 1 else []
    for group in (group for group in groups.values() if len(group) > 1):
        endings = defaultdict[str, list[str]](list)  # from the start of a piece to the rest of it
        for piece in group:
            for cut in range(1, len(piece)):
                endings[piece[:cut]].append(piece[cut:])
        for piece in group:
            overlaps = (piece + rest for cut in range(1, len(piece)) for rest in endings.get(piece[cut:], ()))
            yield from dict.fromkeys([piece, *overlaps])


def _cuts_of_unreachable(names: list[str], rank: Rank) -> list[Split]:
    """Returns a split that keeps `ignore_merges` from finding what merges never make, such as `<s>` or `<0x41>`.

    It cuts such a text after its first token, where the merges leave a boundary anyway.
    """
    cuts = {name: len(parts[0]) for name in names if len(parts := _merged(name, rank)) > 1}
    for name, cut in cuts.items():
        if name[cut:] in cuts:
            raise _refusal(
                f"it has user-defined pieces, and merges cannot make the piece {name!r}", "Remove that piece"
            )
    choices = "|".join(rf"{literal(name[:cut])}(?={literal(name[cut:])}\z)" for name, cut in cuts.items())
    return [Split(rf"\A(?:{choices})")] if cuts else []
