"""Gives a model another tokenizer, and writes the result as a folder that transformers loads."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from math import gcd, prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from equitok.adapting import scoring
from equitok.adapting.checkpoint import INDEX, Checkpoint, Source, on_this_machine
from equitok.adapting.configs import Renumbering
from equitok.adapting.embeddings import Embeddings
from equitok.adapting.other_files import unchanged_files
from equitok.adapting.output import leftovers, writing_model
from equitok.adapting.rows import adapted_rows
from equitok.adapting.tokenizer import fitted
from equitok.adapting.tokens import TokenMap
from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.formats import read_definition
from equitok.formats.companions import write_renumbered
from equitok.formats.filenames import GENERATION_CONFIG, MODEL, MODEL_CONFIG
from equitok.formats.locating import locate
from equitok.formats.tokenizer_classes import MODULES
from equitok.model.definition import Definition
from equitok.runtime import Tokenizer
from equitok.storage.files import files_below
from equitok.storage.locations import Location, as_location
from equitok.storage.overlap import refuse_overlap

_LARGEST_MULTIPLE = 1 << 16


@dataclass(frozen=True)
class Adaptation:
    """What `adapt` did."""

    kept: int
    """Tokens whose rows were copied."""
    new: int
    """Tokens whose rows are only a starting point."""
    dropped: int
    """Tokens of the model that the new tokenizer lacks."""
    rows: int
    """The new `vocab_size`: kept and new tokens, and any padding."""
    bits_per_byte: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For each language in `check`, the figure before adapting and after it."""


def adapt(
    model: str | os.PathLike[str],
    tokenizer: str | os.PathLike[str] | Tokenizer,
    out: str | os.PathLike[str],
    *,
    pad_to_multiple: int | None = None,
    check: Mapping[str, str | os.PathLike[str]] | None = None,
) -> Adaptation:
    """Writes `model` with `tokenizer` in place of its own, and returns how many tokens were kept, added and dropped.

    `model` is a folder, a URI or a hub name, with safetensors weights. `tokenizer` is a `Tokenizer` or anything that
    `Tokenizer.load` takes. `out` is a path or URI that is missing or empty. The embedding matrices are padded to
    `pad_to_multiple` rows, and by default as the model's were. `check` gives a text for each language, on which the
    model is scored before and after. Only that needs torch.

    A token that the model had keeps its rows bit for bit. A new one starts from its pieces in the old tokenizer, so the
    model needs training before it uses new tokens well. Raises EquitokError, with nothing written, for a model or
    tokenizer that cannot be adapted.

    >>> equitok.extend("openai-community/gpt2", {"am": "am.txt"}, 8000, out="run")
    >>> equitok.adapt("openai-community/gpt2", "run", "gpt2-am")
    Adaptation(kept=50257, new=8000, dropped=0, rows=58257, bits_per_byte={})
    """
    if pad_to_multiple is not None and not 1 <= pad_to_multiple <= _LARGEST_MULTIPLE:
        raise EquitokError(f"--pad-to-multiple takes 1 to {_LARGEST_MULTIPLE:,}, not {pad_to_multiple}.")
    if check:
        scoring.require_torch("--check")
    target = as_location(out)
    leftovers(target)  # refuses a folder that is in use before any work is done
    new = tokenizer.definition if isinstance(tokenizer, Tokenizer) else read_definition(tokenizer)
    _check_kind(new, "The new tokenizer")
    source = Source.find(model)
    tokenizer_file = None if isinstance(tokenizer, Tokenizer) else locate(tokenizer)
    refuse_overlap(target, [source.folder, tokenizer_file, *(check or {}).values()])
    texts = _read_texts(check or {})
    old = _own_tokenizer(source)
    checkpoint = source.checkpoint()
    if check:
        scoring.check_scorable(checkpoint.config)
    embeddings, new = Embeddings.of(checkpoint), fitted(old, new, checkpoint.config)
    size = len(new.vocabulary.tokens)
    rows = _rows(len(old.vocabulary.tokens), embeddings.rows, size, pad_to_multiple)
    tokens = TokenMap.between(old, new, embeddings.rows, rows)

    renumbering = Renumbering(old, new, embeddings.rows, tokens)
    config = renumbering.config(checkpoint.config)
    files = _model_files(checkpoint, embeddings, renumbering, _tokenizer_files(old, new, source.folder, tokenizer_file))
    before = _scores(checkpoint.folder, checkpoint.config, texts)
    with writing_model(target, files, _dump(config), sum(tensor.size for tensor in checkpoint.tensors)):
        after = _scores(target, config, texts)  # the folder is unfinished, so a run that is killed here can be repeated
    kept, dropped = sum(index < size for index in tokens.kept), len(tokens.old_ids - set(tokens.kept.values()))
    return Adaptation(kept, size - kept, dropped, rows, {lang: (before[lang], after[lang]) for lang in texts})


def _read_texts(paths: Mapping[str, str | os.PathLike[str]]) -> dict[str, list[str]]:
    if not paths:
        return {}
    from equitok.evaluation import Text  # slow to load

    return {lang: list(Text.read(path, lang=lang).lines) for lang, path in paths.items()}


