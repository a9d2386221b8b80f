"""The Delta table of ids: its log only grows, and it always has the rows that the manifest counts."""

import errno
import os
import tarfile
import threading
from pathlib import Path

import pytest
from deltalake import DeltaTable

import equitok
import prose
import runs
from corpus_files import write
from equitok.commands.tokenize import tokenize
from token_shards import DOCUMENTS, READERS, contents, read_delta

FIXTURES = Path(__file__).parents[1] / "fixtures"


def log_of(out):
    return {path.name: path.read_bytes() for path in (out / "_delta_log").glob("0*")}


@pytest.mark.parametrize("maintain", [DeltaTable.create_checkpoint, lambda table: table.optimize.compact()])
def test_a_rerun_after_maintenance_adds_commits_and_keeps_the_old_version(tmp_path, run, inputs, expected, maintain):
    out = tmp_path / "out"
    tokenize(run, inputs, out)
    maintain(DeltaTable(out))
    before, version = log_of(out), DeltaTable(out).version()
    tokenize(run, inputs, out)
    assert log_of(out) == before

    write(tmp_path / "en", "a.txt", DOCUMENTS["en"][:5])
    assert tokenize(run, inputs, out)["documents"] == len(expected["ar"]) + 5
    assert read_delta(out) == {"ar": expected["ar"], "en": expected["en"][:5]}
    assert log_of(out).items() > before.items()
    assert (DeltaTable(out).version(), read_delta(out, version)) == (version + 1, expected)


def test_a_compacted_and_vacuumed_table_keeps_its_manifest_and_is_not_encoded_again(tmp_path, run, inputs, encoded):
    out = tmp_path / "out"
    manifest = tokenize(run, inputs, out)
    (out / "stray.json").write_text("{}")
    DeltaTable(out).optimize.compact()
    DeltaTable(out).create_checkpoint()
    DeltaTable(out).vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False, full=True)
    assert not any((out / name).exists() for name in ("stray.json", *manifest["shards"]))
    assert runs.manifest(out) == manifest
    encoded.clear()
    before = log_of(out)
    assert (tokenize(run, inputs, out), encoded, log_of(out)) == (manifest, [], before)


def test_another_tokenizer_replaces_the_rows_the_type_and_the_properties(tmp_path, run, inputs, expected):
    out, wide = tmp_path / "out", equitok.Tokenizer.load(run)
    tokenize(run, inputs, out)
    DeltaTable(out).alter.set_table_properties({"delta.checkpointInterval": "7"})
    last = wide.add_special_tokens([f"<{number}>" for number in range(40_000)])[-1]
    tokenize(wide, inputs, out, eos="<39999>")
    assert read_delta(out)["en"] == [[*ids[:-1], last] for ids in expected["en"]]
    properties = DeltaTable(out).metadata().configuration
    assert (properties["equitok.eos_id"], properties["delta.checkpointInterval"]) == (str(last), "7")
    assert read_delta(out, 0) == expected


def test_another_format_replaces_the_table(tmp_path, run, inputs, expected):
    out = tmp_path / "out"
    for form in ("delta", "megatron", "delta"):
        manifest = tokenize(run, inputs, out, form=form)
        assert READERS[form](out) == expected
        blends = ["train.blend"] if form == "megatron" else []
        assert {path.name for path in out.glob("[!._]*")} == {"manifest.json", *manifest["shards"], *blends}
        assert (out / "_delta_log").exists() == (form == "delta")


@pytest.mark.parametrize("changes", [{}, {"eos": False}, {"form": "megatron"}])
def test_a_table_that_others_changed_is_refused_even_once_its_log_is_cleaned(tmp_path, run, inputs, changes):
    out = tmp_path / "out"
    tokenize(run, inputs, out)
    DeltaTable(out).delete("lang = 'en'")
    DeltaTable(out).create_checkpoint()
    for _ in range(2):
        before = runs.published(out)
        with pytest.raises(equitok.EquitokError, match="others wrote to"):
            tokenize(run, inputs, out, **changes)
        assert runs.published(out) == before
        (out / "_delta_log" / f"{0:020}.json").unlink(missing_ok=True)


