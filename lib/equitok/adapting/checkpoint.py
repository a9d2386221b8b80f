"""A model as transformers saves it, in a folder, at a URI or on the Hugging Face hub."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from equitok.adapting.other_files import HIDDEN, OTHER_WEIGHTS, TRAINING_STATE, matches
from equitok.adapting.safetensors import Shard, Tensor
from equitok.core.errors import EquitokError, MissingFileError
from equitok.formats.filenames import GENERATION_CONFIG, MODEL_CONFIG
from equitok.formats.locating import hub_name
from equitok.storage.files import sizes_below
from equitok.storage.hub import download
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import Location, as_location

WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"

_SMALL_FILES = ("*.json", "*.txt", "*.model", "*.jinja", "*.py", "tokenizer*")


@dataclass(frozen=True)
class Checkpoint:
    """The configuration files and the headers of the weights. `index` is None if the weights are one file."""

    folder: Location
    config: dict[str, Any]
    generation_config: dict[str, Any] | None
    index: dict[str, Any] | None
    shards: tuple[Shard, ...]

    @classmethod
    def open(cls, folder: Location) -> Checkpoint:
        """Raises EquitokError if the folder holds no model in safetensors files, or a damaged one."""
        if not (folder / MODEL_CONFIG).exists():
            advice = "Merge the adapter into its base first" if (folder / "adapter_config.json").exists() else None
            raise MissingFileError(f"{folder} holds no {MODEL_CONFIG}. {advice or 'Name the folder of a model'}.")
        config, generation = read_object(folder / MODEL_CONFIG), folder / GENERATION_CONFIG
        index, names = _weight_files(folder)
        if missing := [name for name in names if not (folder / name).exists()]:
            raise MissingFileError(
                f"{folder / INDEX} names {missing[0]}, which is missing. Download it again."
                if index
                else f"{folder} holds no {WEIGHTS}. If its weights are in another format, load the model with "
                "transformers and call save_pretrained, which writes safetensors."
            )
        shards = tuple(Shard.open(folder / name) for name in names)
        return cls(folder, config, read_object(generation) if generation.exists() else None, index, shards)

    @property
    def tensors(self) -> list[Tensor]:
        return [tensor for shard in self.shards for tensor in shard.tensors]


def _weight_files(folder: Location) -> tuple[dict[str, Any] | None, list[str]]:
    if (folder / WEIGHTS).exists() or not (folder / INDEX).exists():  # the order in which transformers looks
        return None, [WEIGHTS]
    index = read_object(folder / INDEX)
    files = index.get("weight_map")
    names = list(files.values()) if isinstance(files, dict) else []
    if not names or not all(isinstance(name, str) and re.fullmatch(r"[^/\\]+\.safetensors", name) for name in names):
        raise EquitokError(f"The weight_map of {folder / INDEX} should name safetensors files in the same folder.")
    return index, sorted(set(names))


@dataclass(frozen=True)
class Source:
    """A model's folder. For a hub model it holds only the small files until `checkpoint` is called."""

    folder: Location
    hub_name: str | None = None

    @classmethod
    def find(cls, model: str | os.PathLike[str]) -> Source:
        """Takes a folder, a URI or a hub name. Raises MissingFileError if there is no such model."""
        location = as_location(model)
        if location.is_dir():
            return cls(location)
        if location.exists():
            raise EquitokError(f"{location} is a file. Name the model's folder, which holds {MODEL_CONFIG}.")
        if name := hub_name(model):
            return cls(download(name, _SMALL_FILES, ["*/*"], kind="model"), name)
        raise MissingFileError(f"There is no model at {location}. Give a folder, or a hub name as owner/model.")

    def checkpoint(self) -> Checkpoint:
        """Opens the model. A hub model's other files are downloaded first, but not its weights in other formats."""
        if self.hub_name and (self.folder / MODEL_CONFIG).exists():
            download(self.hub_name, ["*"], [*OTHER_WEIGHTS, *TRAINING_STATE, *HIDDEN], kind="model")
            return Checkpoint.open(download(self.hub_name, _weight_files(self.folder)[1], [], kind="model"))
        return Checkpoint.open(self.folder)


@contextmanager
def on_this_machine(folder: Location) -> Iterator[Path]:
    """Gives a model's folder as a path, for programs that cannot read a URI. A copy is removed when the block ends."""
    if isinstance(folder, Path):
        yield folder
        return
    with TemporaryDirectory(prefix="equitok-") as scratch:
        copy = Path(scratch, folder.name or "model")
        for name in sizes_below(folder):
            if not matches(name, [*TRAINING_STATE, *HIDDEN]):
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).download(copy / name)
        yield copy
