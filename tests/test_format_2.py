"""Trie files as format versions 2 and 3 stored them. Every release must open them and give the same ids."""

import json
import tarfile
from pathlib import Path

import pytest

import specimens
from equitok import Tokenizer

FIXTURES = Path(__file__).parent / "fixtures"
STORED = {2: ["unigram", "bpe-model", "unigram-model", "chain", "lacking", "wordpiece"], 3: ["aya", "fidel"]}


def unpack(name, folder):
    with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")


@pytest.mark.parametrize(("version", "name"), [(version, name) for version in STORED for name in STORED[version]])
@pytest.mark.filterwarnings("ignore:.*which is slower")
def test_a_stored_trie_file_gives_the_stored_ids(version, name, tmp_path):
    unpack(f"trie-{version}", tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_bytes())
    assert (tmp_path / f"{name}.trie").read_bytes()[8] == version
    tokenizer = Tokenizer.load(tmp_path / f"{name}.trie")
    assert tokenizer.encode(expected["text"], True) == expected[name]
    assert not tokenizer.definition.needs_rewriter


@pytest.mark.parametrize("recipe", ["sarf", "amharic", "luganda"])
def test_a_stored_folder_with_a_rewriter_keeps_it_outside_tokenizer_json_when_saved_again(recipe, tmp_path):
    unpack(f"format-1/{recipe}", tmp_path)
    expected = json.loads((FIXTURES / "format-1/expected.json").read_bytes())[recipe]
    old = Tokenizer.load(tmp_path / recipe)
    old.save(tmp_path / "new")
    assert (tmp_path / "new/tokenization_rewriting.py").exists()
    assert specimens.Oracle(tmp_path / "new").encode(expected["text"]) == expected["ids"]
    assert old.to_transformers().encode(expected["text"]) == expected["ids"]


def test_only_the_latest_version_is_written():
    assert (specimens.folder("cleaned") / "tokenizer.trie").read_bytes()[8] == max(STORED)
