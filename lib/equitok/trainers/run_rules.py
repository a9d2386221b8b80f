"""Builds a run's `TokenRules`: the limits that the settings give, and the tokens that the vocabulary should have."""

from collections.abc import Sequence
from dataclasses import replace

from equitok import reading
from equitok.core.errors import EquitokError
from equitok.model.definition import Definition, Scheme
from equitok.settings import Settings
from equitok.text.patterns import compiled_python
from equitok.trainers.atoms import minimum_atoms
from equitok.trainers.rules import TokenRules
from equitok.trainers.start import StartingVocabulary
from equitok.trainers.text import TrainingText, prepared
from equitok.trainers.wanted import with_wanted


def rules_of_settings(settings: Settings, scheme: Scheme, base: Definition | None) -> TokenRules:
    """Returns the rules that are known before any text is read. `scheme` is that of the finished tokenizer.

    Raises EquitokError for a required word that cannot be a token.
    """
    rules = TokenRules(
        max_bytes=settings.max_token_bytes,
        whole_characters=settings.whole_characters,
        reserved=(*settings.whole_tokens, *(base.added if base else ())),
        forbidden=tuple(map(compiled_python, settings.forbidden_tokens)),
        rewrite=scheme.rewrite,
    )
    return replace(rules, required=_required_words(settings, scheme, rules))


def token_rules(
    settings: Settings, scheme: Scheme, base: Definition | None, text: TrainingText, phrases: Sequence[str]
) -> TokenRules:
    """Returns `rules_of_settings` together with the listed `phrases` and the rules that depend on the text."""
    keep_ascii = settings.keep_ascii
    if keep_ascii is None:
        keep_ascii = base is not None and not _has_mostly_ascii_language(text)
    rules = replace(rules_of_settings(settings, scheme, base), keep_ascii=keep_ascii, phrases=tuple(phrases))
    return with_wanted(rules, settings, text, StartingVocabulary(base, minimum_atoms(settings)).room(settings))


def _has_mostly_ascii_language(text: TrainingText) -> bool:
    # Other characters take two bytes or more, so text that is half ASCII has at least 1.5 bytes a character.
    return any(2 * own.get("bytes", 0) < 3 * own.get("chars", 0) for own in text.words.measures.values())


def _listed_words(settings: Settings) -> list[str]:
    """Returns the words of `required_tokens` and `required_tokens_file`, once each, without the space around them."""
    lines = [] if settings.required_tokens_file is None else reading.read_lines(settings.required_tokens_file)
    if settings.required_tokens_file is not None and not any(map(str.strip, lines)):
        raise EquitokError(f"The file {settings.required_tokens_file} is empty. List one required token per line.")
    words = dict.fromkeys(word.strip() or word for word in (*settings.required_tokens, *filter(str.strip, lines)))
    return [word for word in words if word not in settings.whole_tokens]


def _required_words(settings: Settings, scheme: Scheme, rules: TokenRules) -> tuple[str, ...]:
    """Returns the listed words as the split rule sees them. Raises EquitokError for one that cannot be a token."""
    words = _listed_words(settings)
    texts = prepared(scheme, words)
    for word, text in zip(words, texts, strict=True):
        if not text:
            raise EquitokError(f"The normaliser leaves nothing of the required token {word!r}. Leave it out.")
        if len(pieces := scheme.split.split(text)) > 1:
            shown = pieces if scheme.rewrite is None else f"{len(pieces)} words"
            raise EquitokError(
                f"The required token {word!r} cannot be learned: the split rule cuts it into {shown}. "
                "List it in added_tokens, which are found before text is split."
            )
        if len(text.encode()) >= rules.max_bytes:
            raise EquitokError(f"The required token {word!r} is too long. Raise max_token_bytes.")
        if (pattern := rules.forbidden_by(text.encode())) is not None:
            raise EquitokError(f"{word!r} is in required_tokens, but forbidden_tokens has {pattern!r}. Drop either.")
    return tuple(dict.fromkeys(texts))
