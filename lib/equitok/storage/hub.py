"""Files of a model on the Hugging Face hub, fetched into the hub's own cache."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from equitok.core.errors import MissingFileError


def download(name: str, wanted: Sequence[str], unwanted: Sequence[str], *, kind: str) -> Path:
    """Returns the folder with a model's files that match the patterns. The error names what was sought as `kind`."""
    from huggingface_hub import hf_hub_download, list_repo_files, snapshot_download
    from huggingface_hub.utils import filter_repo_objects  # type: ignore[attr-defined]

    allow, ignore, files = list(wanted), list(unwanted), []
    # Some mirrors list a branch but not a commit, as a snapshot needs. Offline, a snapshot comes from the cache.
    with suppress(Exception):
        files = list(filter_repo_objects(list_repo_files(name), allow_patterns=allow, ignore_patterns=ignore))
    try:
        folders = [Path(hf_hub_download(name, file)).parents[file.count("/")] for file in files]
        return folders[0] if folders else Path(snapshot_download(name, allow_patterns=allow, ignore_patterns=ignore))
    except Exception as error:  # each version of the client has its own kinds
        if isinstance(error, OSError) and error.filename:
            raise
        cause = type(error).__name__
        raise MissingFileError(
            f"There is no {kind} at {name}, on disk or on the hub ({cause}). A gated model needs `hf auth login`."
        ) from error
