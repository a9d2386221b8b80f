"""Puts a recipe and the user's overrides together into `Settings`."""

import difflib
import os
import re
import reprlib
import tomllib
import typing
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from pydantic import ValidationError

from equitok.core.errors import EquitokError, MissingFileError
from equitok.settings import needs
from equitok.settings.languages import check_language_name, check_reading
from equitok.settings.model import Settings
from equitok.settings.reading import OTHERS, ReadingSettings
from equitok.storage.locations import Location, as_location
from equitok.storage.streams import read_text

READING = (*ReadingSettings.model_fields, "seed", "max_rejected", "partitions")
"""The settings of the commands that read text and train nothing."""

_PACKAGE = Path(__file__).resolve().parents[1]
# The wheel carries the recipes; a checkout keeps them in conf/.
_RECIPES = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parents[1] / "conf" / "recipes"
_SIZES = ("vocab_size", "num_merges")
_TEXTS = ("dev", "test")  # these may be globs or versions of tables, which the reader checks
_DEFAULT_SIZE = 65_536
# A key of 64 dotted parts. tomllib takes time and memory that grow with the square of their number.
_DEEP_KEY = re.compile(r"""(?<![\w-])(?:(?:[\w-]++|"(?:[^"\\\n]|\\.){0,99}+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){64}""")


def built_in() -> list[str]:
    """Returns the names of the recipes that come with Equitok."""
    return sorted(path.stem for path in _RECIPES.glob("*.toml"))


def load(recipe: str | Path, overrides: Mapping[str, Any]) -> Settings:
    """Returns the settings of a built-in recipe, or of a .toml file at a path or URI, under `overrides`.

    Raises EquitokError for an unknown setting, a bad value, a local file that does not exist, or an override that
    cannot act. A setting of the recipe that the overrides leave with nothing to do goes back to its default.

    >>> load("plain", {"vocab_size": 1000}).vocab_size
    1000
    """
    recipe_values, own_names = _read(recipe)
    values = _overridden(recipe_values, _with_template(overrides, as_location))
    if all(values.get(size) is None for size in _SIZES):
        values["vocab_size"] = _DEFAULT_SIZE
    settings, blamed = _validated(values), set(overrides)
    if settings.share and settings.parity == "off" and "parity" not in blamed | own_names and not settings.limits_chars:
        settings = _validated(values := values | {"parity": "weights"})  # which is how shares weigh the languages
    if own_names.intersection(needs.unmet(settings)):
        # In the user's own file, a setting is a mistake if it cannot act even without the overrides.
        blamed |= own_names.intersection(needs.unmet(_validated(recipe_values)))
    settings = _applicable(values, blamed, overrides.keys())
    settings._given = frozenset(overrides)
    if settings.phrases and "phrases" not in overrides:
        settings._recipe_phrases = _phrases_and_size(recipe_values)
    files = {name: _each(partial(_readable, name), value) for name, value in settings if _names_files(name)}
    return settings.model_copy(update=files)


def for_reading(command: str, languages: Collection[str | None], overrides: Mapping[str, Any]) -> Settings:
    """Returns the settings of a command that only reads text, such as `audit`.

    Raises EquitokError for a bad language name, or a setting that is not in READING or cannot act.
    """
    for lang in filter(None, languages):
        check_language_name(lang)
    for name in sorted(overrides.keys() - set(READING)):
        raise EquitokError(f"{command} has no setting {name!r}. It takes {', '.join(READING)}.")
    settings = load("plain", overrides)
    check_reading(languages, settings)
    if settings.seed and settings.read_limit is None:
        raise EquitokError("The setting seed would have no effect. It needs read_limit. Leave it out.")
    return settings


def resized(settings: Settings, size: int) -> Settings:
    """Returns the settings that the same recipe and overrides would give with another `vocab_size`."""
    phrases = _scaled_phrases(*settings._recipe_phrases, size) if settings._recipe_phrases else settings.phrases
    return settings.model_copy(update={"vocab_size": size, "num_merges": None, "phrases": phrases})


def _validated(values: Mapping[str, Any]) -> Settings:
    try:
        return Settings(**values)
    except ValidationError as error:
        raise EquitokError(_explain(error.errors()[0])) from None


