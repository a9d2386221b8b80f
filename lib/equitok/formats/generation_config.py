"""Makes generation_config.json, which tells a model at which tokens to stop generating."""

from typing import Any

from equitok.formats.chat import ChatTemplate
from equitok.model.definition import Definition


def generation_config(definition: Definition) -> dict[str, Any]:
    """Returns the ids of BOS, of padding, and of the tokens to stop at. It is empty if there is no token to stop at."""
    ids = {role: definition.specials[token] for role, token in definition.roles.items()}
    end_of_turn = ChatTemplate(definition).end_of_turn if definition.chat_template else None
    stops = dict.fromkeys(filter(None, (definition.roles.get("eos"), end_of_turn)))
    if not stops:
        return {}
    config: dict[str, Any] = {f"{role}_token_id": ids[role] for role in ("bos", "pad") if role in ids}
    return config | {"eos_token_id": [definition.specials[token] for token in stops]}


def stop_ids(config: dict[str, Any]) -> list[int]:
    """Returns a config's `eos_token_id`, which may be one id, a list or missing, as a list."""
    stops = config.get("eos_token_id")
    return [stop for stop in (stops if isinstance(stops, list) else [stops]) if isinstance(stop, int)]
