"""Which files a path stands for, their fingerprints, and the small files beside a corpus."""

import gzip
import os
import threading

import pytest

from corpus_files import FORMS, sources, texts, write
from equitok import EquitokError, reading
from equitok.reading.listing import warn_of_skipped
from equitok.reading.records import Request
from equitok.reading.sources import as_source
from equitok.settings import Settings, recipes
from equitok.storage.files import write_files


@pytest.fixture
def tree(tmp_path):
    for name in ("a.txt", "sub/deep/b.txt", "_c.txt", ".hidden/d.txt", "README.md", "[a].txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "sub" / "circle").symlink_to(tmp_path)
    return tmp_path


def test_a_folder_is_read_with_its_subfolders_and_skips_are_listed(tree):
    assert texts(tree) == ["[a].txt\n", "a.txt\n", "sub/deep/b.txt\n"]
    assert sources(tree)[0].skipped == tuple(str(tree / name) for name in (".hidden", "README.md", "_c.txt"))


def test_a_file_named_outright_is_read(tree):
    assert texts(tree / "_c.txt") + texts(f"file://{tree}/.hidden") == ["_c.txt\n", ".hidden/d.txt\n"]


def test_a_path_that_exists_is_not_a_glob(tree):
    assert texts(tree / "[a].txt") == ["[a].txt\n"]
    assert texts(tree / "[ab].txt") + texts(tree / "s*/deep/*.txt") == ["a.txt\n", "sub/deep/b.txt\n"]


def test_nothing_to_read_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="No such file or folder"):
        sources(tmp_path / "*.txt")
    (tmp_path / "_only").touch()
    with pytest.raises(EquitokError, match=r"No files to read.*_only"):
        sources(tmp_path)


def test_a_pipe_can_be_read_twice(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=["a\n"], daemon=True).start()
    assert texts(tmp_path / "pipe", spool=tmp_path) == ["a\n"]


def test_underscores_hide_files_except_in_source_code(tmp_path):
    names = ["__init__.py", "_internal/core.py", "_internal/notes.txt", "_SUCCESS", "__pycache__/a.py", "main.py"]
    write_files(tmp_path, dict.fromkeys(names, b"a = 1"))
    assert [file.name for file in sources(tmp_path)[0].files] == ["__init__.py", "_internal/core.py", "main.py"]


@pytest.mark.parametrize("glob", ["", "/*", "/**/*.arrow"])
@pytest.mark.parametrize("state", [b'{"_data_files": [{"filename": "data-0.arrow"}]}', b"{}"])
def test_a_saved_dataset_gives_its_rows_once(tmp_path, glob, state):
    table = next(form for name, form in FORMS.items() if name.endswith(".arrow"))(["one"])
    files = {"data-0.arrow": table, "cache-12ab.arrow": table, "state.json": state, "dataset_info.json": b"{}"}
    write_files(tmp_path / "train", files)
    assert texts(f"{tmp_path}{glob}") == ["one\n"]


def test_planning_opens_one_file_and_a_misjudged_file_is_read_once(tmp_path, monkeypatch):
    lines = [f"Line number {number}." for number in range(300)]
    write_files(
        tmp_path,
        {"a.txt": "\n".join(lines).encode(), "b.txt": FORMS["a.txt.gz"](lines), "c": FORMS["a.parquet"](lines[:9])},
    )
    opened, open_file = set(), os.open
    monkeypatch.setattr(os, "open", lambda path, *rest: opened.add(path) or open_file(path, *rest))
    assert len(reading.splits(sources(tmp_path), Settings(partitions=40))) > 30
    assert opened == {tmp_path / "a.txt"}
    assert texts(tmp_path, partitions=40) == [f"{line}\n" for line in lines * 2 + lines[:9]]


@pytest.mark.parametrize("size", [10, 2_000_000])
def test_the_fingerprint_follows_the_content(tmp_path, size):
    def fingerprint(content):
        (tmp_path / "a.txt").write_text(content * size)
        os.utime(tmp_path / "a.txt", ns=(1, 1))
        return sources(tmp_path)[0].fingerprint()

    assert fingerprint("a\n") == fingerprint("a\n") != fingerprint("b\n")


def test_an_iterable_has_the_same_fingerprint_wherever_it_is_spooled(tmp_path):
    first, second, other = (sources([text], spool=tmp_path / str(i))[0].fingerprint() for i, text in enumerate("aab"))
    assert first == second != other


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_small_files_are_as_tolerant_as_corpora(tmp_path, encoding, pack):
    (tmp_path / "dev").write_bytes(pack("a b\r\n\r\nx\u2028y\x85\rكتب\n".encode(encoding)))
    assert reading.read_lines(tmp_path / "dev") == ["a b", "", "x\u2028y\x85", "كتب"]


