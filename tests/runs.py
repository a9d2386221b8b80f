"""Starting the command line, and looking into a run's folder."""

import json
import subprocess
import sys

SMALL_SARF = {"recipe": "sarf", "vocab_size": 700, "codes": 40}
SMALL_SARF_FLAGS = ["--recipe=sarf", "--vocab-size=700", "--set=codes=40"]


def command(*arguments):
    return [sys.executable, "-m", "equitok", *map(str, arguments)]


def equitok(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, check=False, **options)


def lang_flags(files):
    return [f"--lang={lang}={path}" for lang, path in files.items()]


def manifest(run):
    return json.loads((run / "manifest.json").read_bytes())


def tokenizer_files(run):
    files = {path.name: path.read_bytes() for path in (run / "tokenizer").iterdir()}
    assert "tokenizer.json" in files
    return files


def published(run):
    """Every file of the run that a user sees."""
    return {path: path.read_bytes() for path in run.rglob("*") if path.is_file() and ".equitok" not in path.parts}
