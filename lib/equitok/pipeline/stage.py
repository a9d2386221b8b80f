"""What a stage declares, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any, Generic, TypeVar

from equitok.backend.dataset import Backend, Dataset
from equitok.pipeline.passes import Collector
from equitok.reading import Source
from equitok.settings import Settings

Facts = dict[str, Any]
"""What a stage found, as JSON. It goes into the manifest, where later stages read it."""

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Context:
    """What a stage is given."""

    settings: Settings
    sources: Sequence[Source]
    backend: Backend
    facts: Mapping[str, Facts]
    """The facts of each earlier stage, by its name. The runner adds `seconds`."""
    run: Path
    """The run's folder, from which to read what earlier stages wrote."""
    out: Path
    """An empty folder laid out like `run`. What the stage writes here moves there once the stage has succeeded."""
    scratch: Path
    """A folder for checkpoints, which survives a crash. It is emptied when the stage ends or its inputs change."""
    collected: Sequence[Dataset] = ()
    """The result of each collector that the stage's `scan` asked for, in the same order."""
    head_starts: Mapping[HeadStart[Any], Any] = field(default_factory=dict)
    """The results of those of the stage's `head_starts` that were run."""

    @property
    def languages(self) -> list[str]:
        """The languages that have text, in sorted order. That order breaks every tie between languages."""
        return sorted(self.facts["read"]["languages"])

    def output(self, name: str) -> Path:
        """Returns the path at which to write the run's file `name`."""
        path = self.out / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def head_start(self, declared: HeadStart[_Result]) -> _Result | None:
        """Returns the result of one of the stage's head starts, or None if it was not run."""
        return self.head_starts.get(declared)


Text = Callable[[Context], Dataset]
"""A function that gives the text of a pass. Stages that name the same function read the same text."""


@dataclass(frozen=True)
class Scan:
    """What a stage needs gathered from the text. The runner makes the pass, and fills `Context.collected`.

    Stages that scan the same text in one command share the pass of the first. `collectors` may therefore be called
    before the stage's turn, and may use only the output of stages that the text itself depends on.
    """

    text: Callable[[Settings], Text]
    collectors: Callable[[Context], Sequence[Collector]]


@dataclass(frozen=True)
class HeadStart(Generic[_Result]):
    """A part of a stage's work that can run in a thread beside an earlier stage, which leaves cores idle.

    It is run only if one command runs both stages, so the stage must also be able to do without it.
    """

    beside: str
    """The name of the earlier stage."""
    work: Callable[[Context, Event], _Result]
    """Takes the earlier stage's context, and an event that is set if that stage fails."""


@dataclass(frozen=True)
class Stage:
    """A step of training. It runs again only when something that it depends on has changed."""

    name: str
    run: Callable[[Context], Facts]
    after: tuple[str, ...]
    """The stages whose output it reads."""
    depends_on: Callable[[Settings], object]
    """Gives the settings that its output depends on, as JSON. A `Path` among them stands for the file's content."""
    wanted: Callable[[Settings], bool] = lambda _: True
    """Whether a run with these settings has the stage."""
    tables: tuple[str, ...] = ()
    """The tables that it may save."""
    unused_tables: Callable[[Context], Sequence[str]] = lambda _: ()
    """Gives those of its tables that it does not save this time. The runner deletes what an earlier run left there."""
    scan: Scan | None = None
    head_starts: tuple[HeadStart[Any], ...] = ()
