"""Moved to `equitok.pipeline.stages.assemble.specials`."""

from equitok.model.definition import Definition
from equitok.settings import Settings


def finished(learned: Definition, settings: Settings) -> Definition:
    from equitok.pipeline.stages.assemble import specials

    return specials.finished(learned, settings)
