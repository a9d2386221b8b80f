"""Builds a run's `TokenRules`: the limits that the settings give, and the tokens that the vocabulary should have."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa

from equitok import reading
from equitok.core.errors import EquitokError
from equitok.model.definition import Definition, Scheme
from equitok.settings import Settings
from equitok.trainers.rules import TokenRules
from equitok.trainers.text import TrainingText

# A word takes the last space or tab of its indent, so the odd widths are as common as the even ones.
_INDENTS = (
    *(" " * width for width in range(2, 33)),
    *("\t" * depth for depth in range(2, 9)),
    *("\n\n", "\r\n", "\r\n\r\n"),
)


def rules_of_settings(settings: Settings, scheme: Scheme, base: Definition | None) -> TokenRules:
    """Returns the rules that are known before any text is read. `scheme` is that of the finished tokenizer.

    Raises EquitokError for a required word that cannot be a token.
    """
    rules = TokenRules(
        max_bytes=settings.max_token_bytes,
        whole_characters=settings.whole_characters,
        reserved=(*settings.whole_tokens, *(base.added if base else ())),
        forbidden=tuple(map(re.compile, settings.forbidden_tokens)),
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
    groups = [(indent,) for indent in _indents(text.scheme)] if any(map(settings.is_code, text.languages)) else []
    return replace(rules, wanted=tuple(groups))


def _has_mostly_ascii_language(text: TrainingText) -> bool:
    # Other characters take two bytes or more, so text that is half ASCII has at least 1.5 bytes a character.
    return any(2 * own.get("bytes", 0) < 3 * own.get("chars", 0) for own in text.words.measures.values())


def _prepared(scheme: Scheme, texts: Iterable[str]) -> list[str]:
    """Returns the texts normalised and rewritten."""
    array = pa.array(texts, pa.large_string())
    return list(scheme.prepare(array).to_pylist()) if len(array) else []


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
    prepared = _prepared(scheme, words)
    for word, text in zip(words, prepared, strict=True):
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
    return tuple(dict.fromkeys(prepared))


def _indents(scheme: Scheme) -> list[str]:
    """Returns the usual runs of spaces, tabs and line ends that the normaliser leaves alone, shortest first."""
    pairs = zip(_INDENTS, _prepared(scheme, _INDENTS), strict=True)
    return sorted((indent for indent, prepared in pairs if prepared == indent), key=len)
