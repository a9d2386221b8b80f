"""What the user named as input, checked before any work starts."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

from equitok.core.errors import EquitokError
from equitok.reading import delta, tables
from equitok.reading.fields import find_fields
from equitok.reading.files import may_split, probe, unit_count
from equitok.reading.listing import File, list_files
from equitok.reading.read_limit import apply_limit
from equitok.reading.records import Request, tell
from equitok.reading.source_code import may_be_source_code
from equitok.reading.unused import refuse_unused
from equitok.settings import Settings
from equitok.storage.files import naming_path
from equitok.storage.locations import Location, as_location
from equitok.storage.overlap import real_name
from equitok.storage.streams import naming_failures, open_binary

_WHOLLY_HASHED_BYTES = 1 << 20
_HASHED_END_BYTES = 1 << 14
_HUB_REVISION = r"hf:/+datasets/[^/]+/[^/]+@[^@]+"
"""Here `@v1` is a tag of the repository, and not the version of a Delta table."""


@dataclass(eq=False)
class Source:
    """One input: files, a Delta table or a DataFrame. It is listed once, so that every pass reads the same rows."""

    request: Request
    path: str
    version: int | None = None
    """The version of a Delta table that PATH@vN asked for."""
    frame: Any = None
    spooled: bool = False
    """Whether its one file is a copy, on the driver, of an iterable or a pipe."""
    quiet: bool = False
    """Whether to keep `notes` out of the log."""
    shared: Location | None = None
    """A folder through which the driver can pass records to executors. Whoever sets this removes the folder."""
    is_open: bool = False
    """Whether `open` has filled in the fields below."""
    listed: tuple[File, ...] = ()
    files: tuple[File, ...] = ()
    """What is read: all listed files, or the files and parts of files that `read_limit` chose."""
    skipped: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """The notes on how its largest file is read."""
    table: dict[str, Any] = field(default_factory=dict)
    """For a Delta table, its id and the version that is read."""
    _unit_counts: dict[str, int] = field(default_factory=dict)

    @property
    def lang(self) -> str | None:
        """None for a table with a language column."""
        return self.request.lang

    @property
    def size(self) -> int:
        """The stored bytes that are read. A DataFrame has none."""
        return sum(file.size_read for file in self.files)

    @property
    def shows_all(self) -> bool:
        """False where only a Spark Connect server reaches the files, so that this process cannot look into them."""
        location = as_location(self.path)
        return isinstance(location, Path) or location.driver().shows_all

    def open(self) -> None:
        """Lists the files, and reads the start of the largest. Raises EquitokError if that shows a mistake."""
        if self.is_open or self.frame is not None:
            return
        table = delta.find_table(self.path)
        if table or self.version is not None or self.request.settings.format == "delta":
            with naming_failures(self.path):
                files, self.table = (table or delta.Table(self.path)).list_files(self.version, self.request)
        else:
            files, skipped = list_files(self.path, partial(may_be_source_code, request=self.request))
            self.skipped, largest = tuple(skipped), max(files, key=lambda file: file.size)
            if self.shows_all:
                with open_binary(largest.path, largest.size) as stream:
                    self.notes, has_counts = probe(stream, largest.path, self.request)
                self.request = replace(self.request, beside_documents=not has_counts)
            elif self.request.settings.is_code(self.lang):
                raise EquitokError(
                    f"Only Spark can list {self.path}, and it hides source files such as __init__.py. "
                    "Give this machine access of its own, or use spark-submit."
                )
        self.listed = self.files = tuple(files)
        self.is_open = True
        tell(() if self.quiet else self.notes)

    def _may_divide(self, file: File) -> bool:
        return bool(file.rows or may_split(file.path, self.request)) and self.shows_all

    def unit_count(self, file: File) -> int:
        """Returns what `files.unit_count` does. A file is opened once, if its name leaves a doubt."""
        if file.path not in self._unit_counts and self._may_divide(file):
            with open_binary(file.path, file.size) as stream:
                self._unit_counts[file.path] = unit_count(stream, file.path, self.request)
        return self._unit_counts.get(file.path, 1)

    @cached_property
    def _least_splits(self) -> dict[str, int]:
        """For the largest file's extension, the smallest piece that it divides into: 0 for lines, or a row group."""
        largest = max(self.listed, key=lambda file: file.size)
        units = self.unit_count(largest)
        return {Path(largest.name).suffix: units and largest.size // units}

    def divide(self, file: File, target: int) -> list[File]:
        """Cuts what is read of a file into equal ranges of at most `target` bytes, where its format allows.

        The file is not opened. If it turns out that it cannot be divided, the range that starts at 0 reads all of it.
        """
        whole = range(file.size) if file.part is None else file.part
        if len(whole) <= target or not self._may_divide(file):
            return [file]
        least = self._least_splits.get(Path(file.name).suffix, 0)
        # Row groups are compressed, so they hold more text than lines of the same size.
        count = min(-(-len(whole) // target) * (2 if least else 1), len(whole) // max(1, least))
        parts = [whole[len(whole) * number // count : len(whole) * (number + 1) // count] for number in range(count)]
        return [replace(file, part=part) for part in parts] if count > 1 else [file]

    def fingerprint(self) -> dict[str, Any]:
        """Returns JSON that changes when the content of the files or of the table does."""
        self.open()
        is_whole = self.files == self.listed
        if self.table and is_whole:
            return {"path": self.path, **self.table}
        digest = hashlib.sha256(b"" if is_whole else repr([self.table, *(file.part for file in self.files)]).encode())
        for file in self.files:
            digest.update(self._identity(file))
        return {
            "path": "(given by the caller)" if self.spooled else self.path.encode(errors="replace").decode(),
            "files": len({file.path for file in self.files}),
            "bytes": self.size,
            "sha256": digest.hexdigest(),
        }

    def _identity(self, file: File) -> bytes:
        """A remote file is known by its size and time. A local one is also known by its content, or its two ends."""
        if not file.path.startswith("/"):
            return repr(file).encode()
        with open_binary(file.path) as stream:
            name = b"" if self.spooled else os.fsencode(file.path)
            if self.spooled or file.size <= _WHOLLY_HASHED_BYTES:
                return name + hashlib.file_digest(cast(Any, stream), "sha256").digest()
            head = stream.read(_HASHED_END_BYTES)
            stream.seek(-_HASHED_END_BYTES, os.SEEK_END)
            return b"%s %d %d %s%s" % (name, file.size, file.modified, head, stream.read())


def resolve(
    inputs: Mapping[str | None, Sequence[Any]],
    settings: Settings,
    spool: Path,
    *,
    training: bool = True,
    counts: bool = False,
) -> list[Source]:
    """Returns an open source for each input: a path, URI, iterable of documents, mapping of word counts or DataFrame.

    What can be read only once is copied into the folder `spool`. `training` and `counts` are those of `Request`. If
    only Spark's Hadoop reaches an input, the session must be running. Raises EquitokError for a bad input.
    """
    pairs = [(Request(settings, lang, training, counts), item) for lang, items in inputs.items() for item in items]
    sources = [as_source(item, request, spool / f"input-{number}") for number, (request, item) in enumerate(pairs)]
    for source in sources:
        source.open()
    refuse_unused(sources, settings, side_sources([*settings.dev.items(), *settings.test.items()], settings))
    if not settings.deduplicate:
        _refuse_shared_files(sources)
    if settings.read_limit:
        apply_limit(sources, int(settings.read_limit), settings.seed)
    return sources


def side_sources(texts: Iterable[tuple[str, str | os.PathLike[str]]], settings: Settings) -> Iterator[Source]:
    """Returns a quiet source for each language's dev or test text. The paths must not be pipes."""
    own = Settings.model_validate({"text_field": settings.text_field})
    return (replace(as_source(path, Request(own, lang), Path()), quiet=True) for lang, path in texts)


def _refuse_shared_files(sources: Sequence[Source]) -> None:
    """Raises EquitokError if two inputs of one language overlap. To name one input twice is to ask for it twice."""
    inputs = Counter(source.lang for source in sources)
    owners: dict[tuple[str | None, str], Source] = {}
    for source in (source for source in sources if inputs[source.lang] > 1):
        for file in source.listed:
            first = owners.setdefault((source.lang, real_name(file.path)), source)
            if (first.path, first.version) != (source.path, source.version):
                raise EquitokError(
                    f"{first.path} and {source.path} both take in {file.path}, whose text would be doubled. "
                    "Give each file once."
                )


def as_source(item: Any, request: Request, copy: Path) -> Source:
    """Returns one input as a source that is not open yet. An iterable or a pipe is written to `copy`."""
    if hasattr(type(item), "mapInArrow"):
        find_fields(delta.field_names(item.schema.jsonValue()["fields"]), request, "The DataFrame")
        return Source(request, "DataFrame", frame=item)
    if not isinstance(item, str | os.PathLike):
        if not isinstance(item, Iterable) or isinstance(item, bytes) or hasattr(item, "column_names"):
            raise EquitokError(f"A {type(item).__name__} is not an input. Pass a path or an iterable of str.")
        if hasattr(item, "columns"):
            raise EquitokError(f"A {type(item).__name__} is not an input. Pass its text column.")
        tables.spool(item, copy, request.settings.text_field)
        files = tuple(list_files(copy.absolute())[0])
        return Source(request, str(copy.absolute()), spooled=True, is_open=True, listed=files, files=files)
    if not (name := os.fspath(item)):
        raise EquitokError(f"The path for {request.lang or 'the table'} is empty. Give a file, a folder or a glob.")
    version = None
    may_be_version = not re.fullmatch(_HUB_REVISION, name) and not os.path.lexists(as_location(name))
    if may_be_version and (found := re.fullmatch(r"(.+)@v(\d{1,18})(/.*=.*)?", name)):
        name, version = found[1] + (found[3] or ""), int(found[2])
    if not isinstance(path := as_location(name), Path):
        return Source(request, name if "://" in name else str(path), version=version)
    with naming_failures(name):
        is_pipe = path.is_fifo()
    if is_pipe:
        copy.parent.mkdir(parents=True, exist_ok=True)
        with naming_path(copy), path.open("rb") as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
    absolute = os.path.abspath(copy if is_pipe else path)  # noqa: PTH100 (it follows no links)
    return Source(request, absolute, version=version, spooled=is_pipe)
