"""Saves a picker's steps on disk, so that a new picker can resume from them after a crash."""

import hashlib
import os
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.progress import log
from equitok.merges.picker import STEP
from equitok.storage.files import replacing

_FORMAT = b"equitok steps 1\n"
_HEADER = struct.Struct("<16s?32s")  # format, whether the picker was done, SHA-256 of the rest


def _digest(done: bool, steps: bytes) -> bytes:
    return hashlib.sha256(bytes([done]) + steps).digest()


def save(path: Path, steps: NDArray[Any], *, done: bool) -> None:
    """Writes the steps atomically. `done` says that no more will follow."""
    data = steps.tobytes()
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(_HEADER.pack(_FORMAT, done, _digest(done, data)) + data)
        file.flush()
        os.fsync(file.fileno())


def load(path: Path) -> tuple[NDArray[Any], bool]:
    """Returns the steps, and whether the picker was done. A missing or damaged file gives no steps."""
    if path.exists():
        content = path.read_bytes()
        form, done, digest = _HEADER.unpack_from(content.ljust(_HEADER.size))
        if form == _FORMAT and digest == _digest(done, content[_HEADER.size :]):
            return np.frombuffer(content[_HEADER.size :], STEP), done
        log.warning("The checkpoint %s is damaged, so merging starts over.", path)
    return np.empty(0, STEP), False