def test_a_bad_small_file_is_named(tmp_path):
    (tmp_path / "dev").write_bytes(b"a\n\xff\n")
    with pytest.raises(EquitokError, match="dev:2 is not valid UTF-8"):
        reading.read_text(tmp_path / "dev")
    with pytest.raises(FileNotFoundError, match="absent"):
        reading.read_text(tmp_path / "absent")


def test_skipped_files_get_a_warning_unless_they_are_sparks_markers(caplog):
    warn_of_skipped(["a/_SUCCESS", "a/.part-0.parquet.crc"])
    warn_of_skipped(["a/_SUCCESS", *(f"a/_{number}" for number in range(7))])
    assert caplog.messages == ["Skipped as not data: a/_0, a/_1, a/_2, a/_3, a/_4 and 2 more"]


def test_documents_are_remembered_only_inside_the_block(tmp_path):
    (path := tmp_path / "dev.txt").write_text("one\n")
    with reading.remembering_documents():
        reading.read_documents(path).clear()
        path.write_text("two\n")
        assert reading.read_documents(path) == ["one"]
    assert reading.read_documents(path) == ["two"]


def test_source_code_named_like_a_licence_is_read(tmp_path):
    for name in ("LICENSE.txt", "license.py", "Readme.java"):
        (tmp_path / name).write_text("a = 1\n")
    assert [file.name for file in sources(tmp_path)[0].files] == ["Readme.java", "license.py"]


@pytest.mark.parametrize(
    ("name", "value", "fitting"),
    [
        ("document", "paragraph", {"a.txt"}),
        ("document", "line", {"a.txt"}),
        ("encoding", "cp1252", {"a.txt", "a.csv", "a.jsonl"}),
        ("quoting", "none", {"a.csv"}),
        ("text_field", "TEXT", {"a.csv", "a.jsonl", "a.parquet"}),
    ],
)
def test_a_setting_for_a_kind_of_file_is_refused_unless_some_input_is_of_that_kind(tmp_path, name, value, fitting):
    files = {form: write(tmp_path, form, ["one", "two"]) for form in ("a.txt", "a.csv", "a.jsonl", "a.parquet")}
    settings = recipes.load("plain", {name: value})
    for form, file in files.items():
        if form in fitting:
            assert reading.resolve({"xx": [file]}, settings, tmp_path)
        else:
            with pytest.raises(EquitokError, match=f"{name} would have no effect"):
                reading.resolve({"xx": [file]}, settings, tmp_path)
            assert reading.resolve({"xx": [file]}, Settings(**{name: value}), tmp_path)  # as a recipe would set it
    assert reading.resolve({"xx": [tmp_path]}, settings, tmp_path)
    assert reading.resolve({"xx": list(files.values())}, settings, tmp_path)


@pytest.mark.parametrize(("name", "version"), [("hf://datasets/a/b@v1", None), ("hf://datasets/a/b/table@v1", 1)])
def test_a_tag_on_the_hub_is_not_a_version_of_a_table(tmp_path, name, version):
    assert as_source(name, Request(Settings(), "xx"), tmp_path).version == version


def test_text_field_is_refused_unless_it_applies_to_the_corpus_or_the_test_text(tmp_path):
    def resolve(test):
        settings = recipes.load("plain", {"text_field": "TEXT", "test": {"xx": write(tmp_path, test, ["a"])}})
        return reading.resolve({"xx": [write(tmp_path, "a.txt", ["a"])]}, settings, tmp_path)

    assert resolve("a.jsonl")
    with pytest.raises(EquitokError, match="text_field would have no effect"):
        resolve("a.txt")


def test_inputs_of_one_language_may_not_overlap(tree):
    with pytest.raises(EquitokError, match=r"both take in .*a\.txt"):
        reading.resolve({"xx": [tree / "a.txt", f"{tree}/*.txt"]}, Settings(), tree)
    assert reading.resolve({"xx": [tree / "a.txt", tree / "sub/deep"], "yy": [tree]}, Settings(), tree)
    assert reading.resolve({"xx": [tree / "a.txt", tree]}, Settings(deduplicate=True), tree)


def test_a_split_that_a_saved_dataset_no_longer_has_is_not_read(tmp_path):
    write_files(tmp_path, {"train/a.txt": b"kept", "old/a.txt": b"gone", "dataset_dict.json": b'{"splits": ["train"]}'})
    assert texts(tmp_path) == ["kept\n"]
