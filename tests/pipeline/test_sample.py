import logging
import tempfile
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import equitok
import prose
import runs
from equitok.backend.local import LocalBackend
from equitok.pipeline import tables, training
from equitok.pipeline.stages import sample
from equitok.settings import recipes


def counted(out, corpora, **overrides):
    """Runs as far as the word table, and returns the manifest and the characters that reached it."""
    inputs = {lang: [corpus] for lang, corpus in corpora.items()}
    manifest = training.run(inputs, recipes.load("plain", overrides), out, None, "count")
    chars = dict.fromkeys(corpora, 0)
    for row in tables.read(out, "words").to_pylist():
        chars[row["lang"]] += len(row["word"]) * row["count"]
    return manifest, chars


def size(lines):
    return sum(len(line) + 1 for line in lines)


def test_a_balanced_sample_keeps_all_of_the_smaller_language_and_as_much_of_the_other(tmp_path):
    ar, en = prose.lines("ar", 1000), prose.lines("en", 5000)
    _, chars = counted(tmp_path, {"ar": ar, "en": en}, sample="balanced")
    assert chars["ar"] == size(ar)
    assert chars["en"] == pytest.approx(size(ar), rel=0.005)


def test_sample_chars_and_shares_set_the_total_and_the_proportions(tmp_path):
    corpora = {lang: prose.lines(lang, 4000) for lang in ("ar", "en")}
    _, chars = counted(tmp_path, corpora, sample_chars=120_000, share={"ar": 3})
    assert chars == pytest.approx({"ar": 90_000, "en": 30_000}, rel=0.005)


def test_a_repeated_document_is_sampled_copy_by_copy(tmp_path):
    manifest, chars = counted(tmp_path, {"a": ["one line"] * 100, "b": ["two line"] * 5000}, sample="balanced")
    assert chars == {"a": 900, "b": 900}
    assert manifest["records"]["b"] == {"read": 5000, "kept": 100, "sampled_out": 4900, "empty": 0, "rejected": 0}


def test_the_document_sample_is_exact_and_follows_the_seed(tmp_path):
    corpora = {"hy": prose.lines("hy", 3000)}
    results = [counted(tmp_path, corpora, sample_documents=500, seed=seed) for seed in (1, 2, 1)]
    assert [manifest["records"]["hy"]["kept"] for manifest, _ in results] == [500] * 3
    assert results[0][1] == results[2][1] != results[1][1]


def test_deduplication_keeps_one_copy(tmp_path):
    manifest, chars = counted(tmp_path, {"x": ["aa", "bb", "aa", "aa"]}, deduplicate=True)
    assert chars == {"x": 6}
    assert manifest["records"]["x"] == {"read": 4, "kept": 2, "sampled_out": 2, "empty": 0, "rejected": 0}


def test_parity_by_characters_holds_its_text_out_of_training(tmp_path):
    lines = [f"{line} {number}" for number, line in enumerate(prose.lines("en", 2000) * 40)]
    manifest, chars = counted(tmp_path, {"en": lines}, parity="chars")
    excerpt = sample.excerpt_texts(tmp_path / ".equitok" / "draft")["en"].to_pylist()
    assert manifest["stages"]["sample"]["held_out"]
    assert chars["en"] + sum(map(len, excerpt)) == size(lines)


def test_warns_of_a_wrong_script_and_of_discarding_most_of_a_language(tmp_path, caplog):
    with caplog.at_level(logging.WARNING, "equitok"):
        counted(tmp_path, {"ar": prose.lines("en", 50), "en": prose.lines("en", 500)}, sample="balanced")
    assert "ar is mostly in Latin script" in caplog.text
    assert "en is mostly" not in caplog.text
    assert "discards 90% of en" in caplog.text or "discards 89% of en" in caplog.text


def test_rejects_are_stored_and_too_many_stop_the_run(tmp_path):
    (tmp_path / "x.txt").write_bytes(b"good line\n" * 90 + b"bad \xff line\n" * 10)
    with pytest.raises(equitok.EquitokError, match=r"(?s)10 of 100 records in x .*x\.txt.*UTF-8.*max_rejected"):
        counted(tmp_path / "run", {"x": tmp_path / "x.txt"})
    counted(tmp_path / "run", {"x": tmp_path / "x.txt"}, max_rejected=0.1)
    assert [raw.rstrip() for raw in tables.read(tmp_path / "run", "rejected")["raw"].to_pylist()] == [
        b"bad \xff line"
    ] * 10


_RECORDS = st.lists(
    st.sampled_from([b"", b"\xc3(", b"again"]) | st.text("ab كé\0\x85", min_size=1).map(lambda s: b"x" + s.encode())
)


