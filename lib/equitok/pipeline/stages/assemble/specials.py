"""Gives a learned tokenizer what the settings add to it: special, added and reserved tokens, roles and a template."""

from dataclasses import replace

from equitok.core.errors import EquitokError
from equitok.model.definition import Definition
from equitok.model.resizing import with_reserved
from equitok.pipeline.stages.assemble.bos_eos import with_bos_and_eos
from equitok.settings import Settings


def finished(learned: Definition, settings: Settings) -> Definition:
    """Returns the tokenizer as it is written. Whatever a base has keeps its id, unless the settings say otherwise.

    Raises EquitokError for a token that cannot be special or added, or a role that names no special token.
    """
    definition = learned.with_specials(settings.special_tokens)
    if settings.specials_first:
        first = len(learned.vocabulary.tokens)
        vocabulary = definition.vocabulary.select([*definition.specials.values(), *range(first)])
        specials = {token: index - first for token, index in definition.specials.items()}
        definition = replace(definition, vocabulary=vocabulary, specials=specials)
    definition = _with_added(definition, settings.added_tokens)
    definition = with_reserved(definition, settings.reserved, settings.pad_to_multiple)
    for role, token in settings.roles.items():
        if token not in definition.specials:
            raise EquitokError(f"roles.{role} is {token!r}, which is no special token. Add it to special_tokens.")
    definition = replace(
        definition,
        roles=learned.roles | dict(settings.roles.items()),
        chat_template=settings.chat_template or learned.chat_template,
    )
    definition = with_bos_and_eos(definition, learned, settings)
    definition.check()
    return definition


def _with_added(definition: Definition, tokens: tuple[str, ...]) -> Definition:
    if not tokens:
        return definition
    vocabulary, added = definition.vocabulary.copy(), dict(definition.inherited.added)
    for token in tokens:
        if token in definition.specials:
            raise EquitokError(f"{token!r} is a special token of the base, so it cannot be in added_tokens.")
        if token not in added:
            # tokenizer.json has one id for each spelling, so a token that is there already keeps its own.
            known = vocabulary.ids.get(token.encode()) if token.isascii() and token.isprintable() else None
            added[token] = vocabulary.reserve() if known is None or " " in token else known
    return replace(definition, vocabulary=vocabulary, inherited=replace(definition.inherited, added=added))
