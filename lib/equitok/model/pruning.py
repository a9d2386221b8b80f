"""The order in which `resize` drops tokens.

BPE needs a token's parts to reach it, so a token can go only when no other is merged from it. That is the
leaf-based pruning of Purason et al., arXiv 2512.03989.
"""

import heapq
import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from equitok.model.definition import Definition
from equitok.model.vocabulary import Vocabulary

Pair = tuple[int, int]

CHAT_ROLES = ("system", "user", "assistant", "tool")
"""The role names that the built-in chat template writes."""
COMMON_WORDS = 500
"""How many words of each language count as its commonest."""
TOKENS_PER_COMMON_WORD = 15
"""A small vocabulary keeps fewer common words whole: one for this many tokens."""

_ETHIOPIC_ONE = 0x1369  # these numerals have no zero, so Unicode does not count them as decimal digits


def first_digit(character: str) -> int | None:
    """Returns the code point of the first of the ten digits among which a character is, or None if it is no digit."""
    if character.isdecimal():
        return ord(character) - unicodedata.decimal(character)
    return _ETHIOPIC_ONE if 0 <= ord(character) - _ETHIOPIC_ONE < 10 else None


def droppable(definition: Definition) -> list[int]:
    """Returns the ids that may go. Bytes, ASCII characters, added tokens and a rewriter's codes must stay."""
    rewrite, vocabulary = definition.scheme.rewrite, definition.vocabulary
    codes = {symbol.encode()[:end] for symbol in (rewrite.symbols if rewrite else ()) for end in (2, 3, 4)}
    if not definition.byte_level:  # without its characters, a special token's text could be matched as that token
        codes.update(character.encode() for token in definition.specials for character in token)
    fixed = {*definition.added.values(), *vocabulary.fallback.values(), vocabulary.unknown}
    tokens = enumerate(vocabulary.tokens)
    return [index for index, token in tokens if len(token) > 1 and token not in codes and index not in fixed]


def dropping_order(
    definition: Definition, uses: Sequence[float] | None = None, words: Sequence[str] = ()
) -> Iterator[int]:
    """Yields the ids of `droppable`. After any number of them are dropped, every other token is still reachable.

    The token with the fewest `uses` goes first. Among equals, or without `uses`, the token that was learned last does.
    The tokens that are one of the `words` after a space go after all others but digits and role names.
    """
    vocabulary, tokens = definition.vocabulary, definition.vocabulary.tokens
    ranks = {pair: rank for rank, pair in enumerate(vocabulary.merges)}
    parts = _last_merges(vocabulary, ranks)
    promised, common = _promised(definition, has_word_lists=bool(words)), {f" {word}".encode() for word in words}
    costs = [0.0] * len(tokens) if uses is None else list(uses)
    characters = (
        set() if definition.byte_level else {index for index, token in enumerate(tokens) if _is_one_character(token)}
    )
    if definition.matching == "unigram":
        # Without a token, its text falls back on shorter ones, and in the end on its characters.
        for index in [index for index, cost in enumerate(costs) if cost and index not in characters]:
            for character in tokens[index].decode():
                if (known := vocabulary.ids.get(character.encode())) is not None:
                    costs[known] += costs[index]

    def entry(index: int) -> tuple[bool, bool, float, bool, int, int]:
        cost = costs[index]
        if cost and index in characters:  # it would become its bytes, or be lost
            cost = cost * (len(tokens[index]) - 1) if vocabulary.fallback else math.inf
        learned = ranks[parts[index]] if index in parts else len(ranks) + index
        return index in promised, tokens[index] in common, cost, index in characters, -learned, index

    candidates = set(droppable(definition))
    holders = Counter(part for pair in parts.values() for part in pair)
    leaves = [entry(index) for index in candidates if not holders[index]]
    heapq.heapify(leaves)
    while leaves:
        *_, index = heapq.heappop(leaves)
        yield index
        for part in parts.get(index, ()):
            costs[part] += costs[index]
            holders[part] -= 1
            if not holders[part] and part in candidates:
                heapq.heappush(leaves, entry(part))


def _promised(definition: Definition, *, has_word_lists: bool) -> set[int]:
    """Returns the tokens that training adds however rare they are: digits, digit groups and the names of chat roles.

    They are the last ones learned, and should be the last ones dropped. `plain` and foreign tokenizers have none.
    """
    rule = definition.scheme.split
    has_groups = rule.family in ("aya", "deepseek") or rule.digit_groups in ("left3", "right3")
    is_refined = has_groups or definition.chat_template or definition.scheme.rewrite or rule.phrases or has_word_lists
    if definition.inherited.unlisted is not None or not is_refined:
        return set()
    longest = 3 if has_groups else 1
    texts = (token.decode(errors="replace") for token in definition.vocabulary.tokens)
    return {
        index
        for index, text in enumerate(texts)
        if text in CHAT_ROLES or (0 < len(text) <= longest and all(map(first_digit, text)))
    }


def _is_one_character(token: bytes) -> bool:
    return len(token) <= 4 and len(token.decode(errors="ignore")) == 1


def _last_merges(vocabulary: Vocabulary, ranks: dict[Pair, int]) -> dict[int, Pair]:
    """Returns, for each merged token, the pair that the encoder really joins to make it. A file may list several."""
    tokens, ways = vocabulary.tokens, defaultdict[int, list[Pair]](list)
    for left, right in ranks:
        ways[vocabulary.ids[tokens[left] + tokens[right]]].append((left, right))
    parts: dict[int, Pair] = {}

    def stay_apart(left: int, right: int) -> bool:
        """Whether both tokens get built before any merge joins parts of the two. It undoes their merges to see."""
        while left in parts or right in parts:
            left_rank, right_rank = (ranks[parts[side]] if side in parts else -1 for side in (left, right))
            if left_rank > right_rank:
                left, limit = parts[left][1], left_rank
            else:
                right, limit = parts[right][0], right_rank + 1
            if ranks.get((left, right), limit) < limit:
                return False
        return True

    for index in sorted(ways, key=lambda index: len(tokens[index])):
        pairs = ways[index]
        parts[index] = pairs[0] if len(pairs) == 1 else next((pair for pair in pairs if stay_apart(*pair)), pairs[0])
    return parts
