"""Divides the input into units. A unit is what one task encodes, and what a rerun keeps or encodes again."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from equitok.backend.dataset import Backend
from equitok.reading import Source, Split
from equitok.reading.splitting import Bundle

_MOST_UNITS = 8192
"""A larger input has several splits in each unit, so that its shards are few enough without being joined."""


@dataclass(frozen=True)
class Unit:
    """A part of one input."""

    name: str
    """The numbers of the input and of this part in it, as in `000-00012`. Names sort in the order of the input."""
    key: str
    """A hash that changes with anything that changes the unit's ids."""
    source: Source
    split: Split | None
    """None if Spark divides the input itself. The unit is then all of it, and its name has only the first number."""


def key_of(content: object) -> str:
    """Returns the SHA-256 of JSON content."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def plan(backend: Backend, sources: Sequence[Source], source_keys: Sequence[str]) -> list[Unit]:
    """Returns the units of the sources, in order. Each of `source_keys` changes when that source's ids do."""
    planned = [backend.plan(source) for source in sources]
    # A power of two, so that adding an input seldom changes the units of the others.
    run = 1 << (sum(len(splits or ()) for splits in planned) // _MOST_UNITS).bit_length()
    units, digits = [], max(3, len(str(len(sources) - 1)))
    for number, (source, source_key, splits) in enumerate(zip(sources, source_keys, planned, strict=True)):
        name = f"{number:0{digits}}"
        if splits is None:
            units.append(Unit(name, key_of([source_key, name]), source, None))
            continue
        for place, start in enumerate(range(0, len(splits), run)):
            split = splits[start] if run == 1 else Bundle(tuple(splits[start : start + run]))
            units.append(Unit(f"{name}-{place:05}", key_of([source_key, name, place, split.key]), source, split))
    return units
