"""Spreads a batch of texts over threads. The C core runs without the GIL, so they can use all cores."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from equitok.core.errors import EquitokError
from equitok.core.native import Buffer, Strings, call, lib
from equitok.runtime.encoder import Ids

Encoded = tuple[Ids, NDArray[np.int64]]

_LEAST_BYTES_PER_THREAD = 1 << 16
_SHARE_BYTES = 1 << 20
"""The size of a thread's share. It is small so that threads end together, and ids are joined while still cached."""


@cache
def cpu_quota(cgroup: Path = Path("/sys/fs/cgroup")) -> int | None:
    """Returns the cores' worth of time that a container allows, rounded up, or None if it sets no limit."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = (int(word) for name in names for word in (cgroup / name).read_text().split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


def usable_cores() -> int:
    """Returns how many cores this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cpu_quota() or cores)


def spread(encode: Callable[[Strings], Encoded], texts: Strings, threads: int | None) -> Encoded:
    """Returns `encode(texts)`, computed in shares of about equal size. Raises EquitokError if `threads` < 1."""
    if threads is not None and threads < 1:
        raise EquitokError(f"threads is {threads}. Give at least 1, or None for all cores.")
    first, last = texts.offsets[0], texts.offsets[-1]
    count = min(threads or usable_cores(), int(last - first) // _LEAST_BYTES_PER_THREAD)
    if count < 2:
        return encode(texts)
    cuts = np.linspace(first, last, count * math.ceil((last - first) / count / _SHARE_BYTES) + 1)[1:-1]
    rows = [0, *np.searchsorted(texts.offsets, cuts).tolist(), len(texts.offsets) - 1]
    shares = (Strings(texts.data, texts.offsets[start : end + 1]) for start, end in pairwise(rows))
    joined, ends = Buffer(), np.zeros_like(texts.offsets)
    # A pool that outlived the call would hang in a forked child.
    with ThreadPoolExecutor(count) as pool:
        for (start, end), (ids, offsets) in zip(pairwise(rows), pool.map(encode, shares), strict=True):
            ends[start : end + 1] = ends[start] + offsets
            call(lib.eq_buffer_extend, joined, ids, ids.nbytes, (last - texts.offsets[end]) * 3 // 2)
    return joined.numpy(np.uint32), ends