@pytest.mark.parametrize("obstacle", ["percent sign", "no hard links"])
def test_a_folder_that_deltalake_cannot_commit_to_gets_its_commits(tmp_path, monkeypatch, run, inputs, obstacle):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    out = tmp_path / ("a%41" if obstacle == "percent sign" else "a")
    if obstacle == "no hard links":
        monkeypatch.setattr(os, "link", refuse)
    tokenize(run, inputs, out)
    tokenize(run, {"ar": inputs["ar"]}, out)
    assert list(read_delta(out.rename(tmp_path / "plain"))) == ["ar"]


@pytest.mark.parametrize("form", READERS)
def test_a_bucket_gets_the_local_bytes_and_resumes(tmp_path, s3, run, inputs, expected, encoded, form):
    tokenize(run, inputs, tmp_path / "here", form=form, partitions=4)
    tokenize(run, inputs, s3.uri("out", "s3a"), form=form, partitions=4)
    assert contents(s3.download("out", tmp_path / "first")) == contents(tmp_path / "here")
    if form == "megatron":
        assert s3.get("out/train.blend").decode().split()[1].startswith(f"{s3.uri('out')}/ar-")
    tokenize(run, inputs, s3.uri("out"), form=form)
    encoded.clear()
    tokenize(run, {"ar": inputs["ar"]}, s3.uri("out"), form=form)
    assert (encoded, READERS[form](s3.download("out", tmp_path / "copy"))) == ([], {"ar": expected["ar"]})
    assert s3.names("out/.equitok") == ["state.json"]


def piped(path, lang):
    """A pipe is known by its content alone, and so is the same input on any machine."""
    os.mkfifo(path)
    threading.Thread(target=path.write_text, args=["\n".join(prose.lines(lang, 20)), "utf-8"], daemon=True).start()
    return path


def unpack(folder, *archives):
    for archive in ("format-1/plain.tar.xz", *archives):
        with tarfile.open(FIXTURES / archive) as stored:
            stored.extractall(folder, filter="data")


@pytest.mark.parametrize("archive", ["tokens-1.tar.xz", "tokens-2.tar.xz"])
@pytest.mark.parametrize(("name", "again"), [("delta", []), ("megatron", []), ("stopped", ["001-00000"])])
def test_stored_shards_open_and_resume(tmp_path, encoded, archive, name, again):
    unpack(tmp_path, archive)
    run, out, form = tmp_path / "plain", tmp_path / name, "megatron" if name == "megatron" else "delta"
    expected = {lang: equitok.Tokenizer.load(run).encode_batch(prose.lines(lang, 20)) for lang in ("ar", "en")}
    assert name == "stopped" or READERS[form](out) == expected
    before = log_of(out)
    tokenize(run, {lang: piped(tmp_path / lang, lang) for lang in expected}, out, form=form, eos=False)
    assert (encoded, READERS[form](out)) == (again, expected)
    more = piped(tmp_path / "more", "en")
    tokenize(run, {"ar": [piped(tmp_path / "again", "ar"), more]}, out, form=form, eos=False)
    assert READERS[form](out) == {"ar": expected["ar"] + expected["en"]}
    assert log_of(out).items() >= before.items()


def test_a_shard_of_format_1_is_not_kept_if_its_input_now_reads_differently(tmp_path, encoded):
    unpack(tmp_path, "tokens-1.tar.xz")
    state = tmp_path / "megatron" / ".equitok" / "state.json"
    state.write_text(state.read_text().replace('"empty": 0', '"empty": 1', 1))
    inputs = {lang: piped(tmp_path / lang, lang) for lang in ("ar", "en")}
    tokenize(tmp_path / "plain", inputs, tmp_path / "megatron", form="megatron", eos=False)
    assert (encoded, len(contents(tmp_path / "megatron"))) == (["000-00000"], 4)
