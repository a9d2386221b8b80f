"""Compiles native/ into the cffi extension `equitok._core`. Run it to rebuild in place after a change to C."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cffi import FFI

NATIVE = Path(__file__).resolve().parent
INCLUDE = NATIVE / "include"
BUILD = NATIVE.parent / "build" / sysconfig.get_platform()

# Fused multiply-adds would make Morfessor's costs, and so the tokenizer, depend on the processor.
FLAGS = ["-std=c11", "-O3", "-g1", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off", "-Wall", "-Wextra"]

# Only the file named after an instruction set is compiled for it, so the rest runs on any processor.
X86_FLAGS = {
    "sse41": ["-msse4.1", "-mpopcnt"],
    "avx2": ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"],
    "avx512": ["-mavx512f", "-mavx512bw", "-mavx512vl", "-mbmi", "-mbmi2", "-mpopcnt"],
}


def sources() -> list[Path]:
    return sorted(path for path in NATIVE.glob("*/*.c") if path.parent.name not in ("tests", "fuzz"))


def headers() -> list[Path]:
    """The public headers, with those that others depend on first."""
    return sorted((INCLUDE / "equitok").glob("*.h"), key=lambda path: (path.stem != "base", path.stem != "text", path))


def declarations() -> str:
    """The public headers as cffi reads them, with no preprocessor lines."""
    return "\n".join(re.sub(r"(?m)^#.*$", "", path.read_text(encoding="utf-8")) for path in headers())


def compile_objects(compiler: list[str], machine: str, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    newest_header = max(path.stat().st_mtime for path in [Path(__file__), *NATIVE.rglob("*.h")])

    def compile_one(source: Path) -> Path:
        target = folder / f"{source.parent.name}_{source.stem}.o"
        if not target.exists() or target.stat().st_mtime < max(newest_header, source.stat().st_mtime):
            vector = X86_FLAGS.get(source.stem, []) if machine.endswith("x86_64") else []
            paths = [f"-I{INCLUDE}", f"-I{NATIVE}", "-c", str(source), "-o", str(target)]
            subprocess.run([*compiler, *FLAGS, *vector, *paths], check=True)
        return target

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(compile_one, sources()))


def build(package: Path) -> Path:
    """Builds the extension for this Python's stable ABI and puts it in `package`."""
    compiler = shlex.split(os.environ.get("CC", "cc")) + shlex.split(os.environ.get("CFLAGS", ""))
    machine = subprocess.check_output([*compiler, "-dumpmachine"], text=True).split("-")[0]
    objects = compile_objects(compiler, machine, BUILD)
    ffi = FFI()
    ffi.cdef(declarations())
    ffi.set_source(
        "equitok._core",
        "".join(f'#include "equitok/{path.name}"\n' for path in headers()),
        sources=[str(NATIVE / "lists.c")],
        include_dirs=[str(INCLUDE)],
        extra_objects=[str(path) for path in objects],
        extra_compile_args=["-O1", "-g0"],
        extra_link_args=["-pthread"],
    )
    for stale in BUILD.glob("equitok/_core*.so"):
        stale.unlink()
    target = package / "_core.abi3.so"
    target.unlink(missing_ok=True)  # a running process may have the old file mapped
    shutil.copy(ffi.compile(tmpdir=str(BUILD)), target)
    return target


if __name__ == "__main__":
    build(NATIVE.parent / "lib" / "equitok")
