"""Runs the stages that are not finished, then publishes their files together."""

from __future__ import annotations

import hashlib
import json
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from equitok.backend.dataset import Backend
from equitok.core.errors import MissingFileError
from equitok.core.memory import release_unused
from equitok.core.progress import log
from equitok.core.version import __version__
from equitok.pipeline.manifest import manifest
from equitok.pipeline.stage import Context, Counted, Stage
from equitok.pipeline.stages import (
    assemble,
    count,
    evaluate,
    lexicon,
    merge,
    morphology,
    phrases,
    read,
    rewrite,
    sample,
)
from equitok.pipeline.stages import map as morpheme_map
from equitok.pipeline.tables import DELTA_TABLES
from equitok.reading import Source
from equitok.settings import Settings
from equitok.storage.copies import local_copy, local_tokenizer
from equitok.storage.files import files_below
from equitok.storage.folder import MANIFEST, Folder, emptied, is_inside
from equitok.storage.jsonfile import write_json
from equitok.storage.locations import Uri

_MODULES = (read, sample, lexicon, morphology, morpheme_map, rewrite, count, phrases, merge, assemble, evaluate)
STAGES: dict[str, Stage] = {module.STAGE.name: module.STAGE for module in _MODULES}

_UNPUBLISHED = "work/"
_TOKENIZER_SUFFIXES = (".json", ".model", ".jinja", ".tiktoken")


def _content(value: object) -> object:
    """Returns the hash that stands for a file, or the hashes that stand for a tokenizer's folder, in a stage's key."""
    if isinstance(value, Uri):
        value = local_tokenizer(value) if value.is_dir() else local_copy(value)
    if not isinstance(value, Path):
        raise TypeError(f"{value!r} cannot be part of a stage's key")
    if value.is_dir():
        folder = value / "tokenizer" if (value / "tokenizer").is_dir() else value
        return {path.name: _content(path) for path in folder.iterdir() if path.suffix in _TOKENIZER_SUFFIXES}
    if not value.exists():
        raise MissingFileError(f"No such file: {value}. Check the path.")
    with value.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Runner:
    """A stage is finished if its key is on record and its files and tables are there.

    The key is a hash of the settings that the stage depends on and of the keys of the stages that it reads, so a change
    reaches just the stages downstream of it. Stages write into a draft of the run, which nobody else reads.
    """

    def __init__(self, folder: Folder, backend: Backend, settings: Settings, sources: Sequence[Source]) -> None:
        self._folder, self._backend, self._settings, self._sources = folder, backend, settings, sources
        self._draft = folder.private / "draft"
        self._records: dict[str, dict[str, Any]] = folder.state.setdefault("stages", {})
        self._counted: dict[str, Counted] = {}
        self._ahead: dict[str, Any] = {}

    def run(self, inputs: list[Any], until: str | None = None) -> dict[str, Any]:
        """Runs up to and including `until`, and returns the manifest. `inputs` are the sources' fingerprints."""
        names = list(STAGES)[: list(STAGES).index(until) + 1 if until else None]
        stages = [STAGES[name] for name in names if STAGES[name].wanted(self._settings)]
        keys = self._keys(stages, inputs)
        for name in set(names).difference(keys):
            self._forget(name)
        stale = [stage for stage in stages if not self._is_finished(stage.name, keys[stage.name])]
        # A table that was freed matters only if there is work after it.
        last_stale = stages.index(stale[-1]) if stale else 0
        upcoming = {stage.name for stage in stale}
        upcoming |= {name for name in list(keys)[:last_stale] if name not in upcoming and not self._has_tables(name)}
        try:
            for position, stage in enumerate(stages):
                if stage.name in upcoming:
                    upcoming.remove(stage.name)
                    self._run_stage(stage, keys[stage.name], list(keys)[:position], upcoming)
                else:
                    log.info("%s: already done", stage.name)
        finally:
            self._backend.discard_forks()
        return self._publish(list(keys), inputs, complete=names == list(STAGES))

    def _keys(self, stages: Sequence[Stage], inputs: list[Any]) -> dict[str, str]:
        keys: dict[str, str] = {}
        origin: list[Any] = [inputs, self._backend.name, __version__]
        for stage in stages:
            earlier = [keys.get(name) for name in stage.after] or origin
            parts = json.dumps(
                [stage.name, earlier, stage.depends_on(self._settings)], sort_keys=True, default=_content
            )
            keys[stage.name] = hashlib.sha256(parts.encode()).hexdigest()
        return keys

    def _is_finished(self, name: str, key: str) -> bool:
        record = self._records.get(name)
        return bool(record and record["key"] == key and all((self._draft / file).exists() for file in record["files"]))

    def _has_tables(self, name: str) -> bool:
        return all(map(self._backend.exists, self._records[name]["tables"]))

    def _forget(self, name: str) -> None:
        record = self._records.pop(name, None)
        if record is not None:
            self._folder.save_state()
            for file in filter(is_inside, record["files"]):
                (self._draft / file).unlink(missing_ok=True)

    def _run_stage(self, stage: Stage, key: str, earlier: list[str], upcoming: set[str]) -> None:
        log.info("%s: started", stage.name)
        started = time.monotonic()
        self._forget(stage.name)
        if self._backend.publishes_tables:
            self._folder.claim(f"{DELTA_TABLES}/{table}" for table in stage.tables)
        out, scratch = emptied(self._folder.private / "out"), self._folder.private / "scratch" / key
        if not scratch.exists():
            emptied(scratch.parent)
            scratch.mkdir()
        self._backend.stage = stage.name
        facts = {name: self._records[name]["facts"] for name in earlier}
        folders = self._draft, out, scratch
        found = stage.run(
            Context(self._settings, self._sources, self._backend, facts, *folders, upcoming, self._counted, self._ahead)
        )

        files = files_below(out)
        for file in files:
            (self._draft / file).parent.mkdir(parents=True, exist_ok=True)
            (out / file).replace(self._draft / file)
        seconds = round(time.monotonic() - started, 3)
        self._records[stage.name] = {
            "key": key,
            "files": files,
            "tables": list(filter(self._backend.exists, stage.tables)),
            "facts": json.loads(json.dumps(found | {"seconds": seconds})),
        }
        self._folder.save_state()
        shutil.rmtree(scratch)
        release_unused()
        log.info("%s: done in %.1f s", stage.name, seconds)

    def _publish(self, names: list[str], inputs: list[Any], *, complete: bool) -> dict[str, Any]:
        records = [self._records[name] for name in names]
        files = [file for record in records for file in record["files"] if not file.startswith(_UNPUBLISHED)]
        files = list(filter(is_inside, files))
        owned = self._folder.state["owned"]
        tables = [name for name in owned if name.startswith(f"{DELTA_TABLES}/")]
        retired = set(owned).difference(tables) if complete else set()
        listed = sorted({*files, *owned} - {MANIFEST} - retired.difference(files))
        facts = {name: self._records[name]["facts"] for name in names}
        content = manifest(self._settings, self._backend.name, inputs, facts, listed)
        write_json(self._draft / MANIFEST, content)
        self._folder.publish(self._draft, [*files, MANIFEST], retire=retired)
        return content
