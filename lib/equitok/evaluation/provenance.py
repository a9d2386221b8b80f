"""Which texts trained or steered a run, so that a measurement on one of them can say so."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any, Literal

from equitok.core.errors import EquitokError
from equitok.formats.locating import run_folder
from equitok.model.pruning import COMMON_WORDS
from equitok.reading import Source
from equitok.reading.listing import list_files
from equitok.storage.copies import original
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import Location
from equitok.storage.overlap import real_name
from equitok.storage.streams import open_binary
from equitok.text.unspaced import CLAUSE

Role = Literal["unseen", "steered", "trained", "unknown"]


def digest(lines: Iterable[str]) -> str:
    """Returns a hash that is the same for the same sentences, in any order and whatever file held them."""
    return hashlib.sha256("\n".join(sorted(set(filter(None, lines)))).encode()).hexdigest()


def _covered(location: str) -> set[str]:
    """Returns the files that a path, URI or glob names. If it cannot be listed, the result is its own name."""
    with suppress(EquitokError):
        return {real_name(file.path) for file in list_files(location)[0]}
    return {real_name(re.sub(r"@v\d+(?=/|$)", "", location))}


def _with_folders(names: set[str]) -> set[str]:
    return {name[: end.start()] for name in names for end in re.finditer("/|$", name)}


@dataclass(frozen=True)
class Provenance:
    """What a run learned from."""

    inputs: list[str]
    """The absolute paths, URIs and globs of the training text."""
    steering: list[str]
    """The digests of the texts on which parity was measured."""
    listed: list[str] | None = None
    """The files of `inputs`, if the caller has listed them already. They are not stored."""

    @classmethod
    def of(cls, sources: Iterable[Source], steering: Iterable[Iterable[str]]) -> Provenance:
        """Takes a run's sources, and the lines of each text on which it measured parity."""
        named = [source for source in sources if not source.spooled and source.frame is None]
        files = [file.path for source in named for file in source.listed]
        return cls([source.path for source in named], sorted(map(digest, steering)), files)

    @cached_property
    def _trained(self) -> tuple[set[str], set[str]]:
        """The training files, and those files with all the folders above them. They are listed only once."""
        files = set(map(real_name, self.listed)) if self.listed else set[str]().union(*map(_covered, self.inputs))
        return files, _with_folders(files)

    def role(self, path: str | os.PathLike[str], lines: Iterable[str]) -> Role:
        """Returns whether the text at `path`, whose documents are `lines`, trained the run, steered it or neither."""
        own, (files, folders) = _covered(os.fspath(path)), self._trained
        if own & folders or files & _with_folders(own):
            return "trained"
        return "steered" if digest(lines) in self.steering else "unseen"

    def to_json(self) -> dict[str, Any]:
        """Returns the form that a manifest holds."""
        return {"inputs": self.inputs, "steering": self.steering}

    @classmethod
    def of_run(cls, file: Path) -> Provenance | None:
        """Returns the provenance of the run that wrote a tokenizer's file, or None if the file is not in a run."""
        try:
            manifest = _manifest(file)
            return cls(**(manifest.get("provenance") or manifest["stages"]["evaluate"]["provenance"]))
        except (EquitokError, KeyError, TypeError):
            return None


def _manifest(file: Path) -> dict[str, Any]:
    """Returns the manifest of the run around a tokenizer's file, or {} if the file's folder is not named as a run's."""
    return read_object(run_folder(file) / "manifest.json") if file.absolute().parent.name == "tokenizer" else {}


def word_lists(file: Path) -> list[list[str]]:
    """Takes a tokenizer's file. Returns each language's commonest words, if its run kept them whole."""
    with suppress(EquitokError, OSError, KeyError, TypeError):
        manifest, run = _manifest(file), original(run_folder(file))
        if (manifest["settings"]["morphemes"], manifest["settings"]["algorithm"]) == ("guide", "bpe"):
            return [_first_words(run / name) for name in manifest["files"] if name.startswith("lexicons/")]
    return []


def _first_words(lexicon: Location) -> list[str]:
    """Clauses are passed over, so that the result is the same after `clean` has removed them."""
    import regex

    with open_binary(lexicon) as lines:
        words = (line.decode().partition(" ")[2].rstrip("\n") for line in lines)
        return list(islice(filterfalse(regex.compile(CLAUSE).search, words), COMMON_WORDS))
