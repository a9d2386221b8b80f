"""For BPE: adds the merges that turn the required words, the wanted strings and the listed phrases into tokens."""

from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.merges.listed import Joiner
from equitok.model.vocabulary import Vocabulary
from equitok.trainers.protocol import Facts, TrainingInput


def _forms(given: TrainingInput, word: str) -> list[bytes]:
    """Returns a required word after a space and alone.

    The split rule joins a line end to a word that ends in a symbol, so such a word has two more forms.
    """
    forms = (f" {word}", word, f" {word}\n", f"{word}\n") if not word[-1].isalnum() else (f" {word}", word)
    possible = given.rules.possible(given.text.scheme.split, forms)
    return [form.encode() for form in forms if form == word or form in possible]


def _required_and_wanted(given: TrainingInput) -> list[list[bytes]]:
    groups = [_forms(given, word) for word in given.rules.required]
    return groups + [[text.encode() for text in group] for group in given.rules.wanted]


def _joiner(given: TrainingInput) -> Joiner:
    return Joiner(given.rules.allows, given.start.matching if given.start.base else None)


def with_required(given: TrainingInput, learned: Vocabulary, size: int, spare: int) -> Vocabulary:
    """Adds the required words and then the wanted strings. To stay within `size`, it drops up to `spare` others.

    Raises EquitokError if a required word does not fit, or if every way to build it is forbidden.
    """
    rules, groups = given.rules, _required_and_wanted(given)
    if not any(groups):
        return learned
    vocabulary, joined = _joiner(given).within(learned, groups, size, spare)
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
    possible = given.rules.possible(given.text.scheme.split, [form for pair in forms for form in pair])
    groups = [[form.encode() for form in pair] for pair in forms if possible.issuperset(pair)]
    # Making room drops the last tokens, which include the required and wanted ones. So those are added again.
    earlier = _required_and_wanted(given)
    learned, numbers = _joiner(given).within(learned, earlier + groups, size, spare)
    joined = [number for number in numbers if number >= len(earlier)]
    if len(joined) < len(forms):
        log.warning(
            "Only %d of %d listed phrases became tokens: %d are too long%s or not just letters and spaces, and "
            "%d need a larger --vocab-size.",
            *(len(joined), len(forms), len(forms) - len(groups), ", forbidden" * bool(rules.forbidden)),
            len(groups) - len(joined),
        )
    return learned, {"listed": len(forms), "single_tokens": len(joined)}
