"""Runs the stages that are not finished, then publishes their files together."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, filterfalse
from pathlib import Path
from threading import Event
from typing import Any

from equitok.backend.dataset import Backend, Dataset
from equitok.core.errors import MissingFileError
from equitok.core.memory import release_unused
from equitok.core.progress import log
from equitok.core.version import __version__
from equitok.pipeline import tables
from equitok.pipeline.manifest import manifest
from equitok.pipeline.passes import run_pass
from equitok.pipeline.stage import Context, HeadStart, Stage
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
from equitok.pipeline.tables import DRAFT, SCRATCH, may_be_freed
from equitok.reading import Source
from equitok.settings import Settings
from equitok.storage.copies import local_copy, local_tokenizer
from equitok.storage.files import files_below, sizes_below, write_file
from equitok.storage.folder import MANIFEST, Folder, emptied, is_inside, read_manifest
from equitok.storage.jsonfile import write_json
from equitok.storage.layout import DELTA_TABLES, STAGING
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
    """Runs the stages of one command, in order.

    Each stage has a key: a hash of the settings that it depends on and of the keys of the stages that it reads. A stage
    whose key is on record is finished, so a change redoes just the stages downstream of it. Stages write into a draft
    of the run, which nobody else reads until it is published.
    """

    def __init__(self, folder: Folder, backend: Backend, settings: Settings, sources: Sequence[Source]) -> None:
        self._folder, self._backend, self._settings, self._sources = folder, backend, settings, sources
        self._draft = folder.root / DRAFT
        self._records: dict[str, dict[str, Any]] = folder.state.setdefault("stages", {})
        # Results that were made before their stage's turn. They are not saved, so a resumed run makes them again.
        self._collected: dict[str, Sequence[Dataset]] = {}
        self._head_starts: dict[HeadStart[Any], Any] = {}

    def run(self, inputs: list[Any], until: str | None = None) -> dict[str, Any]:
        """Runs up to and including `until`, and returns the manifest. `inputs` are the sources' fingerprints."""
        names = list(STAGES)[: list(STAGES).index(until) + 1 if until else None]
        stages = [STAGES[name] for name in names if STAGES[name].wanted(self._settings)]
        keys = self._keys(stages, inputs)
        for name in set(names).difference(keys):
            self._forget(name)
            self._drop_tables(STAGES[name].tables)
        pending = self._pending(stages, keys)
        self._keep_earlier_tokenizer()
        try:
            for position, stage in enumerate(stages):
                if stage in pending:
                    later = pending[pending.index(stage) + 1 :]
                    self._run_stage(stage, keys[stage.name], stages[:position], later)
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

    def _keep_earlier_tokenizer(self) -> None:
        """Copies aside a tokenizer that another release trained, since the same command may now give other ids."""
        stored, target = read_manifest(self._folder.root), self._folder.target
        if "assemble" in stored.get("stages", ()) and (version := stored["versions"]["equitok"]) != __version__:
            copy = target / f"tokenizer-{re.sub(r'[^0-9A-Za-z.]', '_', str(version))}"
            for name in sizes_below(target / "tokenizer").keys() - sizes_below(copy).keys():
                write_file(copy / name, (target / "tokenizer" / name).read_bytes())
            log.warning("Equitok %s trained this run, so ids may change. Its tokenizer stays in %s.", version, copy)

    def _pending(self, stages: Sequence[Stage], keys: dict[str, str]) -> list[Stage]:
        """Returns the stages to run: the unfinished ones, and those before them whose output `clean` has deleted."""
        unfinished = [stage for stage in stages if not self._is_finished(stage.name, keys[stage.name])]
        needed = stages[: stages.index(unfinished[-1]) + 1] if unfinished else []
        return [stage for stage in needed if stage in unfinished or self._was_cleaned(stage.name)]

    def _is_finished(self, name: str, key: str) -> bool:
        record = self._records.get(name)
        return bool(record and record["key"] == key and self._has_files(filterfalse(may_be_freed, record["files"])))

    def _was_cleaned(self, name: str) -> bool:
        record = self._records[name]
        return not (self._has_files(record["files"]) and all(map(self._backend.exists, record["tables"])))

    def _has_files(self, names: Iterable[str]) -> bool:
        return all((self._draft / name).exists() for name in names)

    def _drop_tables(self, names: Iterable[str]) -> None:
        for name in filter(self._backend.exists, names):
            tables.drop(self._folder, name)

    def _forget(self, name: str) -> None:
        """Deletes a stage's record, and then its files in the draft."""
        record = self._records.pop(name, None)
        if record is not None:
            self._folder.save_state()
            for file in filter(is_inside, record["files"]):
                (self._draft / file).unlink(missing_ok=True)

    def _run_stage(self, stage: Stage, key: str, earlier: Sequence[Stage], later: Sequence[Stage]) -> None:
        """Runs one stage and records it. `later` are the stages that this command will run after it."""
        log.info("%s: started", stage.name)
        started = time.monotonic()
        self._forget(stage.name)
        if self._backend.publishes_tables:
            self._folder.claim(f"{DELTA_TABLES}/{table}" for table in stage.tables)
        out, scratch = emptied(self._folder.root / STAGING), self._folder.root / SCRATCH / key
        if not scratch.exists():  # any other scratch folder has checkpoints that can no longer be used
            emptied(scratch.parent)
            scratch.mkdir()
        self._backend.stage = stage.name
        facts = {each.name: self._records[each.name]["facts"] for each in earlier}
        context = Context(self._settings, self._sources, self._backend, facts, self._draft, out, scratch)
        head_starts = {each: self._head_starts.pop(each) for each in stage.head_starts if each in self._head_starts}
        with self._running_head_starts(stage, context, later):
            found = stage.run(replace(context, collected=self._scan(stage, context, later), head_starts=head_starts))
        self._drop_tables(stage.unused_tables(context))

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

    def _scan(self, stage: Stage, context: Context, later: Sequence[Stage]) -> Sequence[Dataset]:
        """Returns the results of the stage's collectors. Its pass also serves the `later` stages that scan its text."""
        if stage.name not in self._collected and stage.scan and (own := stage.scan.collectors(context)):
            text, asked = stage.scan.text(self._settings), {stage.name: own}
            for other in later:
                if other.scan and other.scan.text(self._settings) is text:
                    asked[other.name] = other.scan.collectors(context)
            results = iter(run_pass(text(context), list(chain.from_iterable(asked.values()))))
            self._collected |= {name: [next(results) for _ in collectors] for name, collectors in asked.items()}
        return self._collected.pop(stage.name, ())

    @contextmanager
    def _running_head_starts(self, stage: Stage, context: Context, later: Sequence[Stage]) -> Iterator[None]:
        """Runs the head starts that `later` stages have beside this one in threads, and waits for them at the end."""
        wanted = [each for other in later for each in other.head_starts if each.beside == stage.name]
        stop = Event()
        with ThreadPoolExecutor() as pool:
            futures = {each: pool.submit(each.work, context, stop) for each in wanted}
            try:
                yield
                self._head_starts |= {each: future.result() for each, future in futures.items()}
            finally:
                stop.set()

    def _publish(self, names: list[str], inputs: list[Any], *, complete: bool) -> dict[str, Any]:
        """Copies the files of the stages `names` from the draft into the run, and returns the manifest.

        If the run is `complete`, the files of earlier commands that it no longer makes are deleted.
        """
        records = [self._records[name] for name in names]
        files = [file for record in records for file in record["files"] if not file.startswith(_UNPUBLISHED)]
        files = [file for file in files if is_inside(file) and (self._draft / file).exists()]
        owned = self._folder.state["owned"]
        table_folders = [name for name in owned if name.startswith(f"{DELTA_TABLES}/")]
        retired = set(owned).difference(table_folders) if complete else set()
        listed = sorted({*files, *owned} - {MANIFEST} - retired.difference(files))
        facts = {name: self._records[name]["facts"] for name in names}
        content = manifest(self._settings, self._backend.name, inputs, facts, listed)
        write_json(self._draft / MANIFEST, content)
        self._folder.publish(self._draft, [*files, MANIFEST], retire=retired)
        return content
