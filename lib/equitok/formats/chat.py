"""Renders a chat with a tokenizer's Jinja template, to the same text as transformers' `apply_chat_template`.

A special token that the template writes is a control token. One that is spelt inside a message is only text. To tell
them apart, and to find the assistant's turns, rendering puts marks into the text and then takes them out again. The
marks are lone surrogates, which valid text never holds.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, NoReturn

from equitok.core.errors import EquitokError
from equitok.model.definition import Definition

if TYPE_CHECKING:
    from jinja2 import Template

_LITERAL, _ANSWER_START, _ANSWER_END = "\ud800", "\ud801", "\ud802"
_MARKS = re.compile("[\ud800-\ud802]")
# transformers' own tag. It encloses the assistant's part, and prints nothing.
_GENERATION_TAG = re.compile(r"(\{%[-+]?\s*)(end)?generation(\s*[-+]?%\})")
_QUESTION, _ANSWER = {"role": "user", "content": "A question"}, {"role": "assistant", "content": "An answer"}

Messages = Sequence[Mapping[str, Any]]
Span = tuple[int, int]


class ChatError(EquitokError):
    """The template cannot render one particular chat."""


@dataclass(frozen=True)
class Rendered:
    """A chat as text. A span is the start and the end of some of its characters."""

    text: str
    controls: list[Span]
    """The special tokens that the template wrote."""
    answers: list[Span] | None
    """What the assistant says, with the token that ends each turn. None if the template does not show where that is."""

    def plain_parts(self) -> list[str]:
        """Returns the text before, between and after the control tokens."""
        edges = [0, *(edge for span in self.controls for edge in span), len(self.text)]
        return [self.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def named_templates(definition: Definition) -> dict[str, str]:
    """Returns the tokenizer's chat templates by name. A single one is named `default`."""
    template = definition.chat_template or []
    return {"default": template} if isinstance(template, str) else {each["name"]: each["template"] for each in template}


