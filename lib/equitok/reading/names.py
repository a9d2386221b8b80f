"""What a file's name says about its format."""

from pathlib import PurePosixPath

from equitok.reading.records import Request

COMPRESSED = {".gz", ".gzip", ".bgz", ".bz2", ".xz", ".zst", ".zstd", ".lz4"}
_EXTENSIONS = {f".{name}": name for name in ("jsonl", "json", "csv", "tsv", "counts", "parquet", "arrow")}
_EXTENSIONS |= {".ndjson": "jsonl", ".tab": "tsv", ".pq": "parquet", ".feather": "arrow"}


def plain_name(file: str) -> str:
    """Returns a file's name in lower case, without its folders and the extensions of compression."""
    path = PurePosixPath(file.lower())
    while path.suffix in COMPRESSED:
        path = path.with_suffix("")
    return path.name


def named_format(file: str, request: Request) -> str | None:
    """Returns the format that the settings or the file's extension give, if any."""
    if request.settings.format != "auto":
        return request.settings.format
    return _EXTENSIONS.get(PurePosixPath(plain_name(file)).suffix)
