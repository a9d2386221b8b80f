"""Hadoop's settings and file systems, through the JVM of a Spark session that already runs in this process."""

from __future__ import annotations

import errno
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from equitok.storage.drivers import OBJECT_STORES, PARTIAL, Driver, Entry
from equitok.storage.ranged import open_ranged
from equitok.storage.s3 import HADOOP_KEYS, S3_SCHEMES

_CACHE_SECONDS = 5
"""Copying the session's settings takes many calls into the JVM, and a user may change them."""
_ERRNO = {"FileNotFoundException": errno.ENOENT, "DSQuotaExceededException": errno.EDQUOT}
_AZURE_KEYS = r"^fs\.azure\.(account\.(key|oauth|auth)|sas|encryption)"
_OWN_ACCESS = {
    "gs": r"^fs\.gs\.(auth\..*(keyfile|key|token|provider|impersonation)|encryption|proxy\.address|storage\.root)",
    "abfs": _AZURE_KEYS,
    "abfss": _AZURE_KEYS,
}
"""By scheme, the settings that give Hadoop another identity or server than the store's SDK would find."""


@dataclass(frozen=True)
class Hadoop:
    """What the session's Hadoop knows about one bucket or cluster."""

    driver: HadoopDriver | None
    """None if Hadoop has no connector for the scheme."""
    settings: dict[str, str]
    """For S3, the settings that `storage.s3` reads. For other stores, the credentials that only Hadoop has."""
    authority: str
    """The URI's own, or for a URI such as hdfs:///, that of Hadoop's default file system."""


def running_hadoop(scheme: str, authority: str) -> Hadoop | None:
    """Returns None unless a session with an accessible JVM is running. Starts nothing."""
    sessions = getattr(sys.modules.get("pyspark.sql.session"), "SparkSession", None)
    session = sessions and (sessions._activeSession or sessions._instantiatedSession)
    if getattr(getattr(session, "_sc", None), "_jsc", None) is None:
        return None
    return _hadoop(session, scheme, authority, time.monotonic() // _CACHE_SECONDS)


@lru_cache(maxsize=32)
def _hadoop(session: Any, scheme: str, authority: str, _period: float) -> Hadoop | None:
    try:
        package, conf = session._jvm.org.apache.hadoop.fs, session._jsparkSession.sessionState().newHadoopConf()
    except Exception:  # each managed platform refuses its JVM with an error of its own
        return None
    driver = None
    for known in (scheme, "s3a", "s3") if scheme in S3_SCHEMES else (scheme,):
        with suppress(OSError), _as_os_errors():
            package.FileSystem.getFileSystemClass(known, conf)
            driver = HadoopDriver(session._jvm, conf, known, authority)
            break
    pattern = f"({HADOOP_KEYS})$" if scheme in S3_SCHEMES else _OWN_ACCESS.get(scheme)
    settings = dict(conf.getValByRegex(pattern)) if pattern else {}
    default_scheme, _, default_authority = str(conf.get("fs.defaultFS", "")).rstrip("/").partition("://")
    return Hadoop(driver, settings, authority or (default_authority if default_scheme == scheme else ""))


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = getattr(error, "java_exception", None) or getattr(error, "_origin", None)
        if cause is None:
            raise
        kind, message = cause.getClass().getSimpleName(), str(cause.getMessage()).partition("\n")[0]
        raise OSError(_ERRNO.get(kind, errno.EIO), f"{kind}: {message}") from error


class HadoopDriver(Driver):
    """A `Driver` on org.apache.hadoop.fs.FileSystem. `root` is the URI by which Spark knows the bucket or cluster."""

    def __init__(self, jvm: Any, conf: Any, scheme: str, authority: str) -> None:
        self.root = f"{scheme}://{authority}/"
        self._jvm, self._conf, self._puts_whole = jvm, conf, scheme in OBJECT_STORES
        self._path = jvm.org.apache.hadoop.fs.Path

    def _at(self, path: str) -> tuple[Any, Any]:
        target = self._path(f"{self.root}{path}")
        files = target.getFileSystem(self._conf)
        return files, files.makeQualified(target)  # FileContext refuses hdfs:///, which has no authority

    def stat(self, path: str) -> Entry | None:
        with suppress(FileNotFoundError), _as_os_errors():
            files, target = self._at(path)
            return _entry(files.getFileStatus(target))
        return None

    def entries(self, path: str, *, recursive: bool) -> Iterator[Entry]:
        found = []
        with suppress(FileNotFoundError), _as_os_errors():
            files, target = self._at(path)
            found = [_entry(status) for status in files.listStatus(target)]
        for entry in found:
            if recursive and entry.is_dir:
                for below in self.entries(f"{path}/{entry.name}".lstrip("/"), recursive=True):
                    yield below._replace(name=f"{entry.name}/{below.name}")
            else:
                yield entry

    def open(self, path: str, size: int | None) -> IO[bytes]:
        with _as_os_errors():
            files, target = self._at(path)
            size, stream = files.getFileStatus(target).getLen() if size is None else size, files.open(target)

        def fetch(offset: int, count: int) -> bytes:
            # The bytes pass through a local file, because Py4J decodes an array one byte at a time.
            with _as_os_errors(), NamedTemporaryFile(prefix="equitok-") as file:
                stream.seek(offset)
                sink = self._jvm.java.io.FileOutputStream(file.name)
                try:
                    self._jvm.org.apache.commons.io.IOUtils.copyLarge(stream, sink, 0, count)
                finally:
                    sink.close()
                return file.read()

        return open_ranged(fetch, size, stream.close)

    def upload(self, source: Path, path: str) -> None:
        with _as_os_errors():
            files, target = self._at(path)
            first = target if self._puts_whole else target.suffix(f".{secrets.token_hex(4)}{PARTIAL}")
            files.copyFromLocalFile(False, True, self._path(f"file:{source.absolute()}"), first)
            if not self._puts_whole and not files.rename(first, target):
                self._rename_over(first, target)

    def move(self, path: str, target: str) -> None:
        with _as_os_errors():
            (files, source), (_, destination) = self._at(path), self._at(target)
            files.mkdirs(destination.getParent())
            files.delete(destination, False)
            if not files.rename(source, destination):
                raise OSError(errno.EIO, f"Cannot rename it to {target}")

    def _rename_over(self, source: Any, target: Any) -> None:
        """HDFS renames onto an existing file only through FileContext, and then in one step."""
        package = self._jvm.org.apache.hadoop.fs
        overwrite = package.Options.Rename.OVERWRITE
        options = self._jvm.java.lang.reflect.Array.newInstance(overwrite.getDeclaringClass(), 1)
        options[0] = overwrite
        package.FileContext.getFileContext(target.toUri(), self._conf).rename(source, target, options)

    def delete(self, path: str, *, recursive: bool) -> None:
        with suppress(FileNotFoundError), _as_os_errors():
            files, target = self._at(path)
            files.delete(target, recursive)


def _entry(status: Any) -> Entry:
    name, modified_ms = status.getPath().getName(), status.getModificationTime()
    return Entry(name, status.isDirectory(), status.getLen(), modified_ms * 10**6)
