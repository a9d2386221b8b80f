import logging
import resource
import shutil
import subprocess
import sys

import pytest

import equitok
import prose
import runs
from equitok.pipeline import tables
from equitok.storage.folder import open_folder


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return prose.write(tmp_path_factory.mktemp("text"))


@pytest.fixture(scope="module")
def finished(files, tmp_path_factory):
    run = tmp_path_factory.mktemp("finished")
    equitok.train(files, out=run, **runs.SMALL_SARF)
    return run


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


@pytest.fixture
def redone(files, run, caplog):
    def train(corpora=files, **changes):
        caplog.clear()
        with caplog.at_level(logging.INFO, "equitok"):
            settings = runs.SMALL_SARF | changes
            if settings.get("morphemes") == "off":
                del settings["codes"]
            equitok.train(corpora, out=run, **settings)
        return [message.split(":")[0] for message in caplog.messages if message.endswith(": started")]

    return train


def test_the_same_command_does_nothing_again(redone, run):
    before = runs.published(run)
    assert redone() == []
    assert runs.published(run) == before


def test_a_change_redoes_just_the_stages_that_depend_on_it(redone, files, tmp_path):
    assert redone(vocab_size=650) == ["merge", "assemble", "evaluate"]
    assert redone(vocab_size=650, codes=30) == ["map", "rewrite", "count", "merge", "assemble", "evaluate"]
    assert redone(files | {"en": prose.lines("en", 500, seed=1)})[:2] == ["read", "sample"]


def test_files_of_stages_that_are_no_longer_wanted_go(redone, run):
    redone(morphemes="off")
    assert not (run / "morfessor").exists()
    assert "morf_map.json" not in runs.tokenizer_files(run)


def test_a_deleted_output_comes_back(redone, run, finished):
    shutil.rmtree(run / "tokenizer")
    assert redone() == []
    assert runs.tokenizer_files(run) == runs.tokenizer_files(finished)


def test_freed_tables_are_made_again_only_when_needed(redone, run):
    assert tables.free(run) > 0
    with pytest.raises(equitok.EquitokError, match="no table 'words'"):
        tables.read(run, "words")
    assert redone() == []
    assert "count" in redone(vocab_size=650)


_KILLED_IN_A_STAGE = """
import dataclasses, os, signal, sys
from equitok.cli import main
from equitok.pipeline.runner import STAGES

stage = STAGES[sys.argv[1]]
def work_then_die(context):
    stage.run(context)
    os.kill(os.getpid(), signal.SIGKILL)
STAGES[stage.name] = dataclasses.replace(stage, run=work_then_die)
main(sys.argv[2:])
"""


@pytest.mark.parametrize(
    "stage", ["read", "sample", "lexicon", "morphology", "map", "rewrite", "count", "merge", "assemble", "evaluate"]
)
def test_a_run_killed_in_any_stage_resumes_to_the_same_bytes(stage, files, finished, tmp_path):
    flags = ["train", "--in-process", f"--out={tmp_path}", *runs.SMALL_SARF_FLAGS, *runs.lang_flags(files)]
    assert subprocess.run([sys.executable, "-c", _KILLED_IN_A_STAGE, stage, *flags], check=False).returncode == -9
    assert not (tmp_path / "tokenizer").exists()
    equitok.train(files, out=tmp_path, **runs.SMALL_SARF)
    assert runs.tokenizer_files(tmp_path) == runs.tokenizer_files(finished)


def test_a_write_that_fails_is_one_line_and_leaves_the_earlier_run(files, run):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    before = runs.published(run)
    flags = ["--in-process", "--recipe=plain", "--vocab-size=900", f"--out={run}", *runs.lang_flags(files)]
    result = runs.equitok("train", *flags, preexec_fn=limit_file_size)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(f"error: {run}")
    assert "Free some space" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert runs.published(run) == before


def test_a_disk_that_fills_while_publishing_changes_nothing(redone, run, monkeypatch):
    before, copy = runs.published(run), shutil.copyfile
    monkeypatch.setattr(shutil, "copyfile", lambda a, b: copy(a, "/dev/full" if a.name == "report.html" else b))
    with pytest.raises(OSError, match="No space left"):
        redone(vocab_size=650)
    assert runs.published(run) == before


def test_an_unwritable_folder_is_refused(files):
    with pytest.raises(equitok.EquitokError, match=r"Cannot write to .*--out"):
        equitok.train(files, "plain", "/dev/null/run")


def test_a_second_run_on_one_folder_is_refused(files, run):
    with open_folder(run):
        result = runs.equitok("train", "--in-process", f"--out={run}", *runs.lang_flags(files))
    assert result.returncode == 1
    assert "Another Equitok is writing" in result.stderr


def test_files_that_others_put_in_a_run_stay(redone, run):
    theirs = [run / "notes.txt", run / "tokenizer" / "config.json", run / "morfessor" / "mine.txt"]
    for path in theirs:
        path.write_text("{}")
    redone(morphemes="off")
    tables.free(run)
    assert [path.read_text() for path in theirs] == ["{}"] * 3


@pytest.mark.parametrize("name", ["manifest.json", "tokenizer/tokenizer.json", "training/merges.txt"])
def test_a_file_that_others_wrote_is_never_overwritten(name, files, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(equitok.EquitokError, match="did not write it"):
        equitok.train(files, "plain", tmp_path, vocab_size=300)
    assert runs.published(tmp_path) == {tmp_path / name: b"{}"}


def test_training_into_a_folder_of_token_shards_is_refused(files, finished, tmp_path):
    assert (
        runs.equitok("tokenize", finished, "--in-process", *runs.lang_flags(files), "--out", tmp_path).returncode == 0
    )
    before = runs.published(tmp_path)
    with pytest.raises(equitok.EquitokError, match="holds token shards"):
        equitok.train(files, "plain", tmp_path, vocab_size=300)
    assert runs.published(tmp_path) == before


def test_a_run_copied_without_its_hidden_folder_can_be_trained_again(redone, run, finished):
    shutil.rmtree(run / ".equitok")
    assert "read" in redone()
    assert runs.tokenizer_files(run) == runs.tokenizer_files(finished)


def test_a_run_copied_without_its_hidden_folder_still_takes_no_other_output(run, finished, files):
    shutil.rmtree(run / ".equitok")
    before = runs.published(run)
    with pytest.raises(equitok.EquitokError, match="holds a training run"):
        equitok.resize(finished, 600, run)
    assert "holds a training run" in runs.equitok("evaluate", run, f"--text=en={files['en']}", f"--out={run}").stderr
    assert runs.published(run) == before
