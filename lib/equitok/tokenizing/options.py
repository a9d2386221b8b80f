"""What the user chooses for token shards, checked against the tokenizer."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from equitok.core.errors import EquitokError
from equitok.formats import filenames
from equitok.formats.roles import guess_roles
from equitok.model.definition import Definition
from equitok.runtime import Tokenizer
from equitok.tokenizing.documents import Ends
from equitok.tokenizing.encoding import Job
from equitok.tokenizing.shards import WRITERS, ShardFormat
from equitok.tokenizing.units import key_of

_NEIGHBOURS = (filenames.CONFIG, filenames.SPECIALS, filenames.ADDED_TOKENS, filenames.MERGES, filenames.MORF_MAP)
_LEAST_TEMPERATURE = 0.1
"""Far below this, a small language's weight rounds to 0, which Megatron refuses."""


@dataclass(frozen=True)
class Options:
    """The arguments of the same names in `equitok.tokenize`. Raises EquitokError for one that cannot be applied."""

    form: str = "delta"
    eos: str | bool = True
    bos: bool | None = None
    allow_special: bool = False
    validation: float | None = None
    temperature: float | None = None

    def __post_init__(self) -> None:
        if self.form not in WRITERS:
            raise EquitokError(f"There is no format {self.form!r}. Use {' or '.join(WRITERS)}.")
        if not isinstance(self.eos, str | bool):
            raise EquitokError(f"eos is a special token's text, True or False, not {self.eos!r}.")
        if not isinstance(self.bos, bool | None):
            raise EquitokError(f"bos is True, False or None, not {self.bos!r}.")
        if not isinstance(self.allow_special, bool):
            raise EquitokError(f"allow_special is True or False, not {self.allow_special!r}.")
        if self.validation is not None and not _is_between(self.validation, 0, 1):
            raise EquitokError(f"--validation is a part from 0 to below 1, such as 0.001, not {self.validation!r}.")
        if self.temperature is not None:
            if not _is_between(self.temperature, _LEAST_TEMPERATURE, math.inf):
                raise EquitokError(f"--temperature is a number from {_LEAST_TEMPERATURE} up, not {self.temperature!r}.")
            if self.form != "megatron":
                raise EquitokError(
                    "--temperature weighs Megatron's blend files. Add --format megatron, or leave it out."
                )


def _is_between(value: object, least: float, limit: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and least <= value < limit


def load_job(file: Path, options: Options) -> tuple[Job, dict[str, Any]]:
    """Loads the tokenizer in `file`. Returns the job, and JSON that says how to read its ids and changes when they do.

    Raises EquitokError if the tokenizer lacks a token that the documents need.
    """
    tokenizer = Tokenizer.load(file)
    definition = tokenizer.definition
    ends = Ends(_prefix(definition, options.bos), _eos_id(definition, options.eos))
    chat_ends = Ends(ends.prefix if options.bos else (), ends.eos if isinstance(options.eos, str) else None)
    shard_format = ShardFormat.of(options.form, tokenizer.vocab_size, has_validation=bool(options.validation))
    job = Job(tokenizer, shard_format, ends, chat_ends, options.allow_special, options.validation)

    description: dict[str, Any] = {"tokenizer_sha256": _sha256(file), "vocab_size": tokenizer.vocab_size}
    if rewriter := definition.scheme.rewrite:
        description["rewriter_sha256"] = key_of(sorted(rewriter.rules.items()))
    description |= {"format": options.form, "id_type": shard_format.id_type, "eos_id": ends.eos}
    # The rest appear only where they apply, as in the keys of the units that format version 1 stored.
    if ends.bos is not None:
        description["bos_id"] = ends.bos
    if ends.prefix[1:]:
        description["prefix_ids"] = list(ends.prefix)
    if options.allow_special:
        description["allow_special"] = True
    # Beside tokenizer.json, a model's config.json changes no id.
    names: tuple[str, ...] = (
        _NEIGHBOURS if file.name == filenames.TOKENIZER else (*_NEIGHBOURS, filenames.MODEL_CONFIG, f"{file.name}.json")
    )
    names += (filenames.MODEL,) * (file.name in filenames.CONFIGS)
    if neighbours := [path for name in names if (path := file.with_name(name)).is_file()]:
        description["neighbours_sha256"] = key_of([_sha256(path) for path in neighbours])
    if template := definition.chat_template:
        description["chat_sha256"] = key_of([template, definition.roles, chat_ends.bos, chat_ends.eos])
    if options.validation:
        description["validation"] = options.validation
    return job, description


def _sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _prefix(definition: Definition, bos: bool | None) -> tuple[int, ...]:
    """Returns what transformers puts before a text, whatever its role. If that is nothing, `bos` asks for BOS."""
    tokens = [] if bos is False else definition.framing[0] or definition.with_role("bos") * bool(bos)
    if bos and not tokens:
        raise EquitokError("The tokenizer has no BOS token. Leave out --bos.")
    return tuple(index for _, index in tokens)


def _eos_id(definition: Definition, eos: str | bool) -> int | None:
    if eos is False:
        return None
    specials = definition.specials
    token = eos if isinstance(eos, str) else (guess_roles(specials) | dict(definition.roles)).get("eos")
    listed = ", ".join(list(specials)[:10]) or "it has none"
    if token is None:
        raise EquitokError(
            "The tokenizer has no EOS token, so a model could not see where a document ends. "
            f"Name one of its special tokens ({listed}) with --eos TOKEN, or give --no-eos."
        )
    if token not in specials:
        raise EquitokError(f"--eos {token} is none of the tokenizer's special tokens ({listed}).")
    return specials[token]
