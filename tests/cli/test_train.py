import os
import pty
import re
import subprocess

import pytest

import prose
import runs


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    prose.write(folder)
    (folder / "empty.txt").touch()
    (folder / "short.txt").write_text("one line\n")
    return folder


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--lang en=missing.txt", "missing.txt"),
        ("--lang en=empty.txt", "empty"),
        ("--lang en.txt", "LANG=PATH"),
        ("--lang ../up=en.txt", "cannot name a language"),
        ("--lang en=en.txt --set nonsense=1", "Unknown setting 'nonsense'"),
        ("--lang en=en.txt --recipe nonsense", "No recipe 'nonsense'"),
        ("--lang en=en.txt --vocab-size 100", "100"),
        ("--lang en=en.txt --recipe sarf --vocab-size 5000", "too small"),
        ("--lang en=en.txt --share eng=2", "Did you mean en?"),
        ("--lang en=en.txt --lang ar=ar.txt --dev en=en.txt --dev ar=short.txt", "600"),
        ("--lang en=en.txt --in-process --master local", "not both"),
    ],
)
def test_a_mistake_is_one_line_before_spark_starts(flags, cause, text, tmp_path):
    no_java = os.environ | {"JAVA_HOME": str(tmp_path)}
    result = runs.equitok("train", *flags.split(), "--out", tmp_path / "run", cwd=text, env=no_java)
    assert result.returncode != 0
    [line] = result.stderr.splitlines()
    assert line.startswith("error: ")
    assert cause in line
    assert not (tmp_path / "run").exists()


def test_a_run_closes_with_its_accounts(text, tmp_path):
    result = runs.equitok("train", "--in-process", "--lang=en=en.txt", "--vocab-size=400", "--out", tmp_path, cwd=text)
    assert result.stdout.splitlines()[1].split() == ["en", "600", "600", "0", "0", "0"]
    assert "(400 tokens)" in result.stdout
    assert "merge: done in" in result.stderr
    assert "\r" not in result.stderr


def test_a_run_says_what_it_left_unread_and_where_its_tokenizer_runs(tmp_path):
    files = [prose.write(tmp_path / "en" / str(number), ["en"], 50)["en"] for number in range(4)]
    size = files[0].stat().st_size
    flags = [
        "--recipe=plain",
        "--vocab-size=300",
        "--phrases=5",
        f"--set=read_limit={size}",
        f"--lang=en={tmp_path}/en",
    ]
    result = runs.equitok("train", "--in-process", *flags, "--out", tmp_path / "run")
    unread = runs.manifest(tmp_path / "run")["stages"]["read"]["unread"]["en"]["bytes_not_read"]
    assert unread == pytest.approx(3 * size, rel=0.1)
    assert f"en: read_limit left {unread:,} of {4 * size:,} stored bytes unread." in result.stdout
    assert re.search(r"Runs in: transformers.* Not in: llama\.cpp \(phrases\)", result.stdout)


def test_a_terminal_gets_a_bar(text, tmp_path):
    screen, terminal = pty.openpty()
    flags = ["--in-process", "--recipe=plain", "--lang=en=en.txt", "--vocab-size=300", "--out", tmp_path]
    subprocess.run(["stty", "cols", "80", "rows", "24"], stdin=terminal, check=True)
    subprocess.run(runs.command("train", *flags), cwd=text, stderr=terminal, check=True)
    os.close(terminal)
    assert "read:   0%|" in os.read(screen, 1 << 16).decode()
    os.close(screen)