class ChatTemplate:
    """A tokenizer's chat template. Raises EquitokError if the tokenizer has none."""

    def __init__(self, definition: Definition) -> None:
        self._sources = named_templates(definition)
        if not self._sources:
            raise EquitokError(
                "The input has chats, and the tokenizer has no chat template. "
                "Train it with the default recipe, or with the setting chat_template."
            )
        self._variables = {f"{role}_token": token for role, token in definition.roles.items()}
        self._specials = tuple(sorted(filter(None, definition.specials), key=len, reverse=True))
        self._beginnings = {token[:length] for token in self._specials for length in range(1, len(token))}
        never = "(?!)"
        self._first_letter = re.compile("|".join({re.escape(token[0]) for token in self._specials}) or never)
        special = "|".join(map(re.escape, self._specials)) or never
        self._control_or_mark = re.compile(f"{_MARKS.pattern}|(?<!{_LITERAL})(?:{special})")

    def render(self, messages: Messages, tools: Sequence[Any] | None = None) -> Rendered:
        """Returns the chat's text and its spans. Raises ChatError if the template refuses the chat or would cut it."""
        source = self._source(tools)
        for key in ("tool_calls", "function_call"):  # the second is OpenAI's older form
            if key not in source and any(message.get(key) for message in messages):
                raise ChatError(f"the chat has tool calls as {key}, which the tokenizer's template would leave out")
        # transformers drops these keys too, since many templates would print the word None.
        messages = [{key: value for key, value in message.items() if value is not None} for message in messages]
        protected = self._protected([messages, tools])
        marked = self._fill(source, *protected)
        unprotected = marked if protected == [messages, tools] else self._fill(source, messages, tools)
        if marked is not unprotected and _MARKS.sub("", marked) != _MARKS.sub("", unprotected):
            raise ChatError("a message spells a special token, which the tokenizer's template does not keep as text")
        has_answers = _GENERATION_TAG.search(source) is not None
        if not has_answers and self._answer:
            marked, count = self._answer.subn(rf"\1{_ANSWER_START}\2{_ANSWER_END}", marked)
            has_answers = count == sum(message["role"] == "assistant" for message in messages)
        return self._unmarked(marked, has_answers)

    @cached_property
    def end_of_turn(self) -> str | None:
        """The special token that follows an answer, or None if the template puts none there."""
        after = self._example([_QUESTION, _ANSWER]).partition(_ANSWER["content"])[2].lstrip()
        return next(filter(after.startswith, self._specials), None)

    @cached_property
    def role_names(self) -> list[str]:
        """The words that the template writes for the roles, such as `model` for the assistant.

        Raises EquitokError if the template is not valid Jinja.
        """
        _compiled(source := self._source(None))
        names: list[str] = []
        rarer = [["user", "assistant", role] for role in ("tool", "developer", "ipython") if role in source]
        for roles in (["user", "assistant"], ["system", "user"], *rarer):
            text = self._example([{"role": role, "content": "\0"} for role in roles])
            # A role's name is the only word before its message.
            words = (re.findall(r"[^\W\d_]+", self._control_or_mark.sub(" ", part)) for part in text.split("\0")[:-1])
            names += (found[0] for found in words if len(found) == 1)
        return list(dict.fromkeys(names))

    @cached_property
    def _answer(self) -> re.Pattern[str] | None:
        """Finds the header and the text of an answer, for a template that has no generation tags."""
        asked, prompted = self._example([_QUESTION]), self._example([_QUESTION], prompt=True)
        header = prompted[len(asked) :] if prompted.startswith(asked) else ""
        header = header or prompted.partition(_QUESTION["content"])[2]
        if not header.strip() or not self.end_of_turn:
            return None
        start, end = (f"(?<!{_LITERAL}){re.escape(text)}" for text in (header, self.end_of_turn))
        return re.compile(f"({start})(.*?{end})", re.DOTALL)

    def _source(self, tools: Sequence[Any] | None) -> str:
        name = "tool_use" if tools is not None and "tool_use" in self._sources else "default"
        if name not in self._sources:
            raise EquitokError(f"None of the tokenizer's chat templates ({', '.join(self._sources)}) is the default.")
        return self._sources[name]

    def _example(self, messages: Messages, *, prompt: bool = False) -> str:
        try:
            return _MARKS.sub("", self._fill(self._source(None), messages, None, prompt=prompt))
        except EquitokError:
            return ""

    def _fill(self, source: str, messages: Messages, tools: Sequence[Any] | None, *, prompt: bool = False) -> str:
        from jinja2 import TemplateError

        template = _compiled(source)
        try:
            return template.render(
                self._variables, messages=messages, tools=tools, documents=None, add_generation_prompt=prompt
            )
        except (TemplateError, TypeError, ValueError, LookupError) as error:
            raise ChatError(f"the chat template refuses it: {error}") from None

    def _protected(self, value: Any) -> Any:
        """Returns JSON data with a mark before every special token in its strings.

        The first part of a special token at the end of a string is marked too, because the template may join that
        string to another one that has the rest.
        """
        if isinstance(value, Mapping):
            return {self._protected(key): self._protected(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._protected(item) for item in value]
        if not isinstance(value, str):
            return value
        try:
            value.encode()
        except UnicodeEncodeError:
            raise ChatError("a message holds a lone surrogate, which is not valid Unicode") from None
        end = len(value.rstrip())

        def protect(letter: re.Match[str]) -> str:
            start = letter.start()
            is_cut_short = end - start < len(self._specials[0]) and value[start:end] in self._beginnings
            return _LITERAL + letter[0] if is_cut_short or value.startswith(self._specials, start) else letter[0]

        return self._first_letter.sub(protect, value)

    def _unmarked(self, marked: str, has_answers: bool) -> Rendered:
        controls, edges, marks = [], [], 0
        for found in self._control_or_mark.finditer(marked):
            if found[0] in (_ANSWER_START, _ANSWER_END):
                edges.append(found.start() - marks)
            if _MARKS.match(found[0]):
                marks += 1
            else:
                controls.append((found.start() - marks, found.end() - marks))
        answers = list(zip(edges[::2], edges[1::2], strict=False)) if has_answers else None
        return Rendered(_MARKS.sub("", marked), controls, answers)


@lru_cache(maxsize=8)
def _compiled(source: str) -> Template:
    """Compiles a template in a sandbox, with the options and functions that transformers gives it."""
    from jinja2 import TemplateError  # slow to load
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    def raise_exception(message: str) -> NoReturn:
        raise TemplateError(message)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
    environment.filters["mark_answer"] = lambda text: _ANSWER_START + text + _ANSWER_END
    environment.globals["raise_exception"] = raise_exception
    environment.globals["strftime_now"] = lambda form: datetime.now().strftime(form)
    as_filter = _GENERATION_TAG.sub(
        lambda tag: tag[1] + ("endfilter" if tag[2] else "filter mark_answer") + tag[3], source
    )
    try:
        return environment.from_string(as_filter)
    except TemplateError as error:
        raise EquitokError(f"The tokenizer's chat template is not valid Jinja: {error}") from None
    except (RecursionError, SyntaxError):  # Jinja compiles to Python, which limits nesting
        raise EquitokError("The tokenizer's chat template is nested too deeply.") from None
