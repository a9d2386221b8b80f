"""Finds a tokenizer that is given as a path, or by its name on the Hugging Face hub."""

import os
import re
from contextlib import suppress
from pathlib import Path

from equitok.errors import EquitokError, MissingFileError


def is_hub_name(name: str) -> bool:
    """`gpt2` and `owner/model` are, unless they name something here, or a file in a folder that is here."""
    path = Path(name)
    if os.path.lexists(path) or path.suffix.lower() in (".json", ".model"):
        return False
    if len(path.parts) == 2 and path.parent.is_dir():
        return False
    return bool(re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name, re.ASCII))


def locate(name: str | os.PathLike[str]) -> Path:
    """The path itself, or the hub's tokenizer.json in the local cache. A `Path` is never a hub name."""
    if not (isinstance(name, str) and is_hub_name(name)):
        path = Path(name).expanduser()
        if not path.exists():
            raise MissingFileError(f"No tokenizer at {path}. Check the path.")
        return path

    from huggingface_hub import hf_hub_download

    try:
        path = Path(hf_hub_download(name, "tokenizer.json"))
    except Exception as error:  # its failures share no base class: HTTP, cache and name errors
        cause = type(error).__name__
        raise EquitokError(
            f"{name} is no path here, and the hub gave no tokenizer.json for it ({cause}). "
            "Check the name, or download the file and give its path."
        ) from error
    for neighbour in ("tokenizer_config.json", "special_tokens_map.json"):
        with suppress(Exception):  # they name the special tokens' roles, and many models lack them
            hf_hub_download(name, neighbour)
    return path
