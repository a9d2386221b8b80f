"""`equitok.resize`: a smaller tokenizer from a larger one, with no training."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from equitok import formats, reading
from equitok.backend.local import LocalBackend
from equitok.backend.workplace import Inputs, OpenCluster, fingerprints, named_uris, open_workplace, start_for
from equitok.commands.placement import choose_cluster
from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.core.version import __version__
from equitok.evaluation.provenance import Provenance, word_lists
from equitok.evaluation.token_shares import token_shares
from equitok.formats import companions
from equitok.formats.locating import locate, stands_for_folder
from equitok.formats.writing import to_documents
from equitok.model.definition import Definition
from equitok.model.resizing import check_size, resized
from equitok.pipeline.training import as_inputs
from equitok.runtime import Tokenizer
from equitok.settings import Settings, recipes
from equitok.storage.copies import naming_originals
from equitok.storage.files import files_below
from equitok.storage.folder import FORMAT_VERSION, Folder, emptied
from equitok.storage.jsonfile import write_json
from equitok.storage.layout import MANIFEST
from equitok.storage.overlap import refuse_overlap


@dataclass(frozen=True)
class Request:
    """The arguments of `resize` that decide its result."""

    vocab_size: int | None
    reserved: int = 0
    pad_to_multiple: int = 1
    keep_for: Inputs = field(default_factory=dict)
    overrides: Mapping[str, Any] = field(default_factory=dict)


def resize(
    source: str | os.PathLike[str],
    vocab_size: int | None,
    out: str | os.PathLike[str],
    *,
    reserved: int = 0,
    pad_to_multiple: int = 1,
    keep_for: Mapping[str, Any] | None = None,
    master: str | None = None,
    in_process: bool | None = None,
    **settings: Any,
) -> Tokenizer:
    """Drops tokens from `source` until it has `vocab_size` ids, writes `out`/tokenizer, and returns it.

    `source` is anything that `Tokenizer.load` takes. The tokens that were learned last go first or, with `keep_for`,
    those that its languages use least. That text is given as to `equitok.train`, and so are `master`, `in_process`
    and the settings for reading it. The size includes `reserved` special ids; `pad_to_multiple` then reserves more.

    Raises EquitokError for a size that cannot be reached, or an `out` in which something would be lost.

        equitok.resize("FacebookAI/xlm-roberta-base", 32_000, "small", keep_for={"am": "am.txt", "en": "en.txt"})
    """
    request = Request(vocab_size, reserved, pad_to_multiple, as_inputs(keep_for or {}), settings)
    return write_resized(
        source, request, out, choose_cluster(master, in_process=in_process, locations=named_uris(request.keep_for))
    )


def write_resized(
    source: str | os.PathLike[str], request: Request, out: str | os.PathLike[str], open_cluster: OpenCluster | None
) -> Tokenizer:
    """Does the work of `resize`. `open_cluster` starts Spark, or is None to read the text in this process."""
    settings = _checked_settings(request, open_cluster)
    with naming_originals(), start_for(named_uris(source, request.keep_for), open_cluster) as started:
        return _write(source, request, settings, out, started)


def _write(
    source: str | os.PathLike[str],
    request: Request,
    settings: Settings,
    out: str | os.PathLike[str],
    open_cluster: OpenCluster | None,
) -> Tokenizer:
    path = locate(source)
    refuse_overlap(out, [path.parent if stands_for_folder(path) else path])
    before = formats.read_definition(path)
    if before.inherited.sentencepiece is not None:
        to_documents(before)  # refuses a model that tokenizer.json cannot match, before any text is read
    size = check_size(before, request.vocab_size, request.reserved, request.pad_to_multiple)
    if before.scheme.split.phrases and not request.keep_for and size - request.reserved < len(before.vocabulary.tokens):
        log.warning("Phrases are learned last, so they are dropped first. Training at this size would keep them.")

    with ExitStack() as stack:
        spool = Path(stack.enter_context(TemporaryDirectory(prefix="equitok-")))
        sources = reading.resolve(request.keep_for, settings, spool, training=False, counts=True)
        folder, cluster = stack.enter_context(open_workplace(out, "resized", (MANIFEST,), sources, open_cluster))
        uses = None
        if sources:
            backend = cluster.backend(folder, settings) if cluster else LocalBackend(spool, settings)
            backend.stage = "resize"
            uses = token_shares(Tokenizer.from_definition(before), backend, sources, settings.max_rejected).tolist()
        common = () if sources else word_lists(path)
        after = resized(
            before,
            size,
            reserved=request.reserved,
            pad_to_multiple=request.pad_to_multiple,
            uses=uses,
            word_lists=common,
        )
        provenance = Provenance.of_run(path)
        sizes = {"from": len(before.vocabulary.tokens), "to": len(after.vocabulary.tokens)}
        facts = {
            "resized": {"source": os.fspath(source), **sizes},
            "settings": {name: getattr(request, name) for name in ("vocab_size", "reserved", "pad_to_multiple")},
            "inputs": fingerprints(sources, cluster),
            "provenance": provenance and provenance.to_json(),
        }
        _publish(folder, after, path, facts)
        return Tokenizer.load(folder.target)


def _checked_settings(request: Request, open_cluster: OpenCluster | None) -> Settings:
    if not request.keep_for and (request.overrides or open_cluster):
        raise EquitokError(
            "Settings and --master are for reading the text of --keep-for. Give that, or leave them out."
        )
    if request.keep_for and request.vocab_size is None:
        raise EquitokError("--keep-for chooses which tokens to drop, so it needs --vocab-size.")
    return recipes.for_reading("resize", request.keep_for, request.overrides)


def _publish(folder: Folder, definition: Definition, source: Path, facts: Mapping[str, Any]) -> None:
    draft = emptied(folder.private / "draft")
    companions.write_renumbered(definition, draft / "tokenizer", source)
    files = files_below(draft)
    header = {"format_version": FORMAT_VERSION, "kind": "resized", "versions": {"equitok": __version__}}
    write_json(draft / MANIFEST, {**header, **facts, "files": files})
    stale = [name for name in folder.state["owned"] if name.startswith("tokenizer/")]
    folder.publish(draft, [*files, MANIFEST], retire=stale)
    emptied(draft)
