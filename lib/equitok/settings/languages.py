"""Language names, and the settings that refer to them."""

import difflib
import re
from collections.abc import Collection

from equitok.core.errors import EquitokError
from equitok.settings import needs
from equitok.settings.model import Settings
from equitok.settings.reading import OTHERS

_NAME = re.compile(r"\w[\w.+-]{0,63}")


def check_language_name(lang: object) -> None:
    """Raises EquitokError unless `lang` is safe to use as part of a file name."""
    if not (isinstance(lang, str) and _NAME.fullmatch(lang)):
        raise EquitokError(f"{lang!r} cannot name a language. Use up to 64 letters, digits, '_', '-' and '.'.")


def check_languages(settings: Settings, languages: Collection[str]) -> None:
    """Refuses a setting for a language that the run does not have, or for balancing a lone language."""
    known = set(languages)
    # An extension's report also covers the languages that its base already had.
    reported = () if settings.base else ("test", "gold")
    # A recipe may describe languages that this run does not have.
    described = sorted(settings.given & {"boundaries", "scripts"})
    for name in ("share", "vocab_share", "dev", "parity_ratio", *reported, *described):
        for lang in getattr(settings, name):
            if lang not in known:
                close = difflib.get_close_matches(lang, languages, 1)
                hint = f"Did you mean {close[0]}?" if close else f"The run has {', '.join(sorted(languages))}."
                raise EquitokError(f"The setting {name} names {lang}, which has no training text. {hint}")
    if len(known) == 1:
        needs.refuse_for_one_language(settings)


def check_reading(languages: Collection[str | None], settings: Settings) -> None:
    """Refuses a reading setting that the user gave for an input that is not there. None stands for a `--table`."""
    if None not in languages and settings.stated(["lang_field"]):
        raise EquitokError("The setting lang_field would have no effect. It needs input given with --table.")
    if "encoding" in settings.given and isinstance(settings.encoding, dict):
        for lang in sorted(settings.encoding.keys() - {OTHERS, *languages}):
            raise EquitokError(f"The setting encoding.{lang} would have no effect. It needs text for {lang}.")