def _scores(folder: Location, config: dict[str, Any], texts: Mapping[str, list[str]]) -> dict[str, float]:
    """Scores the model that the folder's files make with this config.json, which the folder need not hold yet."""
    if not texts:
        return {}
    with on_this_machine(folder) as path, TemporaryDirectory(prefix="equitok-") as scratch:
        Path(scratch, MODEL_CONFIG).write_bytes(_dump(config))
        for file in path.absolute().iterdir():
            if file.name != MODEL_CONFIG:
                Path(scratch, file.name).symlink_to(file)
        return scoring.score_folder(Path(scratch), texts)


def _dump(document: dict[str, Any]) -> bytes:
    return json.dumps(document, indent=2).encode() + b"\n"


def _own_tokenizer(source: Source) -> Definition:
    try:
        definition = read_definition(source.folder)
    except FileNotFoundError:
        raise EquitokError(
            f"{source.hub_name or source.folder} holds no tokenizer. Equitok needs the model's own, to know what its "
            "rows mean: save it there with save_pretrained."
        ) from None
    _check_kind(definition, "The model's tokenizer")
    return definition


def _check_kind(definition: Definition, subject: str) -> None:
    if definition.matching == "other":
        raise EquitokError(
            f"{subject} is of a kind that only the tokenizers package runs, such as WordPiece, so Equitok cannot tell "
            "which text its tokens stand for. It adapts models with BPE and Unigram tokenizers."
        )


def _rows(old_size: int, old_rows: int, size: int, multiple: int | None) -> int:
    """Returns the new number of rows. By default, a padded matrix keeps its size if the new tokens fit in it.

    If they do not, it is padded to the same power of two as before, up to 128.
    """
    if multiple is None and old_size <= size <= old_rows:
        return old_rows
    multiple = multiple or (gcd(old_rows, 128) if old_rows > old_size else 1)
    return size + -size % multiple


def _model_files(
    model: Checkpoint, embeddings: Embeddings, renumbering: Renumbering, tokenizer: dict[str, bytes]
) -> dict[str, Iterable[bytes]]:
    """Returns the blocks of each file of the adapted model, except for config.json. They are made as they are read."""
    tokens = renumbering.tokens
    documents = {
        INDEX: _index(model, embeddings, tokens.rows),
        GENERATION_CONFIG: renumbering.generation_config(model.generation_config),
    }
    weights = {shard.file.name: shard for shard in model.shards}
    copied, outdated = unchanged_files(model.folder, embeddings.rows, {*weights, *documents, MODEL_CONFIG})
    replacements = {name: partial(adapted_rows, tokens, role) for name, role in embeddings.roles.items()}
    files: dict[str, Iterable[bytes]] = {name: _blocks(model.folder / name) for name in copied}
    files |= {name: [content] for name, content in tokenizer.items()}
    files |= {name: shard.rewritten(tokens.rows, replacements) for name, shard in weights.items()}
    files |= {name: [_dump(each)] for name, each in documents.items() if each is not None}
    if outdated:
        names = dict.fromkeys(name.partition("/")[0] for name in outdated)
        log.info("Left out, since they belong to the old vocabulary: %s.", ", ".join(names))
    return files


def _index(model: Checkpoint, embeddings: Embeddings, rows: int) -> dict[str, Any] | None:
    """Returns the index of a model in several files, with its totals corrected."""
    if model.index is None:
        return None
    changed, added = [tensor for tensor in model.tensors if tensor.name in embeddings.roles], rows - embeddings.rows
    metadata = dict(model.index.get("metadata") or {})
    metadata["total_size"] = sum(tensor.size for tensor in model.tensors)
    metadata["total_size"] += sum(tensor.size // embeddings.rows * added for tensor in changed)
    if "total_parameters" in metadata:
        metadata["total_parameters"] += sum(prod(tensor.shape) // embeddings.rows * added for tensor in changed)
    return model.index | {"metadata": metadata}


def _tokenizer_files(old: Definition, new: Definition, model: Location, source: Path | None) -> dict[str, bytes]:
    """Returns the new tokenizer's files, in the forms that the model had. It was read from the file `source`."""
    skipped = [MODEL_CONFIG, GENERATION_CONFIG]
    if new.inherited.sentencepiece is None and (new.scheme, new.matching) != (old.scheme, old.matching):
        skipped.append(MODEL)  # SentencePiece would not give this tokenizer's ids
    code = {file.name: file.read_bytes() for file in source.parent.glob("tokenization_*.py")} if source else {}
    with TemporaryDirectory(prefix="equitok-") as scratch:
        write_renumbered(new, Path(scratch), locate(model))
        files = {name: Path(scratch, name).read_bytes() for name in files_below(Path(scratch)) if name not in skipped}
    return files | {name: content for name, content in code.items() if name not in MODULES.values()}


def _blocks(file: Location) -> Iterator[bytes]:
    with file.open("rb") as source:
        yield from iter(partial(source.read, 1 << 23), b"")
