"""`equitok.audit`: finds the tokens that a model will barely train, in a corpus of any size."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from equitok import reading
from equitok.backend.dataset import Backend
from equitok.backend.local import LocalBackend
from equitok.backend.workplace import Inputs, named_uris, start_for
from equitok.commands.placement import choose_cluster
from equitok.core.errors import EquitokError
from equitok.evaluation import Subject
from equitok.evaluation.audit import SHOWN, Audit, count_usage, find
from equitok.pipeline.training import as_inputs
from equitok.reading.listing import warn_of_skipped
from equitok.reading.read_limit import unread
from equitok.runtime import Tokenizer
from equitok.runtime.shipping import ship
from equitok.settings import recipes
from equitok.storage.folder import open_folder


def audit(
    tokenizer: str | os.PathLike[str] | Tokenizer,
    texts: Mapping[str, str | os.PathLike[str] | Iterable[str] | Iterable[os.PathLike[str]]],
    *,
    show: int = SHOWN,
    master: str | None = None,
    in_process: bool | None = None,
    **settings: Any,
) -> Audit:
    """Returns the audit of a tokenizer as JSON: `findings` maps each kind to its ids, and `worst` shows `show` of each.

    `tokenizer` is a `Tokenizer` or anything that `Tokenizer.load` takes. `texts` has each language's corpus, as `train`
    takes it, and `settings` say how to read it. The work is done in this process unless `master` names a Spark master
    or `in_process` is False. Raises EquitokError if the tokenizer, the text or a setting is unusable.

        found = equitok.audit("gpt2", {"en": "corpus.txt"})["findings"]
        print(len(found["unused"]), found["unreachable"])
    """
    return audit_inputs(tokenizer, as_inputs(texts), settings, show=show, master=master, in_process=in_process)


def audit_inputs(
    tokenizer: str | os.PathLike[str] | Tokenizer,
    inputs: Inputs,
    overrides: Mapping[str, Any],
    *,
    show: int,
    master: str | None,
    in_process: bool | None,
) -> Audit:
    """Like `audit`, for a list of inputs in each language."""
    if not inputs:
        raise EquitokError("There is no text to audit. Give it by language, as in --text en=corpus.txt.")
    if show < 0:
        raise EquitokError(f"show is {show}. Give 0 or more.")
    settings = recipes.for_reading("audit", inputs, overrides)
    open_spark = choose_cluster(master, in_process=in_process, locations=named_uris(inputs))
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="equitok-")))
        open_spark = stack.enter_context(start_for(named_uris(tokenizer, inputs), open_spark))
        subject = Subject.of(tokenizer)
        sources = reading.resolve(inputs, settings, scratch, training=False, counts=True)
        if open_spark is None and any(source.frame is not None for source in sources):
            raise EquitokError("Only Spark can read a DataFrame. Pass in_process=False.")
        backend: Backend = LocalBackend(scratch, settings)
        if open_spark is not None:
            # No table is saved, so executors need not see this folder.
            folder = stack.enter_context(open_folder(scratch / "audit"))
            backend = stack.enter_context(open_spark()).backend(folder, settings)
            subject.tokenizer = ship(subject.tokenizer).load()  # Otherwise executors would get only its path.
        records = backend.read(sources)
        warn_of_skipped([file for source in sources for file in source.skipped])
        backend.stage = "count tokens"
        usage = count_usage(records, subject.tokenizer)
        usage.accounts.check(sources, settings.max_rejected)
        backend.stage = "check lines"
        return find(subject, records, usage, show) | {"not_read": unread(sources)}
