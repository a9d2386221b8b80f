"""Hands freed memory back to the system."""

import ctypes

import pyarrow as pa


def release_unused() -> None:
    """Allocators keep what a thread has freed for that thread, so it would add to the peak of the work that follows."""
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it
        trim(0)
