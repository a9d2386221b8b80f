"""Trie files as format version 2 stored them. Every release must open them and give the same ids."""

import json
import tarfile
from pathlib import Path

import pytest

import specimens
from equitok import Tokenizer


@pytest.mark.parametrize("name", ["unigram", "bpe-model", "unigram-model", "chain", "lacking", "wordpiece"])
@pytest.mark.filterwarnings("ignore:.*which is slower")
def test_a_stored_trie_file_gives_the_stored_ids(name, tmp_path):
    with tarfile.open(Path(__file__).parent / "fixtures" / "trie-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_bytes())
    assert (tmp_path / f"{name}.trie").read_bytes()[8] == 2
    assert Tokenizer.load(tmp_path / f"{name}.trie").encode(expected["text"], True) == expected[name]


def test_version_1_is_no_longer_written():
    assert (specimens.folder("cleaned") / "tokenizer.trie").read_bytes()[8] > 1
