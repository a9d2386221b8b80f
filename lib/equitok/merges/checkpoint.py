"""Checkpoint files, from which training resumes after a crash. A file is a SHA-256 followed by the content.

The format needs no version: a stage's key includes Equitok's, so no other release reads the file.
"""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.progress import log
from equitok.merges.picker import STEP
from equitok.storage.files import replacing

_DIGEST_BYTES = hashlib.sha256().digest_size


def write(path: Path, content: bytes) -> None:
    """Replaces the file in one step."""
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(hashlib.sha256(content).digest() + content)
        file.flush()
        os.fsync(file.fileno())


def read(path: Path) -> bytes | None:
    """Returns what `write` was given, or None if the file is missing or damaged."""
    if not path.exists():
        return None
    stored = path.read_bytes()
    digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    if digest != hashlib.sha256(content).digest():
        log.warning("The checkpoint %s is damaged, so training starts over.", path)
        return None
    return content


def save(path: Path, steps: NDArray[Any], *, done: bool) -> None:
    """Writes a picker's steps. `done` says that no more will follow."""
    write(path, bytes([done]) + steps.tobytes())


def load(path: Path) -> tuple[NDArray[Any], bool]:
    """Returns a picker's steps, and whether it was done. A missing or damaged file gives no steps."""
    content = read(path)
    return (np.frombuffer(content[1:], STEP), bool(content[0])) if content else (np.empty(0, STEP), False)
