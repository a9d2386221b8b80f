"""Runs as format version 1 stored them, trained on `prose`. Every release must open them and give the same ids."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
import tokenizers

import equitok
import prose
from equitok.pipeline import tables

FIXTURES = Path(__file__).parent / "fixtures" / "format-1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_bytes())


@pytest.fixture(params=["balanced", "plain", "sarf", "arabic", "luganda", "amharic", "armenian"])
def recipe(request):
    return request.param


def unpacked(recipe, folder):
    with tarfile.open(FIXTURES / f"{recipe}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / recipe


def test_each_stored_form_gives_the_stored_ids(recipe, tmp_path):
    run, expected = unpacked(recipe, tmp_path), EXPECTED[recipe]
    trie = shutil.copy(run / "tokenizer" / "tokenizer.trie", tmp_path)
    for form in (run, trie, run / "exported.json"):
        tokenizer = equitok.Tokenizer.load(form)
        assert tokenizer.encode(expected["text"]) == expected["ids"]
        assert tokenizer.decode(expected["ids"]) == expected["decoded"]

    table = run / "tokenizer" / "morf_map.json"
    text = equitok.ByteRewriter(table).rewrite_text(expected["text"]) if table.exists() else expected["text"]
    assert tokenizers.Tokenizer.from_file(str(run / "tokenizer" / "tokenizer.json")).encode(text).ids == expected["ids"]


def test_a_stored_run_keeps_its_tables_and_can_be_trained_again(recipe, tmp_path):
    run = unpacked(recipe, tmp_path)
    assert tables.read(run, "words").num_rows == EXPECTED[recipe]["words"]
    assert equitok.train({"en": prose.lines("en", 50)}, "plain", run, vocab_size=300).vocab_size == 300
