"""Reads the dev text, on which parity between the languages is measured."""

from collections.abc import Sequence

from equitok import reading
from equitok.core.errors import EquitokError
from equitok.settings import Settings


def parity_kind(settings: Settings) -> str:
    """Returns the setting `parity`, with `auto` resolved."""
    if settings.parity == "auto":
        return "parallel" if settings.dev else "weights"
    return settings.parity


def dev_lines(settings: Settings, languages: Sequence[str]) -> dict[str, list[str]]:
    """Returns the dev documents of each language that has some and has no `vocab_share`.

    Raises EquitokError if they are empty, if parallel files differ in length, or if parallel text is needed and no
    language has any.
    """
    kind = parity_kind(settings)
    if kind != "parallel" and not (kind == "chars" and settings.dev):
        return {}
    if languages and not settings.dev:
        raise EquitokError(
            f"Parity parallel needs dev text, and {', '.join(languages)} has none. "
            f"Add --dev {languages[0]}=PATH, or use --parity weights."
        )
    lines = {}
    for lang in (lang for lang in languages if lang in settings.dev and lang not in settings.vocab_share):
        # Blank lines align nothing, so files that differ only in those are still parallel.
        lines[lang] = [*filter(str.strip, reading.read_documents(settings.dev[lang], settings.text_field, quiet=True))]
        if not lines[lang]:
            raise EquitokError(f"The dev file {settings.dev[lang]} holds no text. Give another for {lang}.")
    if kind == "parallel" and len(set(map(len, lines.values()))) > 1:
        counts = ", ".join(f"{settings.dev[lang]} has {len(own)} lines" for lang, own in lines.items())
        raise EquitokError(
            f"Parallel dev files must be of one length: {counts}. Align them, or use --parity chars. "
            "A language that has no translation needs no --dev."
        )
    return lines
