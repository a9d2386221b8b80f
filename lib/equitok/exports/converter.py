"""Writes a whole model as GGUF: llama.cpp's own converter does the weights, and the vocabulary is our export.

The converter recognises a tokenizer by a hash of the ids of a sample text, so by itself it stops at any new one.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from equitok.core.errors import EquitokError

# This runs in a process of its own, because the converter brings its own version of the gguf package.
_DRIVER = """
import importlib.util, pathlib, sys

script, vocabulary, *arguments = sys.argv[1:]
sys.path[0], sys.argv = str(pathlib.Path(script).parent), [script, *arguments]
spec = importlib.util.spec_from_file_location("converter", script)
converter = sys.modules["converter"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(converter)
if not hasattr(converter, "ModelBase"):
    sys.exit("It has no class ModelBase, so it is not convert_hf_to_gguf.py, or it is too old.")
initialise = converter.ModelBase.__init__

def initialise_with_vocabulary(model, *arguments, **options):
    def set_vocab():
        for name, field in converter.gguf.GGUFReader(vocabulary).fields.items():
            if name.startswith("tokenizer."):
                model.gguf_writer.kv_data[0].pop(name, None)
                model.gguf_writer.add_key_value(name, field.contents(), *field.types)

    initialise(model, *arguments, **options)
    model.set_vocab = set_vocab

converter.ModelBase.__init__ = initialise_with_vocabulary
converter.main()
"""


def find_converter(path: Path) -> Path:
    """Takes convert_hf_to_gguf.py or the llama.cpp folder that holds it. Raises EquitokError if it is not there."""
    script = path / "convert_hf_to_gguf.py" if path.is_dir() else path
    if not script.is_file():
        raise EquitokError(f"There is no {script}. --converter takes the path of llama.cpp's convert_hf_to_gguf.py.")
    return script.resolve()


def convert(script: Path, model: Path, vocabulary: Path, target: Path) -> None:
    """Writes the model in a folder to `target`, with the vocabulary of a GGUF file that has no weights.

    Raises EquitokError with the end of the converter's output if it fails.
    """
    command = [sys.executable, "-c", _DRIVER, script, vocabulary, model.absolute(), "--outfile", target.absolute()]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace", check=False)
    if done.returncode or not target.exists():
        said = "\n".join(done.stderr.strip().splitlines()[-5:])
        raise EquitokError(f"{script} could not convert {model}. It ended with:\n{said}")
