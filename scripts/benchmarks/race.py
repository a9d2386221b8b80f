"""Equitok against each peer that loads the same file and gives the same ids, on one core, newly loaded each time.

The race runs as this script, in a process of its own that has tokenizers 1.x and the other peers on its path.
"""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchmarks.harness import Bench

_CHARACTERS, _SENTENCES, _ROUNDS = 20_000_000, 50_000, 3
_HOPELESS = 4
"""A peer this many times slower than Equitok is not timed again."""


def race(bench: "Bench", name: str, file: Path, lang: str, *, at_least: float, sentences: bool = False) -> None:
    """Reports each one's speed on a language's training text, and Equitok's over the fastest peer's."""
    output = bench.process("-P", __file__, file, bench.text(lang), "sentences" if sentences else "whole").output
    speeds: dict[str, float] = json.loads(output.splitlines()[-1])
    for runner, speed in speeds.items():
        bench.report(f"{name}: {runner}", speed, "MB/s")
    ours = speeds.pop("equitok")
    bench.report(f"{name}: over the fastest peer", ours / max(speeds.values()), "times", at_least=at_least)


def _load(name: str, file: str, to_list: bool) -> Callable[[Any], Any]:
    """Returns a package's quickest way from a text to its ids: an array, unless a list is wanted."""
    package: Any = importlib.import_module(name)
    encode: Callable[[Any], Any]
    if name == "equitok":
        encode = getattr(package.Tokenizer.load(file), "encode" if to_list else "encode_to_numpy")
    elif name == "sentencepiece":
        encode = package.SentencePieceProcessor(file).encode
    elif name == "gigatoken":
        array = (
            package.Tokenizer(file) if file.endswith(".json") else package.Tokenizer.from_sentencepiece(file)
        ).encode
        encode = (lambda text: array(text).tolist()) if to_list else array
    else:
        loaded = (package.Tokenizer.from_json if name == "tokie" else package.Tokenizer.from_file)(file)
        full = (loaded.compile() if name == "tokenizers" else loaded).encode
        encode = (
            (lambda text: full(text, add_special_tokens=False).ids)
            if to_list
            else (lambda text: full(text, add_special_tokens=False))
        )
    return encode


def _main(file: str, source: str, how: str) -> None:
    environments = Path(__file__).parents[2] / ".venv"
    sys.path = [str(environments / "tokenizers1"), *sys.path, str(environments / "makers"), str(environments / "peers")]
    os.environ.update(RAYON_NUM_THREADS="1", FASTOKENS_BPE_THREADS="1")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with Path(source).open(encoding="utf-8", newline="\n") as lines:
        text = lines.read(_CHARACTERS)
    texts = text.replace(". ", ".\n").split("\n")[:_SENTENCES] if how == "sentences" else [text]
    data = [text.encode() for text in texts]
    speeds: dict[str, float] = {}
    expected, names = None, ["equitok", "gigatoken", "fastokens", "tokenizers", "snaptokens", "tokie", "sentencepiece"]
    for _ in range(_ROUNDS):  # by turns, so that a change in the machine's load falls on all
        for name in list(names):
            try:
                encode = _load(name, file, how == "sentences")
            except ImportError:
                raise
            except Exception:  # a peer that cannot load the file says so in its own way
                if name == "equitok":
                    raise
                names.remove(name)
                continue
            given = data if name in ("equitok", "gigatoken") and how == "whole" else texts
            started = time.process_time()
            results = [*map(encode, given)]
            speed = sum(map(len, data)) / (time.process_time() - started) / 1e6
            ids = [list(getattr(result, "ids", result)) for result in results] if name not in speeds else expected
            expected = expected or ids
            if ids == expected:
                speeds[name] = max(speed, speeds.get(name, 0))
            if ids != expected or speed * _HOPELESS < speeds["equitok"]:
                names.remove(name)
    print(json.dumps(speeds))


if __name__ == "__main__":
    _main(*sys.argv[1:])
