"""The run's report, and `equitok evaluate`."""

import json
import re
import runpy
import shutil
from html.parser import HTMLParser
from itertools import accumulate, pairwise

import pyarrow.compute as pc
import pytest

import equitok
import prose
import runs
from equitok.evaluation import Text, evaluate, load_baseline
from equitok.evaluation.page import render
from equitok.evaluation.tables import tables


def report_of(run):
    return json.loads((run / "report/report.json").read_bytes())


def text_flags(files):
    return [f"--text={lang}={path}" for lang, path in files.items()]


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_a_run_is_measured_on_its_test_text_beside_plain_bpe(run):
    report = report_of(run)
    assert [text["role"] for text in report["texts"].values()] == ["unseen", "unseen"]
    assert [(each["name"], each["vocab_size"]) for each in report["baselines"]] == [("plain BPE", 500)]
    assert {"read", "morphology", "merge"} <= set(report["stage_seconds"])
    assert report["examples"]["ar"]["direction"] == "rtl"
    assert report["examples"]["en"]["badly_split"]


@pytest.mark.parametrize(
    ("recipe", "given", "role"),
    [("balanced", "dev", "steered"), ("plain", "dev", "unseen"), ("plain", None, "trained")],
)
def test_the_report_says_what_part_its_text_played(texts, tmp_path, recipe, given, role):
    equitok.train(texts["train"], recipe, tmp_path, vocab_size=400, **({given: texts[given]} if given else {}))
    report = report_of(tmp_path)
    assert report["texts"]["en"]["role"] == role
    assert report["texts"]["en"]["note"] in (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert len(report["baselines"]) == (recipe != "plain")


@pytest.mark.parametrize("recipe", ["sarf", "arabic", "luganda", "amharic", "armenian"])
def test_samples_spell_the_text_under_every_normaliser_and_rewriter(tmp_path, recipe):
    lang = {"sarf": "en", "arabic": "ar", "luganda": "lg", "amharic": "am", "armenian": "hy"}[recipe]
    # A ligature, a vowel mark and a tatweel, for the normalisers to change.
    lines = [line.replace(" ", " \ufb01\u0643\u064e\u0640\u0628 ", 1) for line in prose.lines(lang, 300)]
    equitok.train({lang: lines}, recipe, tmp_path, num_merges=150, quote_corpus=True)
    report = report_of(tmp_path)
    assert report["all"]["atomicity"] == (None if recipe in ("arabic", "armenian") else 1)
    assert report["languages"][lang]["lines_changed"] == (300 if recipe in ("arabic", "armenian") else 0)
    assert (
        evaluate(load_baseline(tmp_path), {lang: Text(lines, "lines")})["curve"]["tokens"][lang][-1]
        == report["languages"][lang]["tokens"]
    )
    tokenizer, samples = equitok.Tokenizer.load(tmp_path), report["examples"][lang]["samples"]
    expected = [sorted(lines)[place] for place in (50, 150, 250)]
    for sample, line in zip(samples, expected, strict=True):
        assert {"".join(text for text, _ in pieces) for pieces in sample.values()} == {line}
        ids, spans = tokenizer.encode_with_offsets(line)
        cuts = {end for (_, end), (start, _) in pairwise(spans) if end <= start} | {len(line)}
        assert list(accumulate(len(text) for text, _ in sample["Equitok"])) == sorted(cuts)
        assert sum(count for _, count in sample["Equitok"]) == len(ids)


@pytest.mark.parametrize(
    ("recipe", "given"), [("plain", None), ("compact", None), ("sarf", None), ("plain", "test"), ("balanced", "dev")]
)
def test_a_report_quotes_no_line_of_the_corpus(tmp_path, recipe, given):
    lines = [*prose.lines("en", 200), *["Secret merger plan"] * 80, *["秘密合併計画"] * 80]
    (tmp_path / "copy.txt").write_text("\n".join(lines), encoding="utf-8")
    copy = {given: {"en": tmp_path / "copy.txt"}} if given else {}
    equitok.train({"en": lines}, recipe, tmp_path / "run", num_merges=250, **copy)
    for name in ("report.json", "report.html"):
        content = (tmp_path / "run/report" / name).read_text(encoding="utf-8")
        letters = re.sub(r"<[^>]*>|[\W\d]", "", content)
        assert [line for line in lines if re.sub(r"[\W\d]", "", line) in letters] == []


def test_a_text_that_has_a_part_of_the_corpus_is_not_quoted(tmp_path):
    lines = prose.lines("en", 300)
    (part := tmp_path / "part.txt").write_text("\n".join([*lines[:20], *prose.lines("en", 80, seed=5)]))
    equitok.train({"en": lines}, "plain", tmp_path / "run", num_merges=50, test={"en": part})
    stored = json.loads((tmp_path / "run/report/report.json").read_bytes())
    for report in (stored, equitok.evaluate(tmp_path / "run", {"en": part})):
        assert report["examples"]["en"]["samples"] == []


def test_an_example_is_never_a_line_with_an_address(run, tmp_path):
    (tmp_path / "mail.txt").write_text("Write to someone@example.org\nA line with none\nsomeone@example.org\n")
    shown = json.dumps(equitok.evaluate(equitok.Tokenizer.load(run), {"en": tmp_path / "mail.txt"})["examples"])
    assert "@" not in shown
    assert len(json.loads(shown)["en"]["samples"]) == 1


def test_evaluate_quotes_a_training_file_only_when_asked(run, texts):
    for quote in (False, True):
        report = equitok.evaluate(run, {"en": texts["train"]["en"], "ar": texts["test"]["ar"]}, quote_corpus=quote)
        assert [bool(each["samples"]) for each in report["examples"].values()] == [quote, True]


def test_a_special_token_in_the_corpus_is_no_failed_round_trip_under_a_normaliser_and_rewriter(tmp_path):
    lines = [f"{line} <|pad|>" for line in prose.lines("am", 50)]
    equitok.train({"am": lines}, "amharic", tmp_path, num_merges=20, normalizer="amharic", special_tokens=["<|pad|>"])
    figures = report_of(tmp_path)["languages"]["am"]
    assert figures["lines_changed"] > figures["round_trip_failures"] == 0


def test_corpus_text_cannot_add_to_the_page_and_the_page_fetches_nothing(run):
    markup = '<script>alert(1)</script><img src="x">'
    page = render(evaluate(load_baseline(run, markup), {markup: Text([markup, "<b>x</b>"], markup)}))
    assert "&lt;script&gt;" in page
    assert not {"script", "img", "link"} & {tag for tag, _ in tags(page)}
    assert not {"src", "href"} & {name for _, attributes in tags(page) for name in attributes}


def test_with_200_languages_each_has_a_labelled_curve_and_the_worst_come_first(run):
    texts = {f"x{index}": Text(prose.lines("en", 4, seed=index), "made up") for index in range(200)}
    report = evaluate(load_baseline(run), texts | {"code": Text(["x = 1"], "code")})
    page = render(report)
    worst_first = sorted(texts, key=lambda lang: (-report["languages"][lang]["tokens"], lang))
    cards = re.findall(r'(?s)class="card">\s*<p><b>(\w+)</b>.*?<title>(\w+)</title>', page)
    assert cards == [(lang, lang) for lang in worst_first]
    assert [row[0] for row in tables(report)["languages"].rows] == [*worst_first, "code"]
    assert "Cost of the texts that are not parallel" in page


def test_a_run_has_parity_for_the_languages_with_test_text(texts, tmp_path):
    corpora = texts["train"] | {"lg": prose.lines("lg", 60)}
    equitok.train(corpora, "plain", tmp_path, vocab_size=400, test=texts["test"])
    report = report_of(tmp_path)
    costs = [report["languages"][lang]["tokens"] for lang in ("ar", "en")]
    assert (report["parallel_languages"], report["all"]["max_over_min"]) == (["ar", "en"], max(costs) / min(costs))


def test_a_failed_round_trip_fails_the_run_and_publishes_nothing(texts, tmp_path, monkeypatch):
    decode = equitok.Tokenizer.decode_arrow
    monkeypatch.setattr(
        equitok.Tokenizer, "decode_arrow", lambda self, ids: pc.replace_substring(decode(self, ids), "work", "wrok")
    )
    with pytest.raises(equitok.EquitokError, match="round trip"):
        equitok.train(texts["train"], "plain", tmp_path, vocab_size=300)
    assert not (tmp_path / "tokenizer").exists()


def test_the_command_knows_a_copy_of_the_dev_text_and_the_training_file(run, texts, tmp_path):
    files = {"ar": shutil.copy(texts["dev"]["ar"], tmp_path / "copy.txt"), "en": texts["train"]["en"]}
    done = runs.equitok("evaluate", run, *text_flags(files), "--baseline=plain", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert "ar (copy.txt) steered training" in done.stdout
    assert "en (en.txt) was part of the training text" in done.stdout
    assert "plain BPE" in (tmp_path / "out/report/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("recipe", ["balanced", "sarf"])
def test_the_command_agrees_with_the_reference_scorer(corpora, tmp_path, recipe):
    langs = ("ar", "en")
    equitok.train({lang: corpora / f"parallel/dev.{lang}.txt.gz" for lang in langs}, recipe, tmp_path, num_merges=3000)
    files = {lang: corpora / f"parallel/test.{lang}.txt.gz" for lang in langs}
    gold = [f"--gold={lang}={corpora}/gold/{lang}.tsv" for lang in langs]
    report = json.loads(runs.equitok("evaluate", tmp_path, *text_flags(files), *gold, "--json").stdout)

    scorer = runpy.run_path(str(corpora.parent / "score.py"))
    found = report["languages"] | {"all": report["all"]}
    for name, expected in scorer["score"](scorer["native"](tmp_path), langs).items():
        assert {key: found[name][key] for key in expected} == expected
