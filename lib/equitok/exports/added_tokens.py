"""How the search for added tokens in a text differs between runtimes."""

from __future__ import annotations

from collections import defaultdict

from equitok.exports.obstacles import Obstacle, added_setting
from equitok.model.definition import Definition


def unsupported_options(definition: Definition, *, specials: bool = True) -> list[Obstacle]:
    """Only `tokenizers` has `lstrip`, `rstrip` and `single_word`. Special tokens are skipped unless `specials`."""
    for token, options in definition.inherited.options.items():
        if options and (specials or token not in definition.specials):
            return [Obstacle(f"it cannot give the added token {token!r} the option {options[0]}", partial=True)]
    return []


def overlaps(definition: Definition) -> list[Obstacle]:
    """Where two added tokens overlap in a text, llama.cpp takes the longer one, and `tokenizers` the first."""
    starting = defaultdict(list)
    for token in definition.added:
        for end in range(1, len(token)):
            starting[token[:end]].append(token)
    for first in definition.added:
        for start in range(1, len(first)):
            for second in starting.get(first[start:], ()):
                text = first[:start] + second
                # In a run of one character, such as the spaces of GPT-NeoX, the longest is also the leftmost.
                if second != first and len(second.encode()) >= len(first.encode()) and len(set(text)) > 1:
                    reason = f"in {text!r} it may find the added token {second!r} before {first!r}"
                    return [Obstacle(reason, added_setting(definition, second), partial=True)]
    return []
