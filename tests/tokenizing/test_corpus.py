"""`equitok tokenize`, in process."""

import hashlib
import json
import resource
import shutil
import subprocess
from itertools import tee
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import equitok
import runs
from corpus_files import write
from equitok.commands.tokenize import tokenize
from equitok.tokenizing import corpus, joining, units
from token_shards import DOCUMENTS, READERS, contents

forms = pytest.mark.parametrize("form", READERS)


@forms
def test_the_command_writes_the_ids_of_tokenizers_with_totals_and_hash(tmp_path, run, inputs, expected, form):
    flags = [f"--lang={lang}={path}" for lang, (path,) in inputs.items()]
    out = tmp_path / "out"
    done = runs.equitok("tokenize", run, *flags, "--out", out, "--format", form, "--in-process", "--set=partitions=3")
    assert done.returncode == 0, done.stderr
    assert READERS[form](out) == expected
    tokenizer, manifest = equitok.Tokenizer.load(run), runs.manifest(out)
    for lang, documents in expected.items():
        assert [tokenizer.decode(ids[:-1]) for ids in documents] == DOCUMENTS[lang]
        assert manifest["languages"][lang]["tokens"] == sum(map(len, documents))
        assert f"{sum(map(len, documents)):,}" in done.stdout
    assert manifest["tokenizer_sha256"] == hashlib.sha256((run / "tokenizer/tokenizer.json").read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("form", "size", "kind"),
    [("megatron", 65536, "uint16"), ("megatron", 65537, "int32"), ("delta", 32768, "int16"), ("delta", 32769, "int32")],
)
def test_ids_are_as_wide_as_the_last_one_needs(tmp_path, run, inputs, form, size, kind):
    tokenizer = equitok.Tokenizer.load(run)
    added = [f"<{number}>" for number in range(tokenizer.vocab_size, size)]
    tokenizer.add_special_tokens(added)
    tokenizer.save(tmp_path / "wide")
    assert tokenize(tmp_path / "wide", inputs, tmp_path / "out", form=form, eos=added[-1])["id_type"] == kind
    assert READERS[form](tmp_path / "out")["ar"][0][-1] == size - 1


@forms
def test_a_table_under_a_rewriter_decodes_to_its_documents(tmp_path, form):
    tokenizer = equitok.train(DOCUMENTS, out=tmp_path / "run", **runs.SMALL_SARF)
    rows = [{"lang": "en", "text": "\ufefftwo\r\nlines \ue000\n"}, {"lang": "ar", "text": DOCUMENTS["ar"][0]}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    tokenize(tmp_path / "run", {None: [tmp_path / "a.jsonl"]}, tmp_path / "out", form=form, eos=False)
    decoded = {lang: tokenizer.decode(ids) for lang, (ids,) in READERS[form](tmp_path / "out").items()}
    assert decoded == {row["lang"]: row["text"] for row in rows}


@forms
def test_a_failed_job_commits_nothing_and_resumes(tmp_path, monkeypatch, run, inputs, expected, encoded, form):
    out, encode = tmp_path / "out", corpus.encode_split
    if form == "megatron":  # a Delta table resumes by split too
        inputs["en"] = tmp_path / "table"
        for part in range(3):
            rows = pa.table({"text": DOCUMENTS["en"][part::3]})
            write_deltalake(
                inputs["en"], rows.append_column("part", [[part] * len(rows)]), partition_by="part", mode="append"
            )
        expected["en"] = [ids for part in range(3) for ids in expected["en"][part::3]]

    def failing(job, mark, assignment, *rest):
        if assignment.name == "001-00002":
            raise OSError("the disk is gone")
        return encode(job, mark, assignment, *rest)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="the disk is gone"):
        patch.setattr(corpus, "encode_split", failing)
        tokenize(run, inputs, out, partitions=3, form=form)
    assert not {"manifest.json", "train.blend", "_delta_log"} & {path.name for path in out.iterdir()}
    finished = len(encoded)
    tokenize(run, inputs, out, partitions=3, form=form)
    assert finished and "001-00002" in encoded[finished:] and len(set(encoded)) == len(encoded)
    assert "001-00000" in encoded[:finished]
    assert READERS[form](out) == expected
    before, count = runs.published(out), len(encoded)
    tokenize(run, inputs, out, partitions=3, form=form)
    assert (len(encoded), runs.published(out)) == (count, before)


