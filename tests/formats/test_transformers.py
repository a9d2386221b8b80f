import ast
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given

import specimens
from equitok import Tokenizer
from equitok.formats import tokenizer_classes

HERE = Path(__file__).parent
TRANSFORMERS_4 = Path(os.environ.get("EQUITOK_TRANSFORMERS4", Path(sys.prefix, "transformers4")))


@pytest.mark.parametrize("major", [4, 5])
def test_folders_work_in_transformers(major, recipe_runs, tmp_path):
    path = [str(TRANSFORMERS_4)] * (major == 4) + os.environ.get("PYTHONPATH", "").split(os.pathsep)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, path)), "HF_MODULES_CACHE": str(tmp_path)}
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


@cache
def converted(kind):
    return specimens.tokenizer(kind).to_transformers()


@pytest.mark.parametrize("kind", ["codes", "fidel", "cleaned", "longest"])
@given(text=specimens.texts)
def test_transformers_rewrites_any_text_as_equitok_does(kind, text):
    ours, theirs = specimens.tokenizer(kind), converted(kind)
    for allow_special in (False, True):
        ids = ours.encode(text, allow_special)
        assert theirs(text, split_special_tokens=not allow_special)["input_ids"] == ids
    assert theirs.decode(ids) == ours.decode(ids)


def test_the_code_in_a_folder_needs_only_transformers():
    tree = ast.parse((specimens.folder("codes") / "tokenization_rewriting.py").read_bytes())
    modules = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in ast.walk(tree) if isinstance(node, ast.Import) for name in node.names]
    assert {module.partition(".")[0] for module in modules} - sys.stdlib_module_names == {"tokenizers", "transformers"}


def test_every_model_type_that_overrides_the_class_is_listed():
    from transformers.models.auto import tokenization_auto as auto

    generic = ("TokenizersBackend", "MistralCommonBackend")
    types = auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS
    overriding = {name for name in types if auto.TOKENIZER_MAPPING_NAMES[name] not in generic}
    assert overriding <= set(tokenizer_classes.OVERRIDING_MODELS)
