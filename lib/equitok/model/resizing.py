"""Drops or reorders a tokenizer's ids, and adds reserved ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import Any

from equitok.core.errors import EquitokError
from equitok.model.definition import Definition
from equitok.model.pruning import TOKENS_PER_COMMON_WORD, droppable, dropping_order

MAX_RESERVED = 1 << 16

WordLists = Sequence[Sequence[str]]
"""Each language's commonest words, the most frequent first."""


def smallest_size(definition: Definition) -> int:
    """Returns how many ids are left when every token that can be dropped has been."""
    return len(definition.vocabulary.tokens) - len(droppable(definition))


def reordered(definition: Definition, ids: Sequence[int]) -> Definition:
    """Returns the tokenizer with only these ids, numbered in this order. They must include every added token."""
    new_ids = dict(zip(ids, count()))
    specials = {token: new_ids[index] for token, index in definition.specials.items()}
    added = {token: new_ids[index] for token, index in definition.inherited.added.items()}
    post_processor = renumbered_processor(definition.inherited.post_processor, specials | added)
    inherited = replace(definition.inherited, added=added, post_processor=post_processor)
    return replace(definition, vocabulary=definition.vocabulary.select(ids), specials=specials, inherited=inherited)


def truncated(
    definition: Definition, size: int, uses: Sequence[float] | None = None, word_lists: WordLists = ()
) -> Definition:
    """Drops tokens until `size` ids are left: those with the fewest `uses`, or else those that were learned last.

    As many words of the `word_lists` stay whole as in training at that size. The remaining tokens keep their order, and
    are numbered with no gaps.
    """
    before = len(definition.vocabulary.tokens)
    if size >= before:
        return definition
    words = [word for each in word_lists for word in each[: size // len(word_lists) // TOKENS_PER_COMMON_WORD]]
    dropped = set(islice(dropping_order(definition, uses, words), before - size))
    smaller = reordered(definition, [index for index in range(before) if index not in dropped])
    vocabulary = smaller.vocabulary
    if uses is None and not (definition.inherited.ignore_merges or vocabulary.scores):
        # Training to this size would stop at its last new token. So drop the later merges, which only make
        # existing tokens in other ways.
        made = [vocabulary.tokens[left] + vocabulary.tokens[right] for left, right in vocabulary.merges]
        firsts = {token: rank for rank, token in reversed(list(enumerate(made)))}
        del vocabulary.merges[max(firsts.values(), default=-1) + 1 :]
    return smaller


def renumbered_processor(node: Any, ids: Mapping[str, int]) -> Any:
    """Returns a post-processor's JSON with the new `ids` for the tokens that it names."""
    match node:
        case {"tokens": [*tokens], "ids": [*old]}:
            return node | {"ids": list(map(ids.get, tokens, old))}
        case [str(token), int(index)]:
            return [token, ids.get(token, index)]
        case dict():
            return {key: renumbered_processor(value, ids) for key, value in node.items()}
        case list():
            return [renumbered_processor(value, ids) for value in node]
    return node


def check_size(definition: Definition, vocab_size: int | None, reserved: int, pad_to_multiple: int) -> int:
    """Returns the size before padding. Raises EquitokError if `resized` could not make it."""
    if definition.matching == "other":
        raise EquitokError(
            "Only the BPE, Unigram and longest-match tokenizers that Equitok runs itself can be resized. "
            + definition.inherited.reason
        )
    if not (0 <= reserved <= MAX_RESERVED and 1 <= pad_to_multiple <= MAX_RESERVED):
        raise EquitokError(f"--reserved takes 0 to {MAX_RESERVED:,}, and --pad-to-multiple 1 to {MAX_RESERVED:,}.")
    least, most = smallest_size(definition) + reserved, len(definition.vocabulary.tokens) + reserved
    size = most if vocab_size is None else vocab_size
    if size > most:
        raise EquitokError(
            f"Resizing cannot learn tokens, so the size can be at most {most:,}, not {size:,}. "
            "Train again with a larger --vocab-size, or use `equitok extend`."
        )
    if size < least:
        kinds = "bytes" if definition.byte_level else "bytes, ASCII characters"
        kinds += ", the rewriter's codes," if definition.scheme.rewrite else ""
        raise EquitokError(f"The {kinds} and the special and reserved ids take {least:,}. Ask for at least that.")
    return size


def resized(
    definition: Definition,
    vocab_size: int | None = None,
    *,
    reserved: int = 0,
    pad_to_multiple: int = 1,
    uses: Sequence[float] | None = None,
    word_lists: WordLists = (),
) -> Definition:
    """Returns `truncated` with reserved ids after it. Raises what `check_size` does.

    `vocab_size` includes the reserved ids. Padding then reserves more. With no size, no token is dropped.
    """
    size = check_size(definition, vocab_size, reserved, pad_to_multiple)
    return with_reserved(truncated(definition, size - reserved, uses, word_lists), reserved, pad_to_multiple)


def with_reserved(definition: Definition, reserved: int, pad_to_multiple: int) -> Definition:
    """Returns the tokenizer with `reserved` more special tokens, and then as many as make its size a multiple."""
    wanted = reserved + -(len(definition.vocabulary.tokens) + reserved) % pad_to_multiple
    names = (name for number in count() if (name := f"<|reserved_{number}|>") not in definition.added)
    return definition.with_specials(islice(names, wanted)) if wanted else definition
