"""The files of a run's tokenizer folder that transformers reads and Equitok does not."""

import shutil
from pathlib import Path

from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.formats.filenames import MODEL, TOKENIZER
from equitok.formats.folder import write_folder
from equitok.formats.generation_config import FILE as GENERATION_CONFIG
from equitok.formats.generation_config import generation_config
from equitok.formats.sentencepiece import to_model
from equitok.model.definition import Definition
from equitok.model.spelling import spellings
from equitok.storage.jsonfile import read_object, write_json

_MODEL_CONFIG, _MERGES, _TEMPLATE = "config.json", "merges.txt", "chat_template.jinja"
_FOLDER_FILES = (TOKENIZER, MODEL, "spiece.model", "sentencepiece.bpe.model", "tekken.json", "vocab.json")
# These decide the class that AutoTokenizer takes, where tokenizer_config.json names none.
_CLASS_KEYS = ("model_type", "tokenizer_class")
_WITHOUT_IDS = (
    "*processor_config.json",
    "chat_template.json",
    "additional_chat_templates/*.jinja",
    "tokenization_*.py",
)


def write_new(definition: Definition, folder: Path) -> None:
    """Writes a tokenizer's folder, with a generation_config.json if it has a token to stop at."""
    write_folder(definition, folder)
    if config := generation_config(definition):
        write_json(folder / GENERATION_CONFIG, config)


def write_extended(definition: Definition, folder: Path, base: Definition, source: Path) -> None:
    """Writes the folder of a tokenizer that kept every id of `base`, with all that lay beside its file `source`."""
    beside = _neighbours(source)
    folder.mkdir(parents=True, exist_ok=True)
    if _MODEL_CONFIG in beside:
        shutil.copyfile(beside[_MODEL_CONFIG], folder / _MODEL_CONFIG)
    write_folder(definition, folder)
    _carry_over(definition, folder, beside)
    config = read_object(beside[GENERATION_CONFIG]) if GENERATION_CONFIG in beside else {}
    if (definition.roles, definition.chat_template) != (base.roles, base.chat_template):
        ours, stops = generation_config(definition), config.get("eos_token_id")
        stops = [*ours.get("eos_token_id", ()), *(stops if isinstance(stops, list) else [stops])]
        config |= ours | {"eos_token_id": [index for index in dict.fromkeys(stops) if index is not None] or None}
    if config:
        write_json(folder / GENERATION_CONFIG, config)


def write_renumbered(definition: Definition, folder: Path, source: Path) -> None:
    """Writes the folder of a tokenizer whose ids are not those of its base's file `source` any more."""
    beside = _neighbours(source)
    if _MODEL_CONFIG in beside:
        config = read_object(beside[_MODEL_CONFIG])
        write_json(folder / _MODEL_CONFIG, {key: config[key] for key in _CLASS_KEYS if key in config})
    write_new(definition, folder)
    _carry_over(definition, folder, beside)


def _neighbours(source: Path) -> dict[str, Path]:
    if source.name not in _FOLDER_FILES:  # a file on its own, which may lie among those of another tokenizer
        return {}
    patterns = (_MODEL_CONFIG, GENERATION_CONFIG, _MERGES, _TEMPLATE, MODEL, *_WITHOUT_IDS)
    return {path.relative_to(source.parent).as_posix(): path for each in patterns for path in source.parent.glob(each)}


def _carry_over(definition: Definition, folder: Path, beside: dict[str, Path]) -> None:
    for name, path in beside.items():
        if any(map(Path(name).match, _WITHOUT_IDS)):
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(path, folder / name)
    if _TEMPLATE in beside and isinstance(definition.chat_template, str):
        (folder / _TEMPLATE).write_bytes(definition.chat_template.encode())
    # Tokenizers without a Rust back end read these two.
    if _MERGES in beside and definition.matching == "merges":
        spelled = spellings(definition)
        lines = [f"{spelled[left]} {spelled[right]}\n" for left, right in definition.vocabulary.merges]
        (folder / _MERGES).write_bytes("".join(["#version: 0.2\n", *lines]).encode())
    if MODEL in beside and not (folder / MODEL).exists():
        try:
            (folder / MODEL).write_bytes(to_model(definition))
        except EquitokError as error:
            log.warning("The base's %s has no successor, so only tokenizer.json is there to load. %s", MODEL, error)
