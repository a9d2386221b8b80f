"""What a stage is, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from equitok.backend.dataset import Backend, Dataset
from equitok.reading import Source
from equitok.settings import Settings

Facts = dict[str, Any]
"""What a stage found, as JSON. It goes into the manifest, where later stages read it."""


@dataclass(frozen=True)
class Counted:
    """All the words of some languages, which one stage counted in passing to spare a later one the text."""

    languages: Collection[str]
    words: Dataset
    """WORDS, among which a word may recur."""


@dataclass(frozen=True)
class Context:
    """What a stage is given."""

    settings: Settings
    sources: Sequence[Source]
    backend: Backend
    facts: Mapping[str, Facts]
    """By the name of each earlier stage that the settings call for. The runner adds `seconds`."""
    run: Path
    """The run's folder, to read what earlier stages wrote."""
    out: Path
    """An empty folder laid out like `run`. What the stage writes here moves there once it has succeeded."""
    scratch: Path
    """Outlives a crash, for checkpoints. It is emptied when the stage ends or its inputs change."""
    upcoming: Collection[str]
    """The stages that this command will run after this one."""
    counted: dict[str, Counted]
    """By the upcoming stage that is to take it out. It ends with the command, so that stage must do without it too."""
    ahead: dict[str, Any]
    """Likewise, by name, other work that was done early because a core was free."""

    @property
    def languages(self) -> list[str]:
        """In sorted order, which breaks every tie between languages."""
        return sorted(self.facts["read"]["languages"])

    def output(self, name: str) -> Path:
        """Returns the path at which to write the run's file `name`."""
        path = self.out / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


@dataclass(frozen=True)
class Stage:
    """A step of training that is done once for each value of what it depends on."""

    name: str
    run: Callable[[Context], Facts]
    after: tuple[str, ...]
    """The stages whose output it reads."""
    depends_on: Callable[[Settings], object]
    """The settings that its output depends on, as JSON. A `Path` among them stands for the file's content."""
    wanted: Callable[[Settings], bool] = lambda _: True
    tables: tuple[str, ...] = ()
    """The tables it may save."""