@forms
def test_two_attempts_share_no_file_and_the_loser_is_deleted(tmp_path, monkeypatch, run, inputs, expected, form):
    encode, names = corpus.encode_split, []

    def twice(job, mark, assignment, records, folder):
        receipts = [encode(job, mark, assignment, copy, folder) for copy in tee(records)]
        names.extend(name for receipt in receipts for name in receipt["pieces"][0]["shard"]["files"])
        return receipts[0]

    monkeypatch.setattr(corpus, "encode_split", twice)
    manifest = tokenize(run, inputs, tmp_path / "out", form=form)
    assert len(set(names)) == len(names) == 2 * len(manifest["shards"])
    assert {name for name in names if (tmp_path / "out" / name).exists()} == set(manifest["shards"])
    assert READERS[form](tmp_path / "out") == expected


@forms
def test_only_changed_input_and_lost_shards_are_encoded_again(tmp_path, run, inputs, expected, encoded, form):
    out = tmp_path / "out"
    tokenize(run, inputs, out, form=form)
    encoded.clear()
    write(tmp_path / "en", "a.txt", DOCUMENTS["en"][:5])
    manifest = tokenize(run, inputs, out, form=form)
    if form == "delta":
        DeltaTable(out).vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False)
    assert {path.name for path in out.glob("[!._]*")} - {"train.blend"} == {"manifest.json", *manifest["shards"]}
    (out / next(iter(manifest["shards"]))).unlink()
    tokenize(run, inputs, out, form=form)
    assert encoded == ["001-00000", "000-00000"]
    assert READERS[form](out) == {"ar": expected["ar"], "en": expected["en"][:5]}


def tables(folder, count):
    """Tables that each have 20 documents in both languages."""
    paths = [folder / f"{number}.jsonl" for number in range(count)]
    for number, path in enumerate(paths):
        rows = [{"lang": lang, "text": DOCUMENTS[lang][20 * number + row]} for row in range(20) for lang in DOCUMENTS]
        path.write_text("\n".join(map(json.dumps, rows)))
    return paths


@forms
def test_small_shards_are_joined_and_still_resume_by_input(tmp_path, run, expected, encoded, form):
    out, paths = tmp_path / "out", tables(tmp_path, 8)
    manifest = tokenize(run, {None: paths}, out, form=form)
    assert {(shard["lang"], shard["documents"]) for shard in manifest["shards"].values()} == {("ar", 160), ("en", 160)}
    assert len(contents(out)) == len(manifest["shards"])
    encoded.clear()
    paths[3].write_text(json.dumps({"lang": "en", "text": DOCUMENTS["en"][299]}))
    tokenize(run, {None: paths}, out, form=form)
    ar, en = expected["ar"], expected["en"]
    assert READERS[form](out) == {"ar": ar[:60] + ar[80:160], "en": [*en[:60], en[299], *en[80:160]]}
    assert encoded == ["003-00000"]


def test_the_number_of_shards_follows_the_tokens(tmp_path, monkeypatch, run, expected):
    monkeypatch.setattr(joining, "_LEAST_TOKENS", 1)
    monkeypatch.setattr(joining, "_MOST_FULL_SHARDS", 5)
    manifest = tokenize(run, {None: tables(tmp_path, 15)}, tmp_path / "out", form="megatron")
    assert 4 <= len(manifest["shards"]) / 2 <= 5 + len(DOCUMENTS)
    assert READERS["megatron"](tmp_path / "out") == {lang: documents[:300] for lang, documents in expected.items()}


@forms
def test_a_table_may_have_more_languages_than_a_process_has_open_files(tmp_path, run, expected, form):
    rows = [{"lang": f"l{number}", "text": text} for number, text in enumerate(DOCUMENTS["en"][:150])]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = [f"--table={tmp_path / 'a.jsonl'}", f"--format={form}", f"--out={tmp_path / 'out'}", "--in-process"]
    done = runs.equitok(
        "tokenize", run, *flags, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
    )
    assert done.returncode == 0, done.stderr
    assert READERS[form](tmp_path / "out") == {f"l{number}": [ids] for number, ids in enumerate(expected["en"][:150])}


def test_a_vast_input_has_several_splits_in_a_unit(tmp_path, monkeypatch, run, inputs, expected, encoded):
    monkeypatch.setattr(units, "_MOST_UNITS", 6)
    tokenize(run, inputs, tmp_path / "out", form="megatron", partitions=16)
    assert len(encoded) <= 6 + len(inputs)
    assert READERS["megatron"](tmp_path / "out") == expected


