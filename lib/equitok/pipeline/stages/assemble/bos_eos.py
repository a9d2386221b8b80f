"""Applies `add_bos` and `add_eos`. A base may have a post-processor that already puts tokens around a text."""

from dataclasses import replace

from equitok.core.errors import EquitokError
from equitok.model.definition import Definition
from equitok.model.framing import tokens_around
from equitok.settings import Settings

_ENDS = ("bos", "eos")


def with_bos_and_eos(definition: Definition, base: Definition, settings: Settings) -> Definition:
    """Returns `definition` with BOS and EOS added as the settings ask, and otherwise as in `base`.

    `definition` already has its final roles. `base` is the tokenizer that the run started from, which may be empty.
    Raises EquitokError if the base's post-processor would have to change and is more than a BOS and an EOS.
    """
    processor, config = base.inherited.post_processor, base.inherited.config
    before = {role: [text for text, _ in found] for role, found in zip(_ENDS, tokens_around(processor), strict=True)}
    adds = {}
    for role in _ENDS:
        asked = f"add_{role}" in settings.model_fields_set
        had = bool(before[role] or getattr(base, f"add_{role}") or config.get(f"add_{role}_token"))
        adds[role] = getattr(settings, f"add_{role}") if asked else had
    changes = [
        role
        for role in _ENDS
        if (f"add_{role}" in settings.model_fields_set or role in settings.roles)
        and before[role] != ([definition.roles.get(role)] if adds[role] else [])
    ]
    if not changes:
        return definition
    if (processor and "cls" in processor) or any(before[role] not in ([], [base.roles.get(role)]) for role in _ENDS):
        raise EquitokError(
            f"The base puts {' '.join(before['bos'] + before['eos'])} around a text in a way of its own, so "
            f"add_{changes[0]} and roles.{changes[0]} cannot be changed. Leave them out."
        )
    flags = {key: adds[role] for role in _ENDS if (key := f"add_{role}_token") in config or "tokenizer_class" in config}
    inherited = replace(definition.inherited, post_processor=None, config=config | flags)
    return replace(definition, add_bos=adds["bos"], add_eos=adds["eos"], inherited=inherited)
