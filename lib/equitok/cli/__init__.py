"""The `equitok` command. Each subcommand is a module here, imported only when it is called."""

import atexit
import errno
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import click

from equitok.core.errors import EquitokError
from equitok.core.version import __version__
from equitok.storage.copies import with_original_names

_COMMANDS = (
    *("train", "evaluate", "audit", "encode", "decode", "inspect"),
    *("extend", "resize", "adapt", "tokenize", "export", "clean", "settings", "doctor"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"equitok.cli.{cmd_name}").command if cmd_name in _COMMANDS else None


@click.group(cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="equitok", message="%(prog)s %(version)s")
@click.pass_context
def equitok(context: click.Context) -> None:
    """Train and use tokenizers that are fair to every language.

    Set EQUITOK_TRACEBACK=1 to see the trace behind an error.
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help(), err=True)
        context.exit(2)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()


def _describe(error: BaseException) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, EquitokError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Lower --set count_memory_mb, raise --set min_word_count, or use --engine sharded."
    if isinstance(error, OSError):
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = " Free some space and run the same command again." if full else ""
        return f"{f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.{advice}"
    first_line = str(error).strip().partition("\n")[0]
    return f"Unexpected {type(error).__name__}: {first_line}\nSet EQUITOK_TRACEBACK=1 to see where."


def main(arguments: Sequence[str] | None = None, command: click.Command = equitok) -> NoReturn:
    """Runs a command, and ends the process. A failure is a line or two on standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log = logging.getLogger("equitok")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    logging.getLogger().addHandler(logging.NullHandler())  # or Py4J logs a trace for every broken call
    # Vocabularies are many small objects and no cycles, which the collector would walk again and again.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads spin, and nothing here uses them
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = command.main(arguments, "equitok", standalone_mode=False)
    except (click.Abort, KeyboardInterrupt):
        click.echo("Interrupted. The same command goes on from the last finished stage.", err=True)
        status = 130
    except Exception as error:
        if os.environ.get("EQUITOK_TRACEBACK"):
            raise
        click.echo(f"error: {with_original_names(_describe(error))}", err=True)
        status = 2 if isinstance(error, click.UsageError) else 1
    sys.exit(status if isinstance(status, int) else 0)