def test_one_version_of_a_delta_table_gives_the_same_bytes_each_time(tmp_path, run):
    for part in range(12):
        write_deltalake(tmp_path / "table", pa.table({"text": DOCUMENTS["ar"][part::12]}), mode="append")
    for number in range(3):
        tokenize(run, {"ar": tmp_path / "table"}, tmp_path / str(number), form="megatron")
    assert contents(tmp_path / "0") == contents(tmp_path / "1") == contents(tmp_path / "2")


def test_source_code_keeps_its_lines_and_a_text_file_its_columns(tmp_path, run):
    source, line = "def f(x):\n\n    return x\n", "1914\tWren\tThe harbour wall was built up again that year."
    for name, text in {"code/a.py": source, "en/a.txt": "A line.\n" * 99, "en/b.txt": f"{line}\n" * 5}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    tokenize(run, {lang: tmp_path / lang for lang in ("code", "en")}, tmp_path / "out", eos=False)
    tokenizer, found = equitok.Tokenizer.load(run), READERS["delta"](tmp_path / "out")
    assert (found["code"], found["en"][-1]) == ([tokenizer.encode(source)], tokenizer.encode(line))


def test_the_output_overlaps_neither_an_input_nor_the_tokenizer(tmp_path, run, inputs):
    model = shutil.copytree(run / "tokenizer", tmp_path / "models" / "a")
    for out in (tmp_path / "en", tmp_path / "en" / "ids", model, model / "ids", model.parent):
        before = sorted(tmp_path.rglob("*"))
        with pytest.raises(equitok.EquitokError, match="overlaps"):
            tokenize(model, {"en": tmp_path / "en"}, out)
        assert sorted(tmp_path.rglob("*")) == before


def test_rejects_are_counted_stored_and_limited(tmp_path, run):
    (tmp_path / "a.txt").write_bytes("é\n\n".encode() + b"\xff\n")
    arguments = run, {"en": [tmp_path / "a.txt"]}, tmp_path / "out"
    with pytest.raises(equitok.EquitokError, match=r"1 of 3 records in en were rejected.*a\.txt:3: invalid UTF-8"):
        tokenize(*arguments)
    counts = tokenize(*arguments, max_rejected=0.5)["languages"]["en"]
    assert [counts[name] for name in ("read", "documents", "empty", "rejected")] == [3, 1, 1, 1]
    assert pq.read_table(next((tmp_path / "out" / "_rejected").iterdir()))["raw"].to_pylist() == [b"\xff"]


def test_files_of_others_are_left_alone(tmp_path, run, inputs):
    write_deltalake(tmp_path / "table", pa.table({"mine": [1]}))
    (tmp_path / "shards").mkdir()
    (tmp_path / "shards" / "train.blend").write_text("mine")
    shutil.copytree(run, tmp_path / "run")
    for name, form in (("table", "delta"), ("shards", "megatron"), ("run", "delta")):
        before = runs.published(tmp_path / name)
        with pytest.raises(equitok.EquitokError, match="another --out"):
            tokenize(run, inputs, tmp_path / name, form=form)
        assert runs.published(tmp_path / name) == before
    (tmp_path / "shards" / "train.blend").rename(tmp_path / "shards" / "ar-000-00000-0123456789abcd.bin")
    tokenize(run, inputs, tmp_path / "shards", form="megatron")
    assert (tmp_path / "shards" / "ar-000-00000-0123456789abcd.bin").read_text() == "mine"


def test_a_language_from_a_table_cannot_leave_the_folder(tmp_path, run):
    (tmp_path / "a.csv").write_text("lang,text\n../x,a\n")
    with pytest.raises(equitok.EquitokError, match="cannot name a language"):
        tokenize(run, {None: [tmp_path / "a.csv"]}, tmp_path / "out", form="megatron")


@forms
def test_a_full_disk_is_reported_with_its_path(tmp_path, run, inputs, form):
    flags = [f"--lang=en={inputs['en'][0]}", f"--format={form}", f"--out={tmp_path / 'out'}", "--in-process"]
    limit = resource.RLIMIT_FSIZE, (3000, 3000)
    done = runs.equitok("tokenize", run, *flags, preexec_fn=lambda: resource.setrlimit(*limit))
    assert done.stderr.startswith(f"error: {tmp_path / 'out'}"), done.stderr
    assert ("Free some space" in done.stderr, runs.published(tmp_path / "out")) == (True, {})


def test_a_full_standard_output_is_named(run, inputs):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(runs.command("encode", run, *inputs["en"]), stdout=full, stderr=subprocess.PIPE)
    assert done.stderr.startswith(b"error: standard output: No space left")
