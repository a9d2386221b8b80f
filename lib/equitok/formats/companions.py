"""Writes a run's tokenizer folder together with the files that only transformers reads.

These are generation_config.json and, when the tokenizer comes from a base, the files that lay beside that base.
"""

import shutil
from pathlib import Path

from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.formats.filenames import GENERATION_CONFIG, MERGES, MODEL, MODEL_CONFIG, TEMPLATE, TEMPLATES
from equitok.formats.folder import optional_files, write_folder
from equitok.formats.generation_config import generation_config, stop_ids
from equitok.formats.locating import stands_for_folder
from equitok.formats.sentencepiece import to_model
from equitok.formats.tokenizer_classes import MODULES
from equitok.model.definition import Definition
from equitok.storage.files import write_files
from equitok.storage.jsonfile import read_object, write_json

_CLASS_KEYS = ("model_type", "tokenizer_class")
"""The keys of config.json that decide AutoTokenizer's class when tokenizer_config.json names none."""
_WITHOUT_IDS = (
    "*processor_config.json",
    "chat_template.json",
    f"{TEMPLATES}/*.jinja",
    "tokenization_*.py",
)
"""Files that hold no ids, and so can be copied as they are."""


def write_new(definition: Definition, folder: Path) -> None:
    """Writes a tokenizer's folder, with a generation_config.json if the tokenizer has a token to stop at."""
    write_folder(definition, folder)
    if config := generation_config(definition):
        write_json(folder / GENERATION_CONFIG, config)


def write_extended(definition: Definition, folder: Path, base: Definition, source: Path) -> None:
    """Writes the folder of a tokenizer that kept every id of `base`. `source` is the file that `base` was read from."""
    beside = _neighbours(source)
    folder.mkdir(parents=True, exist_ok=True)
    if MODEL_CONFIG in beside:
        shutil.copyfile(beside[MODEL_CONFIG], folder / MODEL_CONFIG)
    write_folder(definition, folder)
    _carry_over(definition, folder, beside)
    config = read_object(beside[GENERATION_CONFIG]) if GENERATION_CONFIG in beside else {}
    if (definition.roles, definition.chat_template) != (base.roles, base.chat_template):
        ours = generation_config(definition)
        config |= ours | {"eos_token_id": list(dict.fromkeys(stop_ids(ours) + stop_ids(config))) or None}
    if config:
        write_json(folder / GENERATION_CONFIG, config)


def write_renumbered(definition: Definition, folder: Path, source: Path) -> None:
    """Writes the folder of a tokenizer that was read from the file `source`, and whose ids have changed since."""
    beside = _neighbours(source)
    if MODEL_CONFIG in beside:
        config = read_object(beside[MODEL_CONFIG])
        write_json(folder / MODEL_CONFIG, {key: config[key] for key in _CLASS_KEYS if key in config})
    write_new(definition, folder)
    _carry_over(definition, folder, beside)


def _neighbours(source: Path) -> dict[str, Path]:
    if not stands_for_folder(source):
        return {}
    patterns = (MODEL_CONFIG, GENERATION_CONFIG, MERGES, TEMPLATE, MODEL, *_WITHOUT_IDS)
    return {path.relative_to(source.parent).as_posix(): path for each in patterns for path in source.parent.glob(each)}


def _carry_over(definition: Definition, folder: Path, beside: dict[str, Path]) -> None:
    copied = [name for name in beside if any(map(Path(name).match, _WITHOUT_IDS)) and name not in MODULES.values()]
    write_files(folder, {name: beside[name].read_bytes() for name in copied})
    write_files(folder, optional_files(definition, beside))
    if MODEL in beside and not (folder / MODEL).exists():
        try:
            (folder / MODEL).write_bytes(to_model(definition))
        except EquitokError as error:
            log.warning("The base has a %s, and the new folder has only tokenizer.json. %s", MODEL, error)
