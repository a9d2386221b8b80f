"""Reading the JSON files of a tokenizer, with errors that name the file."""

import json
from pathlib import Path
from typing import Any

from equitok.errors import EquitokError, MissingFileError


def read_object(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise MissingFileError(f"There is no file {path}.") from None
    except OSError as error:
        raise EquitokError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise EquitokError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(document, dict):
        raise EquitokError(f"{path} should hold a JSON object, not a {type(document).__name__}.")
    return document
