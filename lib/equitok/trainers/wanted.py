"""The strings that become tokens whatever their counts: role names, digits, indents and the commonest words."""

from collections import Counter
from dataclasses import replace
from itertools import product

from equitok.core.progress import log
from equitok.formats.chat import ChatTemplate
from equitok.model.definition import Definition, Scheme
from equitok.model.pruning import CHAT_ROLES, COMMON_WORDS, TOKENS_PER_COMMON_WORD, first_digit
from equitok.model.vocabulary import Vocabulary
from equitok.settings import Settings
from equitok.text.splitter import SplitRule
from equitok.trainers.common_words import common_words
from equitok.trainers.rules import TokenRules
from equitok.trainers.text import TrainingText, prepared

Group = tuple[str, ...]

# A word takes the last space or tab of its indent, so the odd widths are as common as the even ones.
_INDENTS = (
    *(" " * width for width in range(2, 33)),
    *("\t" * depth for depth in range(2, 9)),
    *("\n\n", "\r\n", "\r\n\r\n"),
)
# The last of N merges occurs about once in 20 N characters. A script's digits are left as bytes if together they are
# ten times rarer than that in the smallest language, since none of them would then be learned.
_CHARACTERS_PER_DIGIT = 200
# Which words are the 500 commonest varies with the text. So when guidance ends, the picker joins this many times 500.
_RANK_MARGIN = 1.7


def with_wanted(rules: TokenRules, settings: Settings, text: TrainingText, room: int) -> TokenRules:
    """Returns the rules with `wanted` and `common_counts` filled in. `room` is how many tokens are to be learned."""
    groups: list[Group] = [*zip(prepared(text.scheme, role_names(settings)))]
    if not is_plain_bpe(settings):
        groups += _digits_of_scripts(text, room)
        groups += zip(_indents(text) if any(map(settings.is_code, text.languages)) else ())
    if settings.digits in ("left3", "right3"):
        taken = sum(len("".join(group).encode()) for group in groups)  # at most a merge for each byte
        groups += _digit_groups(room - taken - (settings.phrases if settings.algorithm == "bpe" else 0))
    common_counts = {}
    if settings.morphemes == "guide" and settings.algorithm == "bpe":
        limit = min(COMMON_WORDS, room // len(text.languages) // TOKENS_PER_COMMON_WORD)
        common = common_words(text.words)
        groups += [(word,) for words in common.values() for word in words.commonest(limit)]
        groups += [(word,) for words in common.values() for word in words.commonest_after_a_space(limit)]
        common_counts = {lang: common[lang].count_above(int(_RANK_MARGIN * limit)) for lang in text.guided}
    texts = [each for group in groups for each in group if not (rules.keep_ascii and each.isascii())]
    possible = rules.possible(text.scheme.split, texts)
    wanted = (tuple(filter(possible.__contains__, group)) for group in groups)
    return replace(rules, wanted=tuple(filter(None, wanted)), common_counts=common_counts)


def role_names(settings: Settings) -> list[str]:
    """Returns the usual role names, and any others that the chat template writes."""
    if not settings.chat_template:
        return []
    specials, roles = dict.fromkeys(settings.special_tokens, 0), dict[str, str](settings.roles.items())
    bare = Definition(Scheme(SplitRule()), Vocabulary(), "merges", specials, roles, settings.chat_template)
    return list(dict.fromkeys([*CHAT_ROLES, *ChatTemplate(bare).role_names]))


def is_plain_bpe(settings: Settings) -> bool:
    """Whether the run is to learn exactly the merges that any other BPE trainer would."""
    switches = {settings.morphemes, settings.parity, settings.rewriter}
    refined = settings.phrases or settings.whole_characters or settings.base
    return settings.algorithm == "bpe" and switches == {"off"} and not refined


def _digits_of_scripts(text: TrainingText, room: int) -> list[Group]:
    """Returns the ten digits of each script whose digits occur, the most frequent script first."""
    by_first: Counter[int] = Counter()
    for character, count in text.characters.items():
        if not character.isascii() and (first := first_digit(character)):
            by_first[first] += count
    smallest = min(measures.get("chars", 0) for measures in text.words.measures.values())
    firsts = [first for first, count in by_first.most_common() if count * _CHARACTERS_PER_DIGIT * room >= smallest]
    return [tuple(map(chr, range(first, first + 10))) for first in firsts]


def _indents(text: TrainingText) -> list[str]:
    """Returns the usual runs of spaces, tabs and line ends that the normaliser leaves alone, shortest first."""
    pairs = zip(_INDENTS, prepared(text.scheme, _INDENTS), strict=True)
    return sorted((indent for indent, normalized in pairs if normalized == indent), key=len)


def _digit_groups(room: int) -> list[Group]:
    """Returns every string of two or three ASCII digits, as one group. Returns none, and warns, if they do not fit."""
    group = tuple("".join(digits) for length in (2, 3) for digits in product("0123456789", repeat=length))
    if len(group) > room:
        log.warning(
            "The %s groups of two and three digits do not fit in the vocabulary, so only the frequent ones become "
            "tokens. Raise --vocab-size by %s.",
            *(f"{len(group):,}", f"{len(group) - room:,}"),
        )
        return []
    return [group]
