import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import specimens
from equitok import Tokenizer

HERE = Path(__file__).parent
TRANSFORMERS_4 = Path(os.environ.get("EQUITOK_TRANSFORMERS4", HERE.parents[1] / ".venv" / "transformers4"))


@pytest.mark.parametrize("major", [4, 5])
def test_folders_work_in_transformers(major, recipe_runs):
    path = [str(TRANSFORMERS_4)] * (major == 4) + os.environ.get("PYTHONPATH", "").split(os.pathsep)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, path))}
    command = [
        sys.executable,
        HERE / "with_transformers.py",
        *map(specimens.folder, specimens.KINDS),
        *recipe_runs.values(),
    ]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(f"{major}."), f"scripts/test installs transformers 4 in {TRANSFORMERS_4}"


def test_bos_and_eos_are_inserted_on_request_and_once_in_a_chat():
    ours = Tokenizer.from_definition(replace(specimens.definition("codes"), add_bos=True, add_eos=True))
    theirs = ours.to_transformers()
    assert theirs.encode("working") == ours.encode("working", bos=True, eos=True)
    chat = theirs.apply_chat_template([{"role": "user", "content": "hi"}], return_dict=False)
    assert chat.count(ours.special_id("bos")) == 1
