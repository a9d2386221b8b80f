"""From a request to a finished run: checks the request, opens its folder and backend, and starts the runner."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from equitok import formats, reading
from equitok.backend.local import LocalBackend
from equitok.backend.workplace import Inputs, OpenCluster, fingerprints, named_uris, open_workplace, start_for
from equitok.core.errors import EquitokError
from equitok.pipeline import preflight
from equitok.pipeline.runner import Runner
from equitok.runtime import Tokenizer
from equitok.settings import Settings, recipes
from equitok.storage.copies import naming_originals
from equitok.storage.layout import ARROW_TABLES, MANIFEST
from equitok.storage.locations import local_path

_ALWAYS_WRITTEN = (MANIFEST, "tokenizer/tokenizer.json", "tokenizer/tokenizer_config.json", "report/report.json")


def train_with(
    corpora: Mapping[Any, Any],
    recipe: str | os.PathLike[str],
    out: str | os.PathLike[str] | None,
    overrides: Mapping[str, Any],
    open_cluster: OpenCluster | None,
) -> Tokenizer:
    """Trains and returns a tokenizer, for `equitok.train` and `equitok.spark.train`. Without `out` no run is kept."""
    settings = recipes.load(os.fspath(recipe), overrides)
    inputs = as_inputs(corpora)
    if not out:
        preflight.refuse_report_settings(settings)
    until = None if out else "assemble"
    with ExitStack() as stack:
        place = out or stack.enter_context(TemporaryDirectory(prefix="equitok-"))
        root, _ = stack.enter_context(opened_run(inputs, settings, place, open_cluster, until))
        if out and local_path(out) is not None:
            return Tokenizer.load(root)
        return Tokenizer.from_definition(formats.read_definition(root))


def as_inputs(corpora: Mapping[Any, Any]) -> Inputs:
    """Takes each language's text in any form that `equitok.train` does. Raises EquitokError if it is no mapping."""
    if not isinstance(corpora, Mapping):
        raise EquitokError('Give the text by language, as in {"en": "corpus.txt"}.')
    return {lang: _as_list(corpus) for lang, corpus in corpora.items()}


def _as_list(corpus: object) -> list[Any]:
    if isinstance(corpus, str) and _is_text(corpus):
        return [re.split(r"\r\n|\r|\n", corpus.removesuffix("\n"))]
    if isinstance(corpus, list | tuple) and corpus and all(isinstance(item, os.PathLike) for item in corpus):
        return list(corpus)
    return [corpus]


def _is_text(string: str) -> bool:
    """Whether a string is text and not a path: it has several lines, or several words that could name no file."""
    if "\n" in string:
        return True
    return " " in string and not re.search(r"[/\\*]|\.\w{1,8}$", string) and not os.path.lexists(string)


@contextmanager
def opened_run(
    inputs: Inputs,
    settings: Settings,
    out: str | os.PathLike[str],
    open_cluster: OpenCluster | None,
    until: str | None = None,
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Runs the pipeline, then gives the run's files as a local folder, still locked, and its manifest."""
    with ExitStack() as stack:
        stack.enter_context(naming_originals())
        stack.enter_context(reading.remembering_documents())
        open_cluster = stack.enter_context(
            start_for(named_uris(inputs, *preflight.named_files(settings)), open_cluster)
        )
        preflight.check_request(list(inputs), settings, out)
        spool = Path(stack.enter_context(TemporaryDirectory(prefix="equitok-")))
        sources = reading.resolve(inputs, settings, spool)
        preflight.check_sources(sources, settings)
        folder, cluster = stack.enter_context(open_workplace(out, "run", _ALWAYS_WRITTEN, sources, open_cluster))
        backend = cluster.backend(folder, settings) if cluster else LocalBackend(folder.root / ARROW_TABLES, settings)
        yield folder.root, Runner(folder, backend, settings, sources).run(fingerprints(sources, cluster), until)


def run(
    inputs: Inputs,
    settings: Settings,
    out: str | os.PathLike[str],
    open_cluster: OpenCluster | None,
    until: str | None = None,
) -> dict[str, Any]:
    """Runs the pipeline, or its stages up to `until`, and returns the manifest."""
    with opened_run(inputs, settings, out, open_cluster, until) as (_, manifest):
        return manifest
