"""From a request to a finished run: opens its folder and its backend, and starts the runner."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from equitok import formats, reading
from equitok.dataset import Backend
from equitok.errors import EquitokError
from equitok.local import LocalBackend
from equitok.pipeline import preflight
from equitok.pipeline.folder import MANIFEST, Folder, open_folder
from equitok.pipeline.runner import Runner
from equitok.pipeline.tables import ARROW_TABLES
from equitok.runtime import Tokenizer
from equitok.settings import Settings, recipes

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Inputs = Mapping[str | None, Sequence[Any]]
"""Per language, its paths, iterables of documents and DataFrames. Under None, tables with a language column."""

OpenSession = Callable[[], AbstractContextManager["SparkSession"]]

_ALWAYS_WRITTEN = (MANIFEST, "tokenizer/tokenizer.json", "tokenizer/tokenizer_config.json", "report/report.json")


def train(
    corpora: Mapping[str, str | os.PathLike[str] | Iterable[str] | Iterable[os.PathLike[str]]],
    recipe: str | os.PathLike[str] = "balanced",
    out: str | os.PathLike[str] | None = None,
    *,
    master: str | None = None,
    in_process: bool | None = None,
    **settings: Any,
) -> Tokenizer:
    """Trains a tokenizer, in this process unless `master` names a Spark master or `in_process` is False.

    Each language is a path, a list of `Path`s, an iterable of documents, or a string of text with a line break in it.
    `settings` override the recipe. Without `out`, the run is not kept.
    """
    return train_with(corpora, recipe, out, settings, choose_session(master, in_process=in_process))


def choose_session(master: str | None, *, in_process: bool | None) -> OpenSession | None:
    """How to get a Spark session, or None to run in process."""
    if in_process and master:
        raise EquitokError("Give --master or --in-process, not both.")
    if in_process or (in_process is None and master is None):
        return None

    def open_session() -> AbstractContextManager[SparkSession]:
        from equitok.spark import session

        return session.open_session(master)

    return open_session


def train_with(
    corpora: Mapping[Any, Any],
    recipe: str | os.PathLike[str],
    out: str | os.PathLike[str] | None,
    overrides: Mapping[str, Any],
    session: OpenSession | None,
) -> Tokenizer:
    settings = recipes.load(os.fspath(recipe), overrides)
    if not isinstance(corpora, Mapping):
        raise EquitokError('Give the text by language, as in {"en": "corpus.txt"}.')
    inputs = {lang: _as_inputs(corpus) for lang, corpus in corpora.items()}
    until = None if out else "assemble"  # nobody could read the report
    with ExitStack() as stack:
        place = out or stack.enter_context(TemporaryDirectory(prefix="equitok-"))
        root, _ = stack.enter_context(opened_run(inputs, settings, place, session, until))
        if out and local_path(out) is not None:
            return Tokenizer.load(root)
        return Tokenizer.from_definition(formats.read_definition(root))


def _as_inputs(corpus: object) -> list[Any]:
    if isinstance(corpus, str) and _is_text(corpus):
        return [re.split(r"\r\n|\r|\n", corpus.removesuffix("\n"))]
    if isinstance(corpus, list | tuple) and corpus and all(isinstance(item, os.PathLike) for item in corpus):
        return list(corpus)
    return [corpus]


def _is_text(string: str) -> bool:
    """Several lines are text. So are several words that look nothing like a path and name no file."""
    if "\n" in string:
        return True
    return " " in string and not re.search(r"[/\\*]|\.\w{1,8}$", string) and not os.path.lexists(string)


def local_path(location: str | os.PathLike[str]) -> Path | None:
    """The path of a location on this machine, or None for a URI of another file system."""
    text = os.fspath(location)
    if text.startswith("file:"):
        return Path(unquote(urlsplit(text).path))
    return None if re.match(r"[a-zA-Z][\w+.-]+:/", text) else Path(text)


@contextmanager
def opened_run(
    inputs: Inputs,
    settings: Settings,
    out: str | os.PathLike[str],
    session: OpenSession | None,
    until: str | None = None,
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Runs the pipeline, then gives the run's files as a local folder, still locked, and its manifest."""
    preflight.check_request(list(inputs), settings)
    with ExitStack() as stack:
        spool = Path(stack.enter_context(TemporaryDirectory(prefix="equitok-")))
        sources = reading.resolve(inputs, settings, spool)
        preflight.check_sources(sources, settings)
        path = local_path(out)
        if session is None and (path is None or not all(source.is_local for source in sources)):
            raise EquitokError("Training in process reads and writes local files only. Leave out --in-process.")
        folder: Folder | None = None
        if path is not None:
            folder = stack.enter_context(open_folder(path))
            folder.check_free(_ALWAYS_WRITTEN)

        backend: Backend
        spark = None
        if session is None:
            assert folder is not None
            backend = LocalBackend(folder.root / ARROW_TABLES, settings)
        else:
            from equitok.spark.backend import SparkBackend
            from equitok.spark.failures import explained
            from equitok.spark.storage import open_remote_folder

            spark = stack.enter_context(session())
            stack.enter_context(explained())
            folder = folder or stack.enter_context(open_remote_folder(spark, os.fspath(out)))
            folder.check_free(_ALWAYS_WRITTEN)
            backend = SparkBackend(spark, folder, settings)

        fingerprints = [{"lang": source.lang, "fingerprint": source.fingerprint(spark)} for source in sources]
        yield folder.root, Runner(folder, backend, settings, sources).run(fingerprints, until)


def run(
    inputs: Inputs,
    settings: Settings,
    out: str | os.PathLike[str],
    session: OpenSession | None,
    until: str | None = None,
) -> dict[str, Any]:
    """Runs the pipeline, or its stages up to `until`, and returns the manifest."""
    with opened_run(inputs, settings, out, session, until) as (_, manifest):
        return manifest
