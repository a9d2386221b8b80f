"""After `clean`, a run holds no document outside its rejects."""

from itertools import permutations

import pyarrow.parquet as pq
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


def test_no_version_of_a_delta_table_keeps_a_document(spark, tmp_path):
    def stored_text():
        files = (tmp_path / "run").rglob("*.parquet")
        return "".join(str(pq.read_table(file).to_pydict()) for file in files if "_delta_log" not in file.parts)

    # The first run rejects the last line, and the second accepts it.
    (tmp_path / "en.txt").write_bytes("\n".join([*SECRETS, "Patient Zoë of the harbour clinic"]).encode("cp1252"))
    for settings in ({}, {"encoding": "cp1252", "keep_preprocessed": True}):
        equitok.spark.train(spark, {"en": tmp_path / "en.txt"}, "plain", tmp_path / "run", vocab_size=280, **settings)
    assert "Patient Zo\\xeb" in stored_text()
    assert tables.read(tmp_path / "run", "preprocessed").num_rows == len(SECRETS) + 1
    equitok.clean(tmp_path / "run")
    assert "Patient" not in stored_text()
    assert tables.read(tmp_path / "run", "rejected").num_rows == 0


@pytest.mark.parametrize("settings", [{}, {"boundary_source": "morfessor"}])
def test_short_documents_without_spaces_leave_the_word_lists(tmp_path, settings):
    def holding_documents():
        return [
            path for path in tmp_path.rglob("*") if path.is_file() and any(map(path.read_bytes().__contains__, marks))
        ]

    clauses = ["".join(letters) for letters in permutations("病人甲乙确诊")][::7]
    marks, english = [clause.encode() for clause in clauses], [*prose.lines("en", 100), clauses[0]]
    equitok.train({"zh": clauses, "en": english}, out=tmp_path, vocab_size=300, **settings)
    words = (tmp_path / "lexicons/lexicon_en.txt").read_text(encoding="utf-8")
    assert tmp_path / "lexicons/lexicon_zh.txt" in holding_documents()
    equitok.clean(tmp_path)
    equitok.train({"zh": clauses, "en": english}, out=tmp_path, vocab_size=300, **settings)
    assert holding_documents() == []
    assert (tmp_path / "lexicons/lexicon_en.txt").read_text(encoding="utf-8") == words.replace(f"1 {clauses[0]}\n", "")
    equitok.train({"zh": clauses, "en": english}, out=tmp_path, vocab_size=310, **settings)
    assert (tmp_path / "lexicons/lexicon_en.txt").read_text(encoding="utf-8") == words
