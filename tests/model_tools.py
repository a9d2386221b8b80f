"""torch, llama.cpp and its converter, which scripts/test installs apart from the environment under test."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

PREFIX = Path(os.environ.get("EQUITOK_MODEL_TOOLS", Path(__file__).resolve().parents[1] / ".venv" / "model-tools"))
CONVERTER = Path(os.environ.get("EQUITOK_CONVERTER", PREFIX.with_name("llama-converter") / "convert_hf_to_gguf.py"))


@cache
def program(name):
    path = PREFIX / "bin" / name
    assert path.exists(), f"There is no {path}. Run scripts/test, or set EQUITOK_MODEL_TOOLS."
    return path


def run(name, *arguments, log=False, **options):
    """Returns the program's output, or its `log`. Its Python has torch, and sees this one's packages."""
    paths = [path for path in sys.path if path and not Path(path).is_relative_to(sys.base_prefix)]
    paths += [path for path in sys.path if path.endswith("site-packages") and path not in paths]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    done = subprocess.run([program(name), *map(str, arguments)], capture_output=True, env=environment, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-3000:]
    return (done.stderr if log else done.stdout).decode(errors="replace")


def llama_cpp(file, text, *flags):
    """Returns the ids that llama.cpp gives the text, under a GGUF file."""
    file.with_name("text").write_bytes(text.encode())
    arguments = ["--model", file, "--file", file.with_name("text"), "--ids", "--no-escape", "--log-disable", *flags]
    return json.loads(run("llama-tokenize", *arguments))
