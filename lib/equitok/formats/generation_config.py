"""Makes generation_config.json, which tells a model at which tokens to stop generating."""

from typing import Any

from equitok.formats.chat import ChatTemplate
from equitok.model.definition import Definition


def end_of_turn(definition: Definition) -> str | None:
    """Returns the special token that the chat template puts after an answer, or None if there is none."""
    return ChatTemplate(definition).end_of_turn if definition.chat_template else None


def generation_config(definition: Definition) -> dict[str, Any]:
    """Returns the ids of BOS, of padding, and of the tokens to stop at. It is empty if there is no token to stop at."""
    ids = {role: definition.specials[token] for role, token in definition.roles.items()}
    stops = dict.fromkeys(filter(None, (definition.roles.get("eos"), end_of_turn(definition))))
    if not stops:
        return {}
    config: dict[str, Any] = {f"{role}_token_id": ids[role] for role in ("bos", "pad") if role in ids}
    return config | {"eos_token_id": [definition.specials[token] for token in stops]}
