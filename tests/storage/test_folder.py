"""An output folder beside writers that were killed or are still at work."""

import shutil

import equitok
from equitok.storage import files
from equitok.storage.folder import Folder


def test_a_file_that_is_renamed_during_a_listing_is_left_out(tmp_path, monkeypatch):
    (tmp_path / "a.bin").write_bytes(b"abc")
    monkeypatch.setattr(files, "files_below", lambda _: [".b.bin.partial", "a.bin"])
    assert files.sizes_below(tmp_path) == {"a.bin": 3}


def test_clean_removes_the_text_that_a_run_was_publishing_when_it_was_killed(tmp_path, monkeypatch):
    install, killed = Folder._install, tmp_path / "killed"

    def copying(folder, *arguments):
        if not killed.exists():
            shutil.copytree(folder.root, killed)
        install(folder, *arguments)

    monkeypatch.setattr(Folder, "_install", copying)
    documents = [f"Patient {number} was told the result." for number in range(200)]
    equitok.train({"en": documents}, "plain", tmp_path / "run", algorithm="repair", vocab_size=300)
    assert len(list(killed.rglob("grammar.parquet"))) == 2
    equitok.clean(killed)
    assert list(killed.rglob("grammar.parquet")) == []
