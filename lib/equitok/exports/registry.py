"""The export formats, and the steps that they share. A new format is a module that is a `Format`, and a line here."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Protocol, cast

from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.storage.files import write_file
from equitok.storage.locations import Location, as_location

if TYPE_CHECKING:
    from equitok.exports.obstacles import Obstacle
    from equitok.model.definition import Definition

FORMATS = {
    "gguf": "equitok.exports.gguf",
    "json": "equitok.exports.json",
    "sentencepiece": "equitok.exports.sentencepiece",
    "tiktoken": "equitok.exports.tiktoken",
}
"""Each format's module, which is imported only when it is used."""


@dataclass(frozen=True)
class ModelIds:
    """What the config files of a model say about its ids. A tokenizer that has no model has the defaults."""

    rows: int = 0
    """The model's `vocab_size`, which may include padding after the last token."""
    stops: tuple[int, ...] = ()
    """The ids at which generation ends."""


class Format(Protocol):
    RUNTIME: str
    """The program that reads the format, for messages."""
    ADVICE: str
    """What a user can do with a tokenizer that the format cannot hold."""

    def obstacles(self, definition: Definition) -> list[Obstacle]:
        """Returns why the runtime would give other ids. Every training run calls this, so it must be quick."""

    def build(self, definition: Definition, model: ModelIds) -> dict[str, bytes]:
        """Returns the content of each file, by the suffix that is added to the output's name. The main file's is empty.

        It is called only for a tokenizer whose obstacles are all partial.
        """

    def is_export(self, file: Location, suffix: str) -> bool:
        """Returns whether an existing file is an earlier export of this format, which may be replaced."""


def format_named(kind: str) -> Format:
    """Returns the format's module. Raises EquitokError if there is no such format."""
    if kind not in FORMATS:
        raise EquitokError(f"There is no export format {kind!r}. Use one of {', '.join(FORMATS)}.")
    return cast(Format, import_module(FORMATS[kind]))


def export(
    definition: Definition,
    kind: str,
    path: str | PathLike[str],
    *,
    model: ModelIds | None = None,
    inexact: bool = False,
) -> list[Location]:
    """Writes a tokenizer in the format `kind` to a path or URI, and returns the files that it wrote.

    Raises EquitokError, with nothing written, if a file in the way is not an earlier export, or if the runtime would
    give other ids. With `inexact`, differences that affect only some texts are warnings.
    """
    form, named = format_named(kind), as_location(path)
    check_replaceable(kind, named)
    obstacles = form.obstacles(definition)
    if total := [obstacle for obstacle in obstacles if not obstacle.partial]:
        raise _refusal(form, total, form.ADVICE)
    if obstacles and not inexact:
        raise _refusal(form, obstacles, "Add --inexact to write the file all the same.")
    files = form.build(definition, model or ModelIds())
    targets = {suffix: named.with_name(named.name + suffix) for suffix in files}
    for suffix, target in targets.items():
        check_replaceable(kind, target, suffix)
    for suffix, target in targets.items():
        write_file(target, files[suffix])
    for obstacle in obstacles:
        log.warning("%s gives other ids on some texts, because %s.", form.RUNTIME, obstacle.reason)
    return [targets[suffix] for suffix in sorted(targets)]


def check_replaceable(kind: str, target: Location, suffix: str = "") -> None:
    """Raises EquitokError unless `target` is missing, or is an earlier export in this format."""
    if target.is_dir():
        raise EquitokError(f"{target} is a folder. Name the file to write.")
    if target.exists() and not format_named(kind).is_export(target, suffix):
        raise EquitokError(f"{target} exists and is not a {kind} export, so it stays. Choose another name.")


def _refusal(form: Format, obstacles: list[Obstacle], advice: str) -> EquitokError:
    reasons = ", and ".join(obstacle.reason for obstacle in obstacles)
    settings = " and ".join(dict.fromkeys(obstacle.setting for obstacle in obstacles if obstacle.setting != "base"))
    cause = f" The setting in the way is {settings}." if settings else ""
    return EquitokError(f"{form.RUNTIME} would give other ids, because {reasons}.{cause} {advice}")