def _applicable(values: Mapping[str, Any], blamed: Collection[str], given: Collection[str]) -> Settings:
    """Returns the settings without those that cannot act. Raises EquitokError if one of those is in `blamed`."""
    settings = _validated(values)
    if idle := needs.unmet(settings).keys() - set(blamed):
        return _applicable({name: value for name, value in values.items() if name not in idle}, blamed, given)
    needs.refuse_unmet(settings, blamed, given)
    needs.refuse_conflicts(settings, blamed)
    for role, token in () if settings.base else settings.roles.items():
        if token not in settings.special_tokens:
            raise EquitokError(f"roles.{role} is {token!r}, which is not among special_tokens. Add it there.")
    return settings


def _names_files(name: str) -> bool:
    return name in Settings.model_fields and "Path" in str(Settings.model_fields[name].annotation)


def _each(change: Callable[[object], object], value: object) -> object:
    """Applies `change` to a setting's value or, if that is a table, to each of its entries."""
    return {key: change(item) for key, item in value.items()} if isinstance(value, dict) else change(value)


def _readable(name: str, value: object) -> object:
    """Refuses a missing local file, and replaces a pipe, which can be read only once, by a copy."""
    if isinstance(value, Path) and value.is_fifo():
        copy = Path(mkdtemp(dir=_copies().name), value.name)
        copy.write_bytes(value.read_bytes())
        return copy
    if isinstance(value, Path) and name not in _TEXTS and not value.exists():
        raise MissingFileError(f"No such file for the setting {name}: {value}. Check the path.")
    return value


@cache
def _copies() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="equitok-")


