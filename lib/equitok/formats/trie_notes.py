"""The JSON note in a trie file. It holds the outline: a `Definition` without its tokens, merges, scores and rules."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from equitok.model.definition import Definition, Inherited, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.text.normalizer import Normalizer
from equitok.text.spacing import Spacing
from equitok.text.splitter import Split, SplitRule

_PLAIN = ("matching", "specials", "roles", "chat_template", "add_bos", "add_eos")


def write_outline(definition: Definition) -> dict[str, Any]:
    """Returns the note for a trie file of the current format version."""
    scheme, vocabulary, inherited = definition.scheme, definition.vocabulary, definition.inherited
    plain = {name: getattr(definition, name) for name in _PLAIN}
    return {
        "split": [*map(asdict, scheme.split.steps)],
        "normalizer_steps": scheme.normalizer and scheme.normalizer.steps,
        "spacing": asdict(scheme.spacing),
        "fallback": [*vocabulary.fallback.items()],
        "unknown": vocabulary.unknown,
        "names": [*vocabulary.names.items()],
        **plain,
        "inherited": vars(inherited),
    }


def read_outline(note: dict[str, Any]) -> Definition:
    """Returns the definition that a note describes. It has no tokens, merges, scores or rewriter."""
    if "pattern" in note:  # format version 1
        normalizer = note["normalizer"] and Normalizer.from_json(note["normalizer"])
        scheme, vocabulary = Scheme(SplitRule.from_pattern(note["pattern"]), normalizer), Vocabulary([], [])
    else:
        normalizer = note["normalizer_steps"] and Normalizer(tuple(note["normalizer_steps"]))
        rule = SplitRule.from_steps(Split(**step) for step in note["split"])
        scheme = Scheme(rule, normalizer, None, Spacing(**note["spacing"]))
        vocabulary = Vocabulary([], [], [], dict(note["fallback"]), note["unknown"], dict(note["names"]))
    tuples = {
        name: tuple(items) for name in ("normalized", "unlisted") if (items := note["inherited"].get(name)) is not None
    }
    inherited = Inherited(**note["inherited"] | tuples)
    return Definition(scheme, vocabulary, **{name: note[name] for name in _PLAIN}, inherited=inherited)
