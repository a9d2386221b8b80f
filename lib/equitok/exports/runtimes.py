"""Which runtimes can take a tokenizer. The answers come from the checks that `export` runs, so the two agree."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from equitok.core.errors import EquitokError
from equitok.exports.obstacles import BASE, Obstacle, blame_base
from equitok.exports.registry import format_named
from equitok.model.definition import Definition

RUNTIMES = {"transformers": None, "llama.cpp": "gguf", "tiktoken": "tiktoken", "sentencepiece": "sentencepiece"}
"""The export format of each runtime. transformers needs none, because it loads every tokenizer's folder."""


def obstacles_by_runtime(
    definition: Definition, runtimes: Iterable[str] = RUNTIMES, *, extended: bool = False
) -> dict[str, list[Obstacle]]:
    """Returns what keeps the tokenizer out of each runtime. An empty list means that the runtime takes it.

    Before training, pass the tokenizer with its starting vocabulary. `extended` says that it continues a base.
    """
    found = {name: format_named(kind).obstacles(definition) if (kind := RUNTIMES[name]) else [] for name in runtimes}
    return {name: [*map(blame_base, obstacles)] if extended else obstacles for name, obstacles in found.items()}


def settings_in_the_way(definition: Definition, *, extended: bool = False) -> dict[str, list[str]]:
    """Returns the settings that keep the tokenizer out of each runtime, in a form that can be stored as JSON.

    >>> settings_in_the_way(Tokenizer.load("run").definition)
    {'transformers': [], 'llama.cpp': ['phrases'], 'tiktoken': [], 'sentencepiece': ['algorithm=bpe']}
    """
    found = obstacles_by_runtime(definition, extended=extended)
    return {name: list(dict.fromkeys(each.setting for each in obstacles)) for name, obstacles in found.items()}


def summary(settings: Mapping[str, list[str]]) -> str:
    """Returns the result of `settings_in_the_way` as a line for the end of a run."""
    takers = ", ".join(name for name, blocking in settings.items() if not blocking)
    others = ", ".join(f"{name} ({' and '.join(blocking)})" for name, blocking in settings.items() if blocking)
    return f"Runs in: {takers}." + (f" Not in: {others}." if others else "")


def require(definition: Definition, runtimes: Iterable[str], *, extended: bool = False) -> None:
    """Raises EquitokError, which names the settings in the way, unless all these runtimes take the tokenizer."""
    for name, obstacles in obstacles_by_runtime(definition, runtimes, extended=extended).items():
        if obstacles:
            settings = dict.fromkeys("the base tokenizer" if o.setting == BASE else o.setting for o in obstacles)
            raise EquitokError(
                f"runtimes asks for {name}, which would give other ids, because "
                f"{', and '.join(obstacle.reason for obstacle in obstacles)}. "
                f"Change {' and '.join(settings)}, or take {name} out of runtimes."
            )
