"""Lists the tokens that are never pruned: the characters or a base's tokens, and those that the rules ask for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

import pyarrow as pa

from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.trainers.protocol import Facts, TrainingInput
from equitok.trainers.unigram import start
from equitok.trainers.unigram.paths import MAX_TOKEN_CHARS
from equitok.trainers.unigram.rules import UnigramRules, sorted_union

_UNSPELLABLE = ("\x00", "\u2581", "<0x")


def fixed_tokens(
    given: TrainingInput, words: Mapping[str, pa.Table], known: pa.Array, rules: UnigramRules, room: int
) -> tuple[pa.Array, Facts]:
    """Returns the `known` tokens and at most `room` more, in byte order, and facts about the listed phrases.

    Raises EquitokError if a required word cannot be a token, or does not fit.
    """
    tokens, limit, facts = set(known.to_pylist()), len(known) + room, {}

    def add(*spellings: str) -> bool:
        added = {*spellings, *"".join(spellings)} - tokens
        if fits := len(tokens) + len(added) <= limit:
            tokens.update(added)
        return fits

    def allowed(texts: Iterable[str]) -> set[str]:
        return set(
            replace(rules, common=replace(rules.common, keep_ascii=False)).filter(sorted_union(texts)).to_pylist()
        )

    for word in given.rules.required:
        if len(word) >= MAX_TOKEN_CHARS or any(part in word for part in _UNSPELLABLE):
            raise EquitokError(
                f"The required token {word!r} cannot be a Unigram token, which has under {MAX_TOKEN_CHARS} characters "
                "and no NUL, U+2581 or '<0x'. Put it in added_tokens instead."
            )
        if not add(word, f" {word}"):
            raise EquitokError(f"The required tokens do not fit among the {room:,} to be learned. Raise the size.")
    line_ends = [] if rules.inside_words else start.line_ends(given, words, room)
    groups = [*zip(given.start.atoms), *given.rules.wanted, *zip(line_ends)]
    possible = allowed(text for group in groups for text in group)
    for group in groups:
        add(*possible.intersection(group))
    if phrases := given.rules.phrases:
        possible = allowed([*phrases, *(f" {phrase}" for phrase in phrases)])
        fitted = sum(possible >= {phrase, f" {phrase}"} and add(phrase, f" {phrase}") for phrase in phrases)
        facts["listed_phrases"] = {"listed": len(phrases), "single_tokens": fitted}
        if fitted < len(phrases):
            log.warning(
                "Only %d of %d listed phrases became tokens. The others hold a digit, have more than four words or %d "
                "characters, or need a larger --vocab-size.",
                *(fitted, len(phrases), MAX_TOKEN_CHARS - 1),
            )
    return sorted_union(tokens), facts
