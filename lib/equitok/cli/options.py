"""Options that several commands share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])
Pairs = Iterable[tuple[str, str]]


def _pairs(_: click.Context, option: click.Parameter, values: Sequence[str]) -> tuple[tuple[str, str], ...]:
    pairs = tuple(value.partition("=")[::2] for value in values)
    for value, pair in zip(values, pairs, strict=True):
        if not all(pair):
            raise click.BadParameter(f"{value!r} is not {option.metavar}.")
    return pairs


def per_language(*names: str, metavar: str = "LANG=PATH", **attributes: Any) -> Callable[[F], F]:
    """An option that is given once per language, and arrives as (language, value) pairs."""
    return click.option(*names, callback=_pairs, multiple=True, metavar=metavar, **attributes)


def one_each(option: str, pairs: Pairs) -> dict[str, str]:
    """Returns the pairs by language. Raises a usage error for a language with two values."""
    values: dict[str, str] = {}
    for lang, value in pairs:
        if values.setdefault(lang, value) != value:
            raise click.UsageError(f"{option} is given twice for {lang}.")
    return values


def inputs(langs: Pairs, tables: Iterable[str]) -> dict[str | None, list[str]]:
    """The values of `corpus_options`, as `equitok.reading.resolve` takes them."""
    paths: dict[str | None, list[str]] = {}
    for lang, path in [*langs, *((None, table) for table in tables)]:
        paths.setdefault(lang, []).append(path)
    return paths


def _together(function: F, *options: Callable[[F], F]) -> F:
    for option in reversed(options):
        function = option(function)
    return function


def corpus_options(function: F) -> F:
    """Adds `langs` and `tables`."""
    return _together(
        function,
        per_language("--lang", "langs", help="A language's text: a file, folder, glob or table. May be repeated."),
        click.option("--table", "tables", multiple=True, metavar="PATH", help="Text with a language column."),
    )


def backend_options(function: F) -> F:
    """Adds `master` and `in_process`."""
    return _together(
        function,
        click.option("--master", metavar="URL", help="A Spark master, or sc://HOST for Spark Connect. Default: local."),
        click.option("--in-process", is_flag=True, help="Run in this process, with no JVM."),
    )


def baseline_option(function: F) -> F:
    """Adds `baselines`."""
    text = "A tokenizer to compare with in the report: a path, a hub name, or `plain`. May be repeated."
    return click.option("--baseline", "baselines", multiple=True, metavar="[NAME=]PATH", help=text)(function)


def set_option(function: F) -> F:
    """Adds `assignments`, for `equitok.settings.recipes.parse_assignments`."""
    text = "Any setting; `equitok settings` lists them."
    return click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help=text)(function)