@settings(max_examples=30)
@given(_RECORDS, st.integers(1, 300), st.booleans())
def test_every_record_is_accounted_for_and_the_sample_is_within_one_document(records, target, deduplicate):
    records = ["the first line, é".encode(), *records]
    usable = [record.decode() for record in records if record not in (b"", b"\xc3(")]
    usable = set(usable) if deduplicate else usable
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "x.txt").write_bytes(b"\n".join(records) + b"\n")
        overrides = {"sample_chars": target, "max_rejected": 1, "deduplicate": deduplicate}
        manifest, chars = counted(Path(folder) / "run", {"x": path}, **overrides)
        line_ends = sum(
            row["word"].count("\n") * row["count"] for row in tables.read(Path(folder) / "run", "words").to_pylist()
        )
    counts = manifest["records"]["x"]
    assert (counts["read"], counts["empty"], counts["rejected"]) == (
        len(records),
        records.count(b""),
        records.count(b"\xc3("),
    )
    assert counts["kept"] == line_ends
    assert counts["read"] == counts["kept"] + counts["sampled_out"] + counts["empty"] + counts["rejected"]
    assert abs(chars["x"] - min(target, size(usable))) <= max(map(len, usable)) + 1


@settings(max_examples=6)
@given(st.randoms(use_true_random=False), st.integers(1, 5))
def test_the_tokenizer_does_not_depend_on_how_documents_are_spread_over_files(chance, parts):
    def train(folder, layout):
        for lang in ("ar", "en"):
            (folder / lang).mkdir(parents=True)
            for number, lines in enumerate(layout(prose.lines(lang, 300))):
                (folder / lang / f"{number}.txt").write_text("\n".join(lines), encoding="utf-8")
        equitok.train({lang: folder / lang for lang in ("ar", "en")}, out=folder / "run", **runs.SMALL_SARF)
        return runs.tokenizer_files(folder / "run")

    def scattered(lines):
        chance.shuffle(lines)
        return [lines[start::parts] for start in range(parts)]

    with tempfile.TemporaryDirectory() as folder:
        assert train(Path(folder) / "a", lambda lines: [lines]) == train(Path(folder) / "b", scattered)


def test_a_counted_word_keeps_its_count_under_deduplication_even_if_it_ends_a_line(tmp_path):
    inputs = {"x": [{".\n": 1000, "ab": 7}, [".", ".", "cd", "cd"]]}
    training.run(inputs, recipes.load("plain", {"deduplicate": True}), tmp_path, None, "count")
    counts = {row["word"]: row["count"] for row in tables.read(tmp_path, "words").to_pylist()}
    assert counts == {".\n": 1001, "ab": 7, "cd": 1, "\n": 1}


def test_counted_words_that_all_end_a_line_are_not_sampled_or_stored_copy_by_copy(tmp_path, monkeypatch):
    with pytest.raises(equitok.EquitokError, match="word counts, which cannot be sampled"):
        counted(tmp_path / "a", {"x": {".\n": 1000}}, sample_chars=10)
    monkeypatch.setattr(LocalBackend, "publishes_tables", True)
    _, chars = counted(tmp_path / "b", {"x": {".\n": 1000}}, keep_preprocessed=True)
    assert (len(tables.read(tmp_path / "b", "preprocessed")), chars) == (1, {"x": 2000})


@pytest.mark.parametrize("frequent", ["Thai", "Latin"])
def test_the_script_of_a_word_list_goes_by_its_counts(tmp_path, caplog, frequent):
    common, rare = ("บ้าน", "word") if frequent == "Thai" else ("word", "บ้าน")
    counted(tmp_path, {"th": {common: 10**9} | {f"{rare}{number}": 500 for number in range(5000)}})
    assert ("th is mostly in Latin script" in caplog.text) == (frequent == "Latin")


@pytest.mark.parametrize("recipe", ["plain", "balanced"])
@pytest.mark.parametrize("with_dev", [False, True])
def test_shares_weigh_the_languages_and_discard_nothing(tmp_path, recipe, with_dev):
    corpora = {lang: prose.lines(lang, 200) for lang in ("ar", "en")}
    dev = prose.write(tmp_path / "dev", count=20) if with_dev else {}
    english = []
    for share in (0.05, 20):
        tokenizer = equitok.train(corpora, recipe, tmp_path / "run", num_merges=100, share={"en": share}, dev=dev)
        assert [counts["kept"] for counts in runs.manifest(tmp_path / "run")["records"].values()] == [200, 200]
        english.append(sum(map(len, tokenizer.encode_batch(corpora["en"]))))
    # Parity on dev text evens the costs out again.
    assert english[1] < english[0] or (with_dev and recipe == "balanced")


def test_word_counts_that_would_overflow_are_refused(tmp_path):
    with pytest.raises(equitok.EquitokError, match="word counts of x are too large"):
        counted(tmp_path, {"x": {"w" * length: 10**18 - 1 for length in range(1, 38)}})


@pytest.mark.parametrize(("form", "normalizer", "warns"), [("NFD", "off", 1), ("NFC", "off", 0), ("NFD", "nfc", 0)])
def test_dev_text_in_another_normal_form_gets_a_message_that_names_the_setting(
    tmp_path, caplog, form, normalizer, warns
):
    lines = [line.replace("e", "é") for line in prose.lines("en", 100)]
    (dev := tmp_path / "dev.txt").write_text(unicodedata.normalize(form, "\n".join(lines[:30])), encoding="utf-8")
    equitok.train({"fr": lines}, "plain", num_merges=20, parity="parallel", dev={"fr": dev}, normalizer=normalizer)
    assert len([message for message in caplog.messages if "of fr" in message and "normalizer=nfc" in message]) == warns
