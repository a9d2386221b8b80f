"""`equitok evaluate` and `equitok.evaluate`: their paths, forms of text and exit status."""

import json

import pytest
from click.testing import CliRunner

import equitok
from equitok.cli.evaluate import command
from equitok.commands.audit import audit
from equitok.commands.evaluate import evaluate


def invoke(*arguments):
    return CliRunner().invoke(command, [*map(str, arguments)])


def test_every_path_may_be_a_uri(s3, run, texts, tmp_path):
    (tmp_path / "gold.tsv").write_text("unlocked\tun lock ed\nworkers\twork ers\n")
    (tmp_path / "truth.txt").write_text("lock\nwork\n")
    files = {"run": run, "dev.txt": texts["dev"]["en"], "gold.tsv": tmp_path / "gold.tsv"}
    files |= {"truth.txt": tmp_path / "truth.txt", "other.json": run / "tokenizer/tokenizer.json"}

    def measured(place, out):
        baselines = ["plain", place["other.json"]]
        sides = {"gold": {"en": place["gold.tsv"]}, "truth": place["truth.txt"], "fit": {"en": place["dev.txt"]}}
        return evaluate(place["run"], {"en": place["dev.txt"]}, baselines=baselines, out=out, **sides)

    uris = {name: s3.put(name, path, "s3a") for name, path in files.items()}
    here, there = measured(files, None), measured(uris, s3.uri("out"))
    for ours, theirs in zip((here, *here["baselines"]), (there, *there["baselines"]), strict=True):
        assert ours["languages"] == theirs["languages"]
    assert (there["name"], there["texts"]["en"]["role"]) == (uris["run"], "steered")
    assert json.loads(s3.get("out/report/report.json"))["languages"] == here["languages"]
    assert audit(uris["run"], {"en": uris["dev.txt"]})["findings"] == audit(run, {"en": files["dev.txt"]})["findings"]


def test_text_field_reaches_the_text_and_other_settings_are_refused(run, texts, tmp_path):
    lines = texts["test"]["ar"].read_text(encoding="utf-8").splitlines()
    (tmp_path / "ar.jsonl").write_text("".join(json.dumps({"body": line}) + "\n" for line in lines))
    done = invoke(run, f"--text=ar={tmp_path}/ar.jsonl", "--set=text_field=body", "--json")
    assert json.loads(done.stdout)["languages"] == evaluate(run, {"ar": texts["test"]["ar"]})["languages"]
    assert "no setting 'encoding'" in invoke(run, f"--text=ar={tmp_path}/ar.jsonl", "--set=encoding=cp1256").output


def test_a_failed_round_trip_makes_the_command_fail(run, texts, monkeypatch):
    monkeypatch.setattr("equitok.evaluation.Subject.normalized", lambda _, lines: lines[::-1])
    done = invoke(run, f"--text=en={texts['test']['en']}")
    assert done.exit_code == 1
    assert "60 lines do not survive" in done.output


def test_the_plain_baseline_needs_a_run(run, texts):
    with pytest.raises(equitok.EquitokError, match="name the tokenizer by its run"):
        evaluate(equitok.Tokenizer.load(run), {"en": texts["test"]["en"]}, baselines=["plain"])


def test_a_label_names_a_baseline_and_a_path_may_hold_an_equals_sign(run, texts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "size=500").symlink_to(run)
    given = [f"Old model={run}", "size=500", f"{tmp_path}/size=500", "BPE=plain", "Linked=size=500"]
    done = invoke(run, f"--text=en={texts['test']['en']}", "--json", *(f"--baseline={each}" for each in given))
    names = [each["name"] for each in json.loads(done.stdout)["baselines"]]
    assert names == ["Old model", "size=500", f"{tmp_path}/size=500", "BPE", "Linked"]
    assert evaluate(run, texts["test"], baselines={"Old": run})["baselines"][0]["name"] == "Old"
    with pytest.raises(equitok.EquitokError, match="Two baselines are named 'A'"):
        evaluate(run, texts["test"], baselines=["A=plain", f"A={run}"])


def test_a_report_is_not_written_among_the_text(run, tmp_path):
    (tmp_path / "en.txt").write_text("Some text.\n")
    with pytest.raises(equitok.EquitokError, match="overlaps"):
        evaluate(run, {"en": tmp_path}, out=tmp_path)
    assert evaluate(run, {"en": tmp_path / "en.txt"}, out=tmp_path)["texts"]["en"]["lines"] == 1


def test_text_field_is_refused_for_plain_text(run, texts):
    with pytest.raises(equitok.EquitokError, match="text_field would have no effect"):
        evaluate(run, texts["test"], text_field="body")


def test_the_text_of_a_language_named_code_keeps_its_lines(run, tmp_path):
    (tmp_path / "a.txt").write_text(code := "def f():\n\n    return 1")
    assert evaluate(run, {"code": tmp_path / "a.txt"})["texts"]["code"]["chars"] == len(code)
