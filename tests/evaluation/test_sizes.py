"""`compare_sizes`, the curve that it replaces, and the count of split common words."""

import json
import re
from collections import Counter

import pytest

import equitok
import runs


def train(texts, recipe, out, size, **settings):
    dev = {} if recipe == "plain" else {"dev": texts["dev"]}
    equitok.train(texts["train"], recipe, out, vocab_size=size, test=texts["test"], **dev, **settings)
    return json.loads((out / "report/report.json").read_bytes())


@pytest.mark.parametrize(
    ("recipe", "settings"), [("balanced", {}), ("compact", {}), ("arabic", {}), ("sarf", {"codes": 30})]
)
def test_a_compared_size_has_the_figures_of_a_run_at_that_size(texts, tmp_path, recipe, settings):
    report = train(texts, recipe, tmp_path / "run", 560, compare_sizes=[700, 480], **settings)
    assert (list(report["sizes"]), report["curve"]) == (["480", "560", "700"], None)
    tokenizer = runs.tokenizer_files(tmp_path / "run")
    for size in (700, 480, 560):
        alone = train(texts, recipe, tmp_path / "run", size, **settings)
        assert [report["sizes"][str(size)][key] for key in ("languages", "all")] == [alone["languages"], alone["all"]]
    assert (runs.tokenizer_files(tmp_path / "run"), alone["sizes"]) == (tokenizer, {})


def test_the_curve_of_plain_bpe_is_what_training_gives(texts, tmp_path):
    curve = train(texts, "plain", tmp_path, 560)["curve"]
    size, tokens = curve["vocab_sizes"][7], curve["tokens"]["ar"][7]
    assert train(texts, "plain", tmp_path, size)["languages"]["ar"]["tokens"] == tokens


def test_the_command_prints_each_sizes_compute_and_marks_the_cheapest(texts, tmp_path):
    flags = ["--recipe=plain", "--vocab-size=600", "--set=compare_sizes=300,400", "--in-process", f"--out={tmp_path}"]
    done = runs.equitok("train", *runs.lang_flags(texts["train"]), *flags)
    assert re.search(r"3B +compute +\+\d+\.\d% +\+\d+\.\d% +cheapest", done.stdout), done.stderr
    report = json.loads((tmp_path / "report/report.json").read_bytes())
    flops = 6 * report["sizes"]["400"]["all"]["tokens"] * (6_980_000_000 + 4096 * 400)
    expected = {"flops": flops, "embedding_parameters": 2 * 4096 * 400}
    assert report["compute"]["models"]["8B"]["sizes"]["400"] == expected
    assert "when trained at each size" in (tmp_path / "report/report.html").read_text(encoding="utf-8")


def test_a_size_that_is_too_small_is_refused_before_the_corpus_is_read(texts, tmp_path):
    with pytest.raises(equitok.EquitokError, match="100 is too small"):
        train(texts, "plain", tmp_path / "run", 600, compare_sizes=[100])
    assert not (tmp_path / "run/manifest.json").exists()


def test_the_report_counts_the_commonest_words_that_are_split(run, texts):
    words = Counter(re.findall("[A-Za-z]+", texts["train"]["en"].read_text(encoding="utf-8")))
    commonest = sorted(words, key=lambda word: (-words[word], word))[:500]
    tokenizer = equitok.Tokenizer.load(run)
    split = sum(len(tokenizer.encode(f" {word}")) > 1 for word in commonest)
    figures = json.loads((run / "report/report.json").read_bytes())["languages"]["en"]
    assert (figures["common_words"], figures["common_words_split"]) == (500, split)
    assert 0 < split < 500
