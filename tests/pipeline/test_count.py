import resource
from unittest.mock import Mock

import numpy as np
import pytest

import equitok
import prose
import runs
from equitok.pipeline import tables, training
from equitok.pipeline.collectors import words as counting
from equitok.settings import recipes
from equitok.text.batches import word_batches

_MEMORY_CAP = 4 << 30


def train_under_a_cap(path, out, *flags):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_CAP, _MEMORY_CAP))

    flags = ["--in-process", "--recipe=plain", "--vocab-size=400", f"--lang=x={path}", f"--out={out}", *flags]
    result = runs.equitok("train", *flags, preexec_fn=cap)
    path.unlink()
    assert result.returncode == 0, result.stderr
    assert runs.equitok("clean", out).returncode == 0
    return runs.manifest(out)["stages"]["count"]["words"]["x"]


def distinct_words(count):
    """Lines of twenty six-letter words, no two alike."""
    numbers = np.arange(count, dtype=np.uint32)
    text = np.full((count, 7), ord(" "), np.uint8)
    for place in range(6):
        text[:, place] = ord("a") + numbers // 26**place % 26
    text[19::20, 6] = ord("\n")
    return text.tobytes()


def test_twenty_million_distinct_words_train_under_a_memory_cap(tmp_path):
    (tmp_path / "x.txt").write_bytes(distinct_words(20_000_000))
    assert train_under_a_cap(tmp_path / "x.txt", tmp_path / "run")["distinct"] == 20_000_001


def test_a_line_of_100_mb_trains_under_a_memory_cap(tmp_path):
    piece = " ".join(prose.lines("en", 1000))
    (tmp_path / "x.txt").write_text(piece * (100_000_000 // len(piece) + 1))
    assert train_under_a_cap(tmp_path / "x.txt", tmp_path / "run")["bytes"] > 100_000_000


def test_flushing_a_full_counter_changes_nothing(tmp_path, monkeypatch):
    (tmp_path / "x.txt").write_bytes(distinct_words(400_000) * 4)
    flushes, words = {}, {}
    for budget in (1, 512):
        monkeypatch.setattr(counting, "word_batches", spy := Mock(wraps=word_batches))
        settings = recipes.load("plain", {"count_memory_mb": budget})
        training.run({"x": [tmp_path / "x.txt"]}, settings, tmp_path / str(budget), None, "count")
        flushes[budget], words[budget] = spy.call_count, tables.read(tmp_path / str(budget), "words").sort_by("word")
    assert flushes[1] > flushes[512] == 1
    assert words[1].equals(words[512])
    assert words[1]["count"].to_numpy().min() >= 4


def test_pruned_words_are_counted(tmp_path):
    lines = ["ab", "ab", "cd", "e" * 100]
    equitok.train({"x": lines}, "plain", tmp_path, vocab_size=300, max_word_bytes=50, min_word_count=2)
    measures = runs.manifest(tmp_path)["stages"]["count"]["words"]["x"]
    assert (measures["pruned_long"], measures["pruned_rare"], measures["distinct"]) == (1, 1, 2)


@pytest.mark.parametrize("recipe", [runs.SMALL_SARF, {"recipe": "balanced", "vocab_size": 600}])
def test_awkward_text_survives_every_file(recipe, tmp_path):
    awkward = ["ab\x00cd", "x\u2028y", "x\x85y", "#tag", "a + b", "\u0670 \u064e\u0651 \u0640\u0640", "\ue000 \uf8ff"]
    lines = [*awkward * 50, *prose.lines("en", 200), "z" * 1_000_000]
    equitok.train({"x": lines}, out=tmp_path, **recipe)
    tokenizer = equitok.Tokenizer.load(tmp_path)
    assert [tokenizer.decode(tokenizer.encode(line)) for line in awkward] == awkward
    entries = [line.split(" ") for line in (tmp_path / "lexicons" / "lexicon_x.txt").read_text().splitlines()]
    assert ["50", "tag"] in entries
    assert all(count.isdecimal() and 0 < len(word) < 1000 for count, word in entries)
