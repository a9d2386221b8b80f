"""generation_config.json: the tokens at which a model that uses the tokenizer should stop."""

import re
from typing import Any

from equitok.model.definition import Definition

FILE = "generation_config.json"

_ANSWER = "An answer"
_CHAT = ({"role": "user", "content": "A question"}, {"role": "assistant", "content": _ANSWER})
# transformers' own tag, which marks the assistant's part and prints nothing.
_GENERATION_TAG = re.compile(r"(\{%-?\s*)(end)?generation(\s*-?%\})")


def end_of_turn(definition: Definition) -> str | None:
    """Returns the special token that the chat template puts after an answer, or None if there is no telling."""
    if not isinstance(definition.chat_template, str):
        return None
    from jinja2 import TemplateError  # slow to load
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    source = _GENERATION_TAG.sub(r"\1\2with\3", definition.chat_template)
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    roles = {f"{role}_token": token for role, token in definition.roles.items()}
    try:
        after = environment.from_string(source).render(messages=_CHAT, **roles).partition(_ANSWER)[2].lstrip()
    except (TemplateError, TypeError):
        return None
    return max(filter(after.startswith, definition.specials), key=len, default=None)


def generation_config(definition: Definition) -> dict[str, Any]:
    """Returns the ids of BOS and padding, and of EOS and the end of a chat turn. It is empty with none of the last."""
    ids = {role: definition.specials[token] for role, token in definition.roles.items()}
    stops = dict.fromkeys(filter(None, (definition.roles.get("eos"), end_of_turn(definition))))
    if not stops:
        return {}
    config: dict[str, Any] = {f"{role}_token_id": ids[role] for role in ("bos", "pad") if role in ids}
    return config | {"eos_token_id": [definition.specials[token] for token in stops]}
