"""What release 1.0 (commit ab450c9) learned and stored."""

import json
import pickle
import tarfile
from pathlib import Path

import pytest

import equitok
import prose
import released

FIXTURES = Path(__file__).parent / "fixtures" / "release-1.0"
RESULTS = json.loads((FIXTURES / "expected.json").read_bytes())["results"]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    with tarfile.open(FIXTURES / "stored.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "stored"


@pytest.mark.parametrize("recipe", released.LANGUAGES)
def test_a_recipe_learns_the_same_tokens_with_the_same_ids(recipe):
    assert released.result(released.train(recipe)) == RESULTS[recipe]


def test_pickled_tokenizers_load(stored):
    whole = pickle.loads((stored / "tokenizers.pickle").read_bytes())
    assert {recipe: released.result(tokenizer) for recipe, tokenizer in whole.items()} == {
        recipe: RESULTS[recipe] for recipe in released.LANGUAGES
    }
    assert released.result(pickle.loads((stored / "mapped.pickle").read_bytes())) == RESULTS["stopped"]


@pytest.mark.parametrize("run", ["stopped", "finished"])
def test_a_stored_run_goes_on_to_the_same_tokenizer(stored, run):
    before = {file.name: file.read_bytes() for file in (stored / run).glob("tokenizer/*")}
    assert ("Its tokenizer stays in" in released.train_from_pipe(stored / run).stderr) == (run == "finished")
    assert {file.name: file.read_bytes() for file in (stored / run).glob("tokenizer-1*/*")} == before
    assert released.result(equitok.Tokenizer.load(stored / run)) == RESULTS["stopped"]


def test_a_run_whose_manifest_has_removed_settings_evaluates_resizes_and_cleans(stored):
    run, text = stored / "finished", prose.write(stored / "text", ["en"], 20)
    assert {"digit_runs", "log_every"} <= json.loads((run / "manifest.json").read_bytes())["settings"].keys()
    assert equitok.evaluate(run, text, baselines=["plain"])["languages"]["en"]["round_trip_failures"] == 0
    size = equitok.Tokenizer.load(run).vocab_size
    assert equitok.resize(run, size - 10, stored / "smaller").vocab_size == size - 10
    assert equitok.clean(run) > 0
    assert not list(run.rglob("excerpt.arrow"))
