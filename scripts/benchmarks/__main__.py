"""Runs the named benchmarks, or all of them, and fails if a figure misses its target."""

import os
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Bench

HERE = Path(__file__).resolve().parent


def _benchmarks() -> list[str]:
    """Returns the modules that define `run`. They are not imported, since each needs peers of its own."""
    files = {path.stem: path for path in HERE.glob("*.py")}
    files |= {path.parent.name: path for path in HERE.glob("*/__init__.py")}
    return sorted(name for name, path in files.items() if "\ndef run(bench" in path.read_text(encoding="utf-8"))


def main(names: list[str]) -> int:
    known = _benchmarks()
    corpora = Path(os.environ.get("EQUITOK_CORPORA", HERE.parents[2] / "shared" / "corpora")).resolve()
    if not set(names) <= set(known):
        sys.exit(f"usage: scripts/bench [{' | '.join(known)}] ...")
    if not corpora.is_dir():
        sys.exit(f"No corpora at {corpora}. Set EQUITOK_CORPORA; docs/benchmarks.md describes the folder.")
    with TemporaryDirectory(prefix="equitok-bench-") as work:
        bench = Bench(corpora, Path(work))
        for name in names or known:
            print(name, flush=True)
            import_module(f"benchmarks.{name}").run(bench)
    print(f"Missed: {'; '.join(bench.missed)}" if bench.missed else "Every target holds.")
    return bool(bench.missed)


sys.exit(main(sys.argv[1:]))
