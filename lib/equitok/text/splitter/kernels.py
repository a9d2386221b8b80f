"""Which instruction set the C core uses: the best one here, unless EQUITOK_SIMD names another."""

import os
from functools import cache

from equitok.core.errors import EquitokError
from equitok.core.native import lib, string

_NAMES = [string(lib.eq_simd_name(simd)) for simd in range(lib.EQ_SIMD_COUNT)]


def available() -> list[str]:
    """Returns the kernel sets that this processor runs, starting with the scalar one."""
    return [name for simd, name in enumerate(_NAMES) if lib.eq_simd_supported(simd)]


def active() -> str:
    """Returns the name of the kernel set in use. Raises EquitokError if EQUITOK_SIMD names one that cannot run."""
    return _NAMES[simd()]


def simd() -> int:
    """Returns the active set, as the `eq_simd` that C functions take."""
    return _choose(os.environ.get("EQUITOK_SIMD", ""))


@cache
def _choose(name: str) -> int:
    if not name:
        return int(lib.eq_simd_best())
    if name not in available():
        cause = "does not run on this processor" if name in _NAMES else "is not a kernel set"
        raise EquitokError(f"EQUITOK_SIMD={name} {cause}. Unset it, or use one of: {', '.join(available())}.")
    return _NAMES.index(name)
