"""For BPE: adds the merges that turn the required words, the wanted strings and the listed phrases into tokens."""

from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.merges.listed import Joiner
from equitok.model.vocabulary import Vocabulary
from equitok.trainers.protocol import Facts, TrainingInput


def _can_be_token(given: TrainingInput, text: str) -> bool:
    return given.rules.allows(text.encode()) and given.text.scheme.split.split(text) == [text]


def _forms(given: TrainingInput, word: str) -> list[bytes]:
    """Returns a required word after a space and alone.

    The split rule joins a line end to a word that ends in a symbol, so such a word has two more forms.
    """
    forms = (f" {word}", word, f" {word}\n", f"{word}\n") if not word[-1].isalnum() else (f" {word}", word)
    return [form.encode() for form in forms if form == word or _can_be_token(given, form)]


def with_required(given: TrainingInput, learned: Vocabulary, size: int, spare: int) -> Vocabulary:
    """Adds the required words and then the wanted strings. To stay within `size`, up to `spare` tokens give way.

    Raises EquitokError if a required word does not fit, or if every way to build it is forbidden.
    """
    rules = given.rules
    groups = [_forms(given, word) for word in rules.required]
    groups += [[text.encode() for text in group if _can_be_token(given, text)] for group in rules.wanted]
    if not any(groups):
        return learned
    vocabulary, joined = Joiner(rules.allows, given.start.matching).within(learned, groups, size, spare)
    if missing := sorted(set(range(len(rules.required))).difference(joined)):
        advice = "Raise the vocabulary's size, or require fewer."
        if rules.forbidden:
            advice += " If there is room, forbidden_tokens rules out a token that it is built from."
        raise EquitokError(
            f"{len(missing):,} of the required tokens cannot be made, such as {rules.required[missing[0]]!r}. {advice}"
        )
    return vocabulary


def with_listed_phrases(given: TrainingInput, learned: Vocabulary, size: int, spare: int) -> tuple[Vocabulary, Facts]:
    """Adds each listed phrase, alone and after a space, like `with_required`. Warns of those that it cannot add."""
    rules = given.rules
    forms = [(f" {phrase}", phrase) for phrase in rules.phrases]
    groups = [[form.encode() for form in pair] for pair in forms if all(_can_be_token(given, form) for form in pair)]
    learned, joined = Joiner(rules.allows, given.start.matching).within(learned, groups, size, spare)
    if len(joined) < len(forms):
        log.warning(
            "Only %d of %d listed phrases became tokens: %d are too long%s or not just letters and spaces, and "
            "%d need a larger --vocab-size.",
            *(len(joined), len(forms), len(forms) - len(groups), ", forbidden" * bool(rules.forbidden)),
            len(groups) - len(joined),
        )
    return learned, {"listed": len(forms), "single_tokens": len(joined)}
