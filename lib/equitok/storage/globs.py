"""Globs, with the same meaning at a path and at a URI: `*`, `?`, `[a-z]`, `{a,b}`, and `**` for any depth."""

import re
from fnmatch import fnmatchcase

from equitok.storage.locations import Location

ANY_DEPTH = "**"

Pattern = tuple[str, ...]
"""A glob without braces, cut at its slashes."""

_WILDCARD = re.compile(r"[*?\[{]")


def split_glob(location: Location) -> tuple[Location, list[Pattern]]:
    """Returns the deepest folder whose name has no wildcard, and the patterns that the rest stands for."""
    rest: list[str] = []
    while _WILDCARD.search(str(location)) and location.name:
        rest.insert(0, location.name)
        location = location.parent
    return location, [tuple(filter(None, glob.split("/"))) for glob in _without_braces("/".join(rest))]


def _without_braces(glob: str) -> list[str]:
    if not (found := re.search(r"\{([^{}]*,[^{}]*)}", glob)):
        return [glob]
    choices = (glob[: found.start()] + choice + glob[found.end() :] for choice in found[1].split(","))
    return [each for choice in choices for each in _without_braces(choice)]


def descend(patterns: list[Pattern], name: str) -> list[Pattern]:
    """Returns what is left of the patterns inside the file or folder `name`. An empty pattern has matched it.

    As in a shell, a wildcard does not match the dot that starts a hidden name.
    """
    left: list[Pattern] = []
    for pattern in filter(None, patterns):
        first, rest = pattern[0], pattern[1:]
        is_visible = not name.startswith(".") or first.startswith(".")
        if first == ANY_DEPTH:
            left += descend([rest or ("*",)], name) + [pattern] * is_visible
        elif name == first or (is_visible and fnmatchcase(name, first)):
            left.append(rest)
    return list(dict.fromkeys(left))
