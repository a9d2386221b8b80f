"""The whole tokenizer as one JSON file, which `Tokenizer.load` reads."""

from equitok.core.errors import EquitokError
from equitok.exports.obstacles import Obstacle
from equitok.exports.registry import ModelIds
from equitok.formats.folder import dump
from equitok.formats.json_files import MARK
from equitok.formats.writing import to_documents
from equitok.model.definition import Definition
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import Location

RUNTIME, ADVICE = "Equitok", ""


def obstacles(definition: Definition) -> list[Obstacle]:
    """Returns none, because the file can hold every tokenizer."""
    return []


def build(definition: Definition, model: ModelIds) -> dict[str, bytes]:
    """Returns the file."""
    return {"": dump(to_documents(definition).bundle())}


def is_export(file: Location, suffix: str) -> bool:
    """Returns whether the file holds a whole tokenizer that Equitok wrote."""
    return has_keys(file, MARK, "tokenizer")


def has_keys(file: Location, *keys: str) -> bool:
    """Returns whether the file is a JSON object with all these keys."""
    try:
        return read_object(file).keys() >= set(keys)
    except EquitokError:
        return False
