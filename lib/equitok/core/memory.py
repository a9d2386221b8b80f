"""Hands freed memory back to the system."""

import ctypes
import sys

import pyarrow as pa

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # as in glibc's malloc.h


def release_unused() -> None:
    """Allocators keep what a thread has freed for that thread, so it would add to the peak of the work that follows."""
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it
        trim(0)


def keep_little_unused() -> None:
    """For a whole process. glibc otherwise comes to keep up to 64 MB for each thread, which trimming does not reach."""
    if sys.platform == "linux" and (tune := getattr(ctypes.CDLL(None), "mallopt", None)):
        tune(_TRIM_THRESHOLD, 8 << 20)
        tune(_MMAP_THRESHOLD, 4 << 20)
