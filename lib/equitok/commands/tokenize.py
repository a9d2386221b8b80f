"""`equitok.tokenize`: a corpus as shards of token ids."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from equitok import reading
from equitok.backend.local import LocalBackend
from equitok.backend.workplace import Inputs, fingerprints, named_uris, open_workplace, start_for
from equitok.commands.placement import OpenSpark, choose_cluster
from equitok.core.errors import EquitokError
from equitok.formats.filenames import TRIE
from equitok.formats.locating import locate
from equitok.formats.triefile import TrieFile
from equitok.pipeline.training import as_inputs
from equitok.reading.listing import warn_of_skipped
from equitok.runtime import Tokenizer
from equitok.settings import recipes
from equitok.storage.copies import naming_originals
from equitok.storage.files import write_file
from equitok.storage.layout import MANIFEST
from equitok.storage.locations import as_location
from equitok.storage.overlap import refuse_overlap
from equitok.tokenizing import blends
from equitok.tokenizing.corpus import Corpus
from equitok.tokenizing.options import Options, load_job
from equitok.tokenizing.output import Output


def tokenize(
    tokenizer: str | os.PathLike[str] | Tokenizer,
    corpora: Mapping[Any, Any],
    out: str | os.PathLike[str],
    *,
    form: str = "delta",
    eos: str | bool = True,
    bos: bool | None = None,
    allow_special: bool = False,
    validation: float | None = None,
    temperature: float | None = None,
    master: str | None = None,
    in_process: bool | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Encodes corpora into a Delta table of ids or into Megatron shards at `out`, and returns the manifest.

    `tokenizer` is a `Tokenizer`, or anything that `Tokenizer.load` takes. `corpora` are as for `train`; a table with
    a language column goes under the key None. `form` is "delta" or "megatron".

    `eos` is the special token that ends each document: its text, True for the tokenizer's own, or False for none.
    `bos` says whether each document starts with BOS; by default it does if the tokenizer adds BOS in transformers.
    With `allow_special`, special tokens in the text get their ids. Chats go through the tokenizer's template.

    `validation` is the part of the documents to set aside. Megatron's blend files weigh each language by its tokens
    to the power 1 / `temperature`, which is 1 by default. `settings` say how to read the input.

    The job runs in this process unless `master` names a Spark master or `in_process` is False. A rerun keeps the
    shards that are finished. Raises EquitokError for bad arguments or input, and if `out` holds something that would
    be lost.

        manifest = equitok.tokenize("run", {"ar": "data/ar"}, "s3://bucket/tokens", form="megatron", validation=0.001)
        print(manifest["tokens"])
    """
    inputs, options = as_inputs(corpora), Options(form, eos, bos, allow_special, validation, temperature)
    open_spark = choose_cluster(master, in_process=in_process, locations=named_uris(inputs, out))
    return tokenize_with(tokenizer, inputs, out, options, settings, open_spark)


@naming_originals()
def tokenize_with(
    tokenizer: str | os.PathLike[str] | Tokenizer,
    inputs: Inputs,
    out: str | os.PathLike[str],
    options: Options,
    overrides: Mapping[str, Any],
    open_spark: OpenSpark | None,
) -> dict[str, Any]:
    """As `tokenize`, with a list of inputs for each language, on the session that `open_spark` gives if any."""
    if not inputs:
        raise EquitokError("No text to tokenize. Give it by language, as in --lang en=corpus.txt.")
    if "read_limit" in overrides:
        raise EquitokError("tokenize has no setting 'read_limit', because it encodes all of its input.")
    settings, has_blends = recipes.for_reading("tokenize", inputs, overrides), options.form == "megatron"
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="equitok-")))
        open_spark = stack.enter_context(start_for(named_uris(tokenizer, inputs), open_spark))
        if isinstance(tokenizer, Tokenizer):
            tokenizer = _as_file(tokenizer, scratch / "tokenizer")
        file, named = locate(tokenizer), as_location(tokenizer)
        # Shards may go into a run's folder, but not into the tokenizer's folder there.
        refuse_overlap(out, [named / "tokenizer" if (named / "tokenizer").is_dir() else named])
        job, description = load_job(file, options)
        sources = reading.resolve(inputs, settings, scratch, training=False)
        warn_of_skipped([name for source in sources for name in source.skipped])

        names = [MANIFEST, blends.TRAIN, blends.VALIDATION] if has_blends else [MANIFEST]
        folder, cluster = stack.enter_context(open_workplace(out, "tokens", names, sources, open_spark))
        here = LocalBackend(scratch, settings)
        backend = cluster.backend(folder, settings) if cluster else here
        backend.stage = here.stage = "tokenize"
        output = Output(folder, backend if backend.reaches(folder.target) else here)
        temperature = (options.temperature or 1) if has_blends else None
        corpus = Corpus(job, description, settings, backend, output)
        return corpus.tokenize(sources, fingerprints(sources, cluster), temperature)


def _as_file(tokenizer: Tokenizer, folder: Path) -> Path:
    """Saves a tokenizer, so that the manifest can give the hash of its file."""
    try:
        tokenizer.save(folder)
    except EquitokError:  # some SentencePiece models have no exact tokenizer.json
        write_file(folder / TRIE, TrieFile.build(tokenizer.definition).image.tobytes())
    return folder
