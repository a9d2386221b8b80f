"""After `clean`, a run holds no document outside its rejects."""

import pytest

import equitok
import prose
import runs
from equitok.merges import grammar
from equitok.pipeline import tables

SECRETS = [f"Patient {number} of the harbour clinic was told the result." for number in range(300)]


@pytest.mark.parametrize(
    "settings",
    [
        {"recipe": "balanced", "deduplicate": True, "keep_preprocessed": True},
        {"recipe": "compact", "sample_chars": 5000},
        {"recipe": "plain", "algorithm": "repair"},
    ],
    ids=lambda settings: settings["recipe"],
)
def test_no_document_is_left_and_the_run_still_works(tmp_path, settings):
    def train(size):
        equitok.train({"en": [*SECRETS, *prose.lines("en", 100)]}, out=tmp_path, vocab_size=size, **settings)
        return runs.tokenizer_files(tmp_path)

    def holding_documents():
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        return [path for path in files if path.name == grammar.TEXT or any(map(path.read_bytes().__contains__, marks))]

    marks, first = [secret.encode() for secret in SECRETS], train(450)
    (tmp_path / tables.SCRATCH / "of-a-killed-run").write_text(SECRETS[0])
    assert holding_documents()
    equitok.clean(tmp_path)
    assert holding_documents() == []
    assert train(450) == first
    assert holding_documents() == []
    assert train(440) != first
    assert train(450) == first
