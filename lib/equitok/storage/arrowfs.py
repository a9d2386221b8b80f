"""Object stores and HDFS through pyarrow.fs, with the credentials that each store's own SDK finds."""

import os
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import fs

from equitok.core.errors import EquitokError
from equitok.storage.drivers import OBJECT_STORES, PARTIAL, Driver, Entry
from equitok.storage.ranged import open_ranged
from equitok.storage.s3 import S3_SCHEMES, aws_endpoint, aws_region

_HADOOP_SCHEMES = ("hdfs", "viewfs")
_SCHEMES = (*S3_SCHEMES, "gs", "gcs", "abfs", "abfss", *_HADOOP_SCHEMES)
_QUERIES = dict.fromkeys(("gs", "gcs"), "?retry_limit_seconds=20")  # or a store out of reach takes 15 minutes to tell
_S3_ATTEMPTS = 8
"""The waits between attempts double from 50 ms, so a request is given up after about 6 seconds."""
_PART_BYTES = 16 << 20
_LARGEST_COPY = 5 * 10**9
"""The most bytes that S3 copies in one request, which is how Arrow moves a file there."""


@dataclass(frozen=True)
class ArrowDriver(Driver):
    """A `Driver` on pyarrow.fs. It connects in the process that uses it.

    Raises EquitokError, saying what to install, if pyarrow cannot open the scheme.
    """

    scheme: str
    authority: str
    s3_options: tuple[tuple[str, Any], ...] = field(default=(), repr=False)
    """Arguments of S3FileSystem, which override the environment."""

    is_portable = True

    def _at(self, path: str) -> tuple[fs.FileSystem, str]:
        variables = [(name, os.environ[name]) for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]
        files, root = _connect(self, (os.getpid(), *variables))
        return files, f"{root}/{path}".rstrip("/") or "/"

    def stat(self, path: str) -> Entry | None:
        files, target = self._at(path)
        info = files.get_file_info(target)
        return None if info.type == fs.FileType.NotFound else _entry(info, info.base_name)

    def entries(self, path: str, *, recursive: bool) -> Iterator[Entry]:
        files, folder = self._at(path)
        for info in files.get_file_info(fs.FileSelector(folder, allow_not_found=True, recursive=recursive)):
            if info.is_file or not recursive:
                yield _entry(info, info.path.removeprefix(folder).strip("/"))

    def open(self, path: str, size: int | None) -> IO[bytes]:
        files, target = self._at(path)
        file = files.open_input_file(target)
        return open_ranged(lambda offset, count: file.read_at(count, offset), file.size(), file.close)

    def upload(self, source: Path, path: str) -> None:
        files, target = self._at(path)
        first = target if self.scheme in OBJECT_STORES else f"{target}.{secrets.token_hex(4)}{PARTIAL}"
        if first != target:
            files.create_dir(target.rpartition("/")[0])
        with pa.OSFile(str(source)) as content:
            _write(files, first, content)
        if first != target:
            files.move(first, target)

    def move(self, path: str, target: str) -> None:
        (files, source), (_, destination) = self._at(path), self._at(target)
        if self.scheme not in OBJECT_STORES:
            files.create_dir(destination.rpartition("/")[0])
        elif (files.get_file_info(source).size or 0) > _LARGEST_COPY:
            with files.open_input_stream(source, compression=None) as content:
                _write(files, destination, content)
            files.delete_file(source)
            return
        files.move(source, destination)

    def delete(self, path: str, *, recursive: bool) -> None:
        files, target = self._at(path)
        with suppress(FileNotFoundError):
            if not recursive:
                files.delete_file(target)
            elif self.stat(path):
                files.delete_dir(target)


def _write(files: fs.FileSystem, path: str, content: pa.NativeFile) -> None:
    """Copies a stream to a file. Arrow's `copy_files` would not report that the store has refused it."""

    def copy() -> None:
        with files.open_output_stream(path, compression=None) as file:
            while part := content.read_buffer(_PART_BYTES):
                file.write(part)

    # Ctrl-C reaches only the main thread. Stopping this loop would close the stream, and so publish a part of the file.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(copy).result()


def _entry(info: fs.FileInfo, name: str) -> Entry:
    return Entry(name, not info.is_file, info.size or 0, info.mtime_ns or 0)


@lru_cache(maxsize=32)
def _connect(driver: ArrowDriver, _cache_key: object) -> tuple[fs.FileSystem, str]:
    """Returns the file system, and the prefix of its paths."""
    scheme, authority = driver.scheme, driver.authority
    if scheme not in _SCHEMES:
        raise EquitokError(
            f"There is no driver for {scheme}:// here. Equitok opens {', '.join(_SCHEMES)} and hf itself, and Hadoop's "
            "other schemes inside a Spark session: install the scheme's connector there, with spark.jars.packages."
        )
    try:
        if scheme in S3_SCHEMES:
            return _s3(authority, dict(driver.s3_options)), authority
        files, root = fs.FileSystem.from_uri(f"{scheme}://{authority}/{_QUERIES.get(scheme, '')}")
    except (ImportError, pa.ArrowNotImplementedError):
        raise EquitokError(
            f"This build of pyarrow has no driver for {scheme}://. Install one with: pip install --upgrade pyarrow"
        ) from None
    except (pa.ArrowException, OSError) as error:
        advice = (
            "Outside Spark this takes Hadoop's libhdfs: install Hadoop, and set HADOOP_HOME and CLASSPATH."
            if scheme in _HADOOP_SCHEMES
            else "Check the name and the credentials."
        )
        raise EquitokError(f"Cannot open {scheme}://{authority}: {str(error).rstrip('.')}. {advice}") from None
    return files, root.rstrip("/")


def _s3(bucket: str, given: dict[str, Any]) -> fs.FileSystem:
    options = {"endpoint_override": aws_endpoint(), "region": aws_region()} | given
    if not options["endpoint_override"]:  # Arrow follows no redirect to a bucket's own region
        try:
            options["region"] = fs.resolve_s3_region(bucket)
        except OSError:
            if not options["region"]:
                raise
    version = int(pa.__version__.partition(".")[0])
    if version < 16:
        options.pop("force_virtual_addressing", None)
    if version >= 21:
        options["allow_delayed_open"] = True  # a small file is then uploaded by one request, not three
    return fs.S3FileSystem(**options, retry_strategy=fs.AwsDefaultS3RetryStrategy(_S3_ATTEMPTS))
