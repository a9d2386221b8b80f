"""Opens what a job needs before it runs: its output folder, and its Spark cluster if it has one."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import chain
from typing import Any, Protocol, TypeVar

from equitok.backend.dataset import Backend
from equitok.core.errors import EquitokError
from equitok.reading import Source
from equitok.settings import Settings
from equitok.storage.files import remove
from equitok.storage.folder import Folder, Kind, open_folder
from equitok.storage.layout import SHARED_INPUT
from equitok.storage.locations import Uri, as_location, local_path
from equitok.storage.overlap import refuse_overlap

Inputs = Mapping[str | None, Sequence[Any]]
"""Each language's paths, iterables and DataFrames. The key None holds tables that have a language column."""


class Cluster(Protocol):
    """What the layers below `equitok.spark` may ask of a Spark session."""

    def backend(self, folder: Folder, settings: Settings) -> Backend:
        """A backend that keeps its tables in `folder`."""

    def fingerprint(self, source: Source) -> dict[str, Any]:
        """Returns JSON that changes when the rows of a DataFrame do."""


OpenCluster = Callable[[], AbstractContextManager[Cluster]]
_SomeCluster = TypeVar("_SomeCluster", bound=Cluster)


def named_uris(*named: object) -> list[Uri]:
    """Returns the URIs among locations, `Inputs` and `Settings`."""
    found: list[object] = []
    for value in named:
        if isinstance(value, Settings):
            values = [each for _, field in value for each in (field.values() if isinstance(field, dict) else [field])]
            found += [each for each in values if isinstance(each, Uri)]
        else:
            found += chain.from_iterable(value.values()) if isinstance(value, Mapping) else [value]
    locations = [as_location(value) for value in found if isinstance(value, str | os.PathLike)]
    return [location for location in locations if isinstance(location, Uri)]


@contextmanager
def start_for(
    uris: Sequence[Uri], open_cluster: Callable[[], AbstractContextManager[_SomeCluster]] | None
) -> Iterator[Callable[[], AbstractContextManager[_SomeCluster]] | None]:
    """Gives a function that opens the cluster. If there are `uris` to read, starts Spark now and keeps it running.

    Spark's settings may hold the credentials for those. A job without URIs has its input checked before Spark starts.
    """
    if open_cluster is None or not uris:
        yield open_cluster
        return
    with open_cluster() as cluster:
        yield lambda: nullcontext(cluster)


@contextmanager
def open_workplace(
    out: str | os.PathLike[str],
    kind: Kind,
    names: Sequence[str],
    sources: Sequence[Source],
    open_cluster: Callable[[], AbstractContextManager[_SomeCluster]] | None,
) -> Iterator[tuple[Folder, _SomeCluster | None]]:
    """Locks `out` for a job that always writes `names`. Gives the folder, and the cluster if there is one.

    Raises EquitokError if the folder overlaps a source or is unfit. A local folder is checked before Spark starts.
    """
    named = [source for source in sources if source.frame is None and not source.spooled]
    local_files = (file.path for source in named for file in source.listed if file.path.startswith("/"))
    refuse_overlap(out, [*(source.path for source in named), *(f for f in local_files if os.path.realpath(f) != f)])
    path = local_path(out)
    if open_cluster is None and any(source.frame is not None for source in sources):
        raise EquitokError("Only Spark can read a DataFrame. Use equitok.spark, or pass in_process=False.")
    with ExitStack() as stack:
        cluster = None
        if path is not None:
            folder = stack.enter_context(open_folder(path))
            folder.reserve(kind, names)
        if open_cluster is not None:
            cluster = stack.enter_context(open_cluster())
        if path is None:  # after Spark has started, since its Hadoop may hold the credentials
            folder = stack.enter_context(open_folder(out))
            folder.reserve(kind, names)
        if cluster is not None and (remote := [each for each in sources if each.spooled or "://" in each.path]):
            remove(shared := folder.target / SHARED_INPUT)
            stack.callback(remove, shared)
            for source in remote:
                source.shared = shared
        yield folder, cluster


def fingerprints(sources: Iterable[Source], cluster: Cluster | None) -> list[dict[str, Any]]:
    """Returns each source's language, and JSON that changes when its content does."""
    found = []
    for source in sources:
        fingerprint = source.fingerprint() if cluster is None or source.frame is None else cluster.fingerprint(source)
        found.append({"lang": source.lang, "fingerprint": fingerprint})
    return found
