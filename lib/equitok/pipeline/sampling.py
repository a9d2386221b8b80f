"""What can be told of the sample before any text is read."""

from collections import defaultdict
from collections.abc import Sequence

from equitok.reading import Source
from equitok.settings import Settings

_MOST_OVER_SMALLEST = 2
"""Scripts differ in bytes per character, so a language with this many times the bytes may have no more text."""


def limits_chars(settings: Settings) -> bool:
    """Whether the sample limits characters. Under parity by weights, `share` scales counts and no text is discarded."""
    by_weights = settings.parity == "weights" or (settings.parity == "auto" and not settings.dev)
    return settings.sample == "balanced" or bool(settings.sample_chars) or (bool(settings.share) and not by_weights)


def likely_whole(settings: Settings, sources: Sequence[Source]) -> set[str] | None:
    """Guesses, from the sizes of files, the languages of which little or nothing is sampled out. None means all.

    Only the time of a run depends on the guess.
    """
    if settings.deduplicate or settings.sample_chars or settings.sample_documents:
        return set()
    if not limits_chars(settings):
        return None
    sizes: dict[str, float] = defaultdict(float)
    for source in sources:
        if source.lang is None or not source.files:
            return set()
        sizes[source.lang] += sum(file.size for file in source.files) / settings.share.get(source.lang, 1)
    return {lang for lang, size in sizes.items() if size <= _MOST_OVER_SMALLEST * min(sizes.values())}