def combined(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings of both, the second's where they differ. Tables are joined entry by entry.

    If one has a single `encoding` and the other a table, the single one is for the languages that the table lacks.
    """
    values = dict(first)
    for name, value in second.items():
        pair: list[Any] = [values.get(name), value]
        if name == "encoding" and any(isinstance(each, Mapping) for each in pair):
            pair = [{OTHERS: each} if isinstance(each, str) else each for each in pair]
        values[name] = {**pair[0], **pair[1]} if all(isinstance(each, Mapping) for each in pair) else value
    return values


def with_flags(assignments: Iterable[str], flags: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the overrides of `--set` and of a command's other flags. Raises EquitokError if the two disagree."""
    values = parse_assignments(assignments)
    for name in sorted(values.keys() & flags.keys()):
        pair = {name: values[name]}, {name: flags[name]}
        if getattr(_validated(combined(*pair)), name) != getattr(_validated(combined(*pair[::-1])), name):
            raise EquitokError(f"The setting {name} is given both by its flag and by --set. Leave one out.")
    return combined(values, flags)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Returns the overrides that `--set KEY=VALUE` gives, or raises EquitokError.

    KEY may be `name.entry`, and VALUE `none`, a TOML list or table, or plain text.
    """
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise EquitokError(f"--set takes KEY=VALUE, not {assignment!r}.")
        name, _, entry = key.strip().partition(".")
        name = name.replace("-", "_")
        value = {entry: text} if entry else _parse_value(name, text)
        if name in values and name != "encoding" and isinstance(value, dict) != isinstance(values[name], dict):
            raise EquitokError(
                f"--set gives {name} both as one value and by entry, as in {name}.KEY=VALUE. Give it one way."
            )
        values = combined(values, {name: value})
    return values


def _parse_value(name: str, text: str) -> object:
    field = Settings.model_fields.get(name)
    kind = field and typing.get_origin(field.annotation)
    if field and text.lower() in ("none", "null") and type(None) in typing.get_args(field.annotation):
        return None
    if kind not in (tuple, dict) and not (name == "encoding" and text.startswith("{")):
        return text
    try:
        value = _parse_toml(f"value = {text}", f"The setting {name}")["value"]
    except tomllib.TOMLDecodeError:
        value = None
    if name == "forbidden_tokens" and not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
        return [text] if text else []  # one regex, which may hold commas or look like [0-9]
    if value is None:
        return [item for item in text.split(",") if item] if kind is tuple else text
    return value


def _parse_toml(text: str, origin: str) -> dict[str, Any]:
    """Raises TOMLDecodeError for bad syntax, and EquitokError for absurd nesting or an absurd number."""
    too_deep = EquitokError(f"{origin} is nested too deeply. A setting is a value, a list or one table.")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except tomllib.TOMLDecodeError:
        raise
    except ValueError:
        raise EquitokError(f"{origin} has a number with thousands of digits.") from None


def _read(recipe: str | Path) -> tuple[dict[str, Any], set[str]]:
    """Returns a recipe's values, and the names of those that stand in the user's own file."""
    is_built_in = recipe in built_in()
    path = _RECIPES / f"{recipe}.toml" if is_built_in else as_location(recipe)
    if not path.exists() or path.is_dir():
        raise MissingFileError(f"No recipe {str(recipe)!r}. Give a .toml file, or one of {', '.join(built_in())}.")
    try:
        values = _parse_toml(path.read_text("utf-8") if is_built_in else read_text(path), f"The recipe {path}")
    except tomllib.TOMLDecodeError as error:
        raise EquitokError(f"{path} is not valid TOML: {error}.") from None
    parent = values.pop("extends", None)
    if parent is not None and parent not in built_in():
        raise EquitokError(f"{path} extends {reprlib.repr(parent)}, which is none of {', '.join(built_in())}.")
    beside = partial(_beside, path.parent)
    values = {name: _each(beside, value) if _names_files(name) else value for name, value in values.items()}
    values = _with_template(values, beside)
    return _overridden(_read(parent)[0], values) if parent else values, set() if is_built_in else set(values)


def _beside(folder: Location, value: Any) -> Any:
    """Makes a relative path start at `folder`, which holds the recipe file."""
    if not isinstance(value, str):
        return value
    path = as_location(value)
    return folder / os.fspath(path) if isinstance(path, Path) and not path.is_absolute() else path


def _with_template(values: Mapping[str, Any], find: Callable[[str], Location]) -> dict[str, Any]:
    """Replaces a `chat_template` that names a .jinja file by the file's text. `find` locates the name."""
    name = values.get("chat_template")
    name = os.fspath(name) if isinstance(name, os.PathLike) else name
    if not (isinstance(name, str) and name.endswith(".jinja") and "{" not in name):
        return dict(values)
    if not (path := find(name)).exists():
        raise MissingFileError(f"No such file for the setting chat_template: {path}. Check the path.")
    return {**values, "chat_template": read_text(path)}


def _phrases_and_size(recipe: Mapping[str, Any]) -> tuple[int, int] | None:
    phrases, size = recipe.get("phrases"), recipe.get("vocab_size") or recipe.get("num_merges")
    return (phrases, size) if isinstance(phrases, int) and isinstance(size, int) and size > 0 else None


def _scaled_phrases(phrases: int, usual_size: int, size: int) -> int:
    """A recipe's phrases are a part of its size, and shrink with it."""
    return phrases * min(size, usual_size) // usual_size


def _overridden(recipe: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    values = dict(recipe)
    asked = [overrides[size] for size in _SIZES if overrides.get(size) is not None]
    if len(asked) == 2:
        raise EquitokError("Give --vocab-size or --num-merges, not both.")
    if asked:
        values = {name: value for name, value in values.items() if name not in _SIZES}
        if (usual := _phrases_and_size(recipe)) and str(asked[0]).isdecimal():
            values["phrases"] = _scaled_phrases(*usual, int(asked[0]))
    if "special_tokens" in overrides:
        # The recipe's roles and template name its own special tokens, which may be gone.
        tokens = overrides["special_tokens"] if isinstance(overrides["special_tokens"], list | tuple) else ()
        values["roles"] = {role: token for role, token in values.get("roles", {}).items() if token in tokens}
        if any(token not in tokens for token in values.get("special_tokens", ())):
            values.pop("chat_template", None)
    return combined(values, overrides)


def _explain(problem: Mapping[str, Any]) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(name, Settings.model_fields, 1)
        return f"Unknown setting {name!r}. " + (
            f"Did you mean {close[0]}?" if close else "`equitok settings` lists them."
        )
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    reason = problem["msg"][0].lower() + problem["msg"][1:]
    return f"The setting {name} cannot be {reprlib.repr(problem['input'])}: {reason}."
