"""Hands freed memory back to the system."""

import ctypes
import sys

import pyarrow as pa

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # as in glibc's malloc.h


def release_unused() -> None:
    """Returns freed memory to the system. Allocators would keep it for its thread, adding to the next step's peak."""
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it
        trim(0)


def keep_little_unused() -> None:
    """Limits how much freed memory glibc keeps, for the whole process. By default that grows to 64 MB a thread."""
    if sys.platform == "linux" and (tune := getattr(ctypes.CDLL(None), "mallopt", None)):
        tune(_TRIM_THRESHOLD, 8 << 20)
        tune(_MMAP_THRESHOLD, 4 << 20)
