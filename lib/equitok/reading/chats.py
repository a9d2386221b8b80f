"""Chat records: a list of messages, with the tools that the assistant may call, in the form of the OpenAI API."""

import json
from collections.abc import Iterator
from typing import Any

from equitok.reading.records import Origin, Request

MESSAGES, TOOLS = "messages", "tools"
_NOT_MESSAGES = "the chat is not a list of messages that each have a 'role' and a 'content'"


def read_chat(messages: Any, tools: Any, row: int, origin: Origin, request: Request) -> bytes | None:
    """Returns the plain text of a chat's messages, or rejects the row and returns None.

    `messages` and `tools` are lists, or strings that hold lists as JSON. For tokenizing, the whole chat is also
    stored in `origin.chats`.
    """
    try:
        messages, tools = (
            json.loads(value) if value and isinstance(value, str) else value for value in (messages, tools)
        )
        if not (isinstance(messages, list) and all(map(_is_message, messages)) and isinstance(tools or [], list)):
            raise ValueError
        if messages and not request.training:
            origin.chats[row] = _encoded(_json({MESSAGES: messages} | ({TOOLS: tools} if tools else {})))
        return _encoded("\n".join(text for message in messages for text in _texts(message) if text))
    except (ValueError, TypeError, RecursionError):
        origin.reasons.setdefault(row, _NOT_MESSAGES)
        return None


def without_nulls(value: Any) -> Any:
    """Drops null fields at any depth, except `content`. A struct column fills in each field that a row lacks."""
    if isinstance(value, dict):
        return {key: without_nulls(inner) for key, inner in value.items() if inner is not None or key == "content"}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


def _is_message(message: Any) -> bool:
    return (
        isinstance(message, dict)
        and isinstance(message.get("role"), str)
        and isinstance(message.get("content"), str | list | None)
        and bool(message.keys() & {"content", "tool_calls"})
    )


def _texts(message: dict[str, Any]) -> Iterator[str | None]:
    content = message.get("content")
    for part in content if isinstance(content, list) else [content]:
        yield part.get("text") if isinstance(part, dict) else part
    for call in message.get("tool_calls") or ():
        yield _json(call.get("function", call) if isinstance(call, dict) else call)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
