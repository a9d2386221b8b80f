"""The manual of settings, read from the groups' own docstrings. As a script, it prints docs/settings.md."""

import ast
import inspect
import json
import typing
from itertools import pairwise

from equitok.settings.group import Group
from equitok.settings.model import Settings
from equitok.settings.needs import NEEDS

_COMMON = (
    *("vocab_size", "dev", "test", "share", "read_limit", "text_field"),
    *("special_tokens", "required_tokens", "digits", "normalizer", "compare_sizes", "runtimes"),
)

_INTRODUCTION = """# Settings

Give a setting as `--set KEY=VALUE`, in a [recipe file](recipes.md), or as a keyword of `equitok.train`:

```sh
equitok train --lang ar=ar.txt --set vocab_size=32000 --set digits=right3 --out run
equitok settings balanced    # every setting, with its value in that recipe
```

Most runs need only the first table. A default holds where the recipe sets no value.

A setting is applied or refused. If you give one whose needs are not met, the command stops before it reads any text.
That holds at its default too, unless the default asks for nothing, as `none`, `0`, `off` and `auto` do.
If your flags leave one of the recipe's settings with nothing to do, it goes back to its default."""


def groups() -> dict[str, dict[str, str]]:
    """Returns what each setting means, by its group's title. The settings that most runs need come first."""
    found: dict[str, dict[str, str]] = {}
    for group in reversed(Settings.__mro__[1:]):
        if issubclass(group, Group) and group is not Group:
            body = typing.cast(ast.ClassDef, ast.parse(inspect.getsource(group)).body[0]).body
            found[group.__name__.removesuffix("Settings")] = {
                ast.unparse(field.target): _describe(ast.unparse(field.target), ast.literal_eval(text.value))
                for field, text in pairwise(body)
                if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
            }
    common = {name: meanings.pop(name) for name in _COMMON for meanings in found.values() if name in meanings}
    return {"The ones that most runs need": common} | {title: rest for title, rest in found.items() if rest}


def _describe(name: str, docstring: str) -> str:
    annotation = Settings.model_fields[name].annotation
    kinds = [
        kind for kind in (annotation, *typing.get_args(annotation)[1:]) if typing.get_origin(kind) is typing.Literal
    ]
    choices = ", ".join(f"`{choice}`" for kind in kinds for choice in typing.get_args(kind))
    return " ".join(docstring.split()) + f" One of {choices}." * bool(choices)


def needs_of(name: str) -> str:
    """Returns all that a setting needs in order to act, or an empty string."""
    return "; ".join(need.text for need in NEEDS if name in need.names)


def show(value: object) -> str:
    """Returns a setting's value as the manual writes it."""
    return "none" if value is None else json.dumps(value, ensure_ascii=False)


def markdown() -> str:
    """Returns the page docs/settings.md."""
    defaults = Settings.model_validate({}).model_dump(mode="json")
    lines = [_INTRODUCTION]
    for title, meanings in groups().items():
        lines += ["", f"## {title}", "", "| Setting | Default | Meaning | Needs |", "|---|---|---|---|"]
        for name, meaning in meanings.items():
            cells = f"`{name}`", f"`{show(defaults[name])}`", meaning.replace("|", r"\|"), needs_of(name)
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, "", "This page is the output of `python -m equitok.settings.reference`."])


if __name__ == "__main__":
    print(markdown())
