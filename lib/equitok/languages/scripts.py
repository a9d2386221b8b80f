"""Warns when a language's text is mostly in another script than its name suggests."""

import re
from collections.abc import Mapping

from equitok.core.progress import log

# Model-written. Languages that are commonly written in several scripts are left out.
_LANGUAGES = {
    "Arabic": "ar ara arb arz arabic fa fas ps pus ur urd arab",
    "Armenian": "hy hye armenian armn",
    "Bengali": "bn ben beng",
    "Cyrillic": "be bel bg bul mk mkd ru rus uk ukr cyrl",
    "Devanagari": "hi hin mr mar ne nep deva",
    "Ethiopic": "am amh amharic ti tir ethi",
    "Georgian": "ka kat geor",
    "Greek": "el ell grek",
    "Hebrew": "he heb hebr",
    "Latin": "en eng english lg lug luganda de deu es spa fr fra id it ita nl pl pt por so sw swh tr vi yo zu latn",
    "Tamil": "ta tam taml",
    "Thai": "th tha thai",
}
_SCRIPTS = {name: script for script, names in _LANGUAGES.items() for name in names.split()}


def _expected(lang: str) -> str | None:
    """A script subtag, as in `arb_Latn`, outranks the language."""
    first, *rest = re.split(r"[-_.]", lang.lower())
    return next((_SCRIPTS[part] for part in rest if len(part) == 4 and part in _SCRIPTS), _SCRIPTS.get(first))


def warn_of_script(lang: str, counts: Mapping[str, int], script: str | None) -> None:
    """Takes a language's letters by script. Logs a warning unless half are in `script`, or that of its name."""
    expected = script or _expected(lang)
    total = sum(counts.values())
    if expected and 2 * counts.get(expected.title(), 0) < total:
        found = max(counts, key=lambda name: counts[name])
        log.warning(
            "%s is mostly in %s script (%.0f%% of its letters), not %s. If that is right, --set scripts.%s=%s.",
            *(lang, found, 100 * counts[found] / total, expected, lang, found),
        )
