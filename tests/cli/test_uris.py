"""Every command, flag and Python call does the same with a URI as with a path, against a real S3 server."""

import json
import pickle
import re
import shutil
import subprocess
import sys

import click
import numpy as np
import pytest
from click.testing import CliRunner
from safetensors.numpy import save_file

import equitok
import prose
import runs
from equitok import cli
from equitok.pipeline import tables
from equitok.storage.files import files_below
from s3_server import BUCKET, Prefix

TRAIN = "train --in-process --vocab-size=420 --out={new}"
TEXT = "--lang=ar={root}/text/ar.txt --lang=en={root}/text/en*"
SIDE_FILES = "--dev=en={root}/dev/en.txt --dev=ar={root}/dev/ar.txt --test=en={root}/dev --truth={root}/truth.txt"
COMMANDS = [
    f"{TRAIN} {TEXT} {SIDE_FILES} --set=morphemes=off --set=gold.en={{root}}/gold.tsv",
    f"{TRAIN} --table={{root}}/table.csv --recipe={{root}}/recipe.toml --baseline={{root}}/plain",
    f"{TRAIN} --lang=ar={{root}}/text/ar.txt --recipe=arabic --set=names={{root}}/names.txt"
    " --set=phrase_file={root}/phrases.json",
    "extend {root}/plain --in-process --add=20 --lang=ar={root}/text/ar.txt --table={root}/table.csv"
    " --test=en={root}/dev/en.txt --baseline={root}/sarf --out={new}",
    "resize {root}/plain --vocab-size=300 --keep-for=en={root}/text/en.txt --out={new}",
    "evaluate {root}/sarf --text=en={root}/dev/en.txt --fit=en={root}/text/en.txt --gold=en={root}/gold.tsv"
    " --truth={root}/truth.txt --baseline={root}/plain --baseline=plain --out={new}",
    "adapt {root}/model --tokenizer={root}/sarf --out={new}",
    "audit {root}/plain --in-process --text=en={root}/text",
    "encode {root}/sarf {root}/dev/en.txt",
    "encode {root}/sarf/tokenizer/tokenizer.json {root}/dev/en.txt",
    "encode {root}/sarf/tokenizer/tokenizer.trie {root}/dev/en.txt",
    "decode {root}/sarf/tokenizer {root}/ids.txt",
    "inspect {root}/sarf unworkable",
    "export {root}/sarf --format=json --out={new}/tokenizer.json",
    "export {root}/plain --format=tiktoken --out={new}/ranks",
    f"tokenize {{root}}/sarf --in-process {TEXT} --table={{root}}/table.csv --format=megatron --out={{new}}",
]


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    root = tmp_path_factory.mktemp("given")
    files = prose.write(root / "text", count=150)
    prose.write(root / "dev", count=20)
    equitok.train(files, out=root / "sarf", **runs.SMALL_SARF | {"vocab_size": 450, "codes": 10})
    equitok.train({"en": files["en"]}, "plain", root / "plain", vocab_size=350)
    shutil.copytree(root / "plain" / "tokenizer", root / "model")
    rows = np.random.default_rng(0).normal(size=(350, 4)).astype(np.float32)
    save_file({"model.embed_tokens.weight": rows}, root / "model" / "model.safetensors")
    contents = {
        "model/config.json": json.dumps({"model_type": "llama", "vocab_size": 350, "tie_word_embeddings": True}),
        "table.csv": "lang,text\n" + "".join(f"am,{line}\n" for line in prose.lines("am", 50)),
        "truth.txt": "work\nplay\ning\n",
        "gold.tsv": "working\twork ing\nreplay\tre play\n",
        "names.txt": "كتاب\n",
        "phrases.json": json.dumps({"كتاب مدرس": 9}),
        "ids.txt": "300 65 66\n",
        "recipe.toml": 'morphemes = "off"\n[test]\nam = "dev/en.txt"\n',
    }
    for name, content in contents.items():
        (root / name).write_text(content, encoding="utf-8")
    return root


@pytest.fixture(scope="module")
def stored(given, s3_server):
    """The same files in the bucket."""
    return Prefix(s3_server, f"{BUCKET}/given").put("root", given, "s3a")


@pytest.fixture(autouse=True)
def no_uri_is_taken_for_a_path(tmp_path_factory, monkeypatch):
    working = tmp_path_factory.mktemp("working")
    monkeypatch.chdir(working)
    yield
    assert not any(working.iterdir())


def output_of(command, root, new):
    result = CliRunner().invoke(cli.equitok, [word.format(root=root, new=new) for word in command.split()])
    if result.exception:
        raise result.exception
    return re.sub(r"[ ─-]+", " ", result.stdout.replace(str(root), "ROOT").replace(str(new), "NEW"))


def comparable(folder):
    """Reports, manifests and blends hold times and locations, so only their presence is compared."""
    files = {path.relative_to(folder).as_posix(): content for path, content in runs.published(folder).items()}
    files = {re.sub(r"-[0-9a-f]{8,}\.", ".", name): content for name, content in files.items()}  # a shard's attempt
    return {name: bool(re.match(r"report/|manifest|.*\.blend", name)) or content for name, content in files.items()}


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_a_command_prints_and_writes_the_same_for_a_uri(given, stored, s3, tmp_path, command):
    assert output_of(command, stored, s3.uri("new")) == output_of(command, given, tmp_path / "new")
    written = comparable(s3.download("new", tmp_path / "copy"))
    assert written == comparable(tmp_path / "new")
    assert bool(written) == ("{new}" in command)


def test_clean_frees_the_same_tables_in_a_bucket(given, s3, tmp_path):
    run = shutil.copytree(given / "plain", tmp_path / "run")
    assert equitok.clean(s3.put("run", run)) == equitok.clean(run) > 0
    assert s3.names("run") == files_below(run)
    assert output_of("clean {root}", s3.uri("run"), "NEW") == "Freed 0.0 MB.\n"


def test_every_flag_that_takes_a_path_is_tried():
    context = click.Context(cli.equitok)
    for name in set(cli.equitok.list_commands(context)) - {"settings", "doctor", "clean"}:
        tried = " ".join(command for command in COMMANDS if command.startswith(name))
        assert f"{name} {{root}}" in tried or name == "train"
        for option in cli.equitok.get_command(context, name).params:
            if re.search("PATH|FILE|DIR|RUN|TSV", option.metavar or "") and "Needs torch" not in getattr(
                option, "help", ""
            ):
                assert re.search(rf"{option.opts[0]}=(\w+=)?{{(root|new)}}", tried), (name, option.opts)


@pytest.mark.parametrize("name", ["folder", "one.json"])
def test_a_tokenizer_is_saved_loaded_and_pickled_whole(given, s3, name):
    tokenizer, text = equitok.Tokenizer.load(given / "sarf"), prose.lines("en", 1)[0]
    tokenizer.save(s3.uri(name))
    stored = pickle.dumps(equitok.Tokenizer.load(s3.uri(name, "s3a")))
    assert b"equitok-copies" not in stored
    assert pickle.loads(stored).encode(text) == tokenizer.encode(text)


def test_saving_replaces_the_tokenizer_of_a_run_and_no_one_elses(given, s3):
    tokenizer, run = equitok.Tokenizer.load(given / "plain"), s3.put("run", given / "plain")
    assert equitok.Tokenizer.load(run).vocab_size == 350
    tokenizer.add_special_tokens(["<new>"])
    tokenizer.save(run)
    assert equitok.Tokenizer.load(run).vocab_size == 351
    s3.put("theirs/tokenizer.json", b"{}")
    with pytest.raises(equitok.EquitokError, match=s3.uri("theirs")):
        tokenizer.save(s3.uri("theirs"))


def test_the_rewriter_loads_from_a_uri(given, stored, s3):
    text, table = prose.lines("en", 1)[0], "sarf/tokenizer/morf_map.json"
    expected = equitok.ByteRewriter(given / table).rewrite_text(text)
    assert equitok.ByteRewriter(f"{stored}/{table}").rewrite_text(text) == expected != text


def test_a_run_in_a_bucket_resumes_and_notices_a_changed_side_file(given, s3, caplog):
    def redone(**changes):
        caplog.clear()
        with caplog.at_level("INFO", "equitok"):
            equitok.train({"en": given / "text" / "en.txt"}, "plain", s3.uri("run"), gold={"en": gold}, **changes)
        return [message.split(":")[0] for message in caplog.messages if message.endswith(": started")]

    gold = s3.put("gold.tsv", given / "gold.tsv")
    assert "read" in redone(vocab_size=330)
    assert redone(vocab_size=320) == ["merge", "assemble", "evaluate"]
    s3.put("gold.tsv", b"played\tplay ed\n")
    assert redone(vocab_size=320) == ["evaluate"]
    assert tables.read(s3.uri("run"), "words").num_rows > 100


@pytest.mark.parametrize(
    "command", ["resize {run} --vocab-size=300", "extend {run} --in-process --add=9 --lang=en={text}"]
)
def test_a_run_is_not_written_over_itself_under_its_other_scheme(given, s3, command):
    run, before = s3.put("run", given / "plain"), (given / "plain" / "tokenizer" / "tokenizer.json").read_bytes()
    words = command.format(run=run, text=given / "text" / "ar.txt").split()
    assert "overlaps the input" in str(
        CliRunner().invoke(cli.equitok, [*words, "--out", s3.uri("run", "s3a")]).exception
    )
    assert s3.get("run/tokenizer/tokenizer.json") == before


@pytest.mark.parametrize(
    "command", ["encode {missing}", "encode {broken}", "encode {run} {missing}", "clean {missing}"]
)
def test_an_error_names_the_uri(given, s3, command):
    names = {"run": given / "plain", "missing": s3.uri("nothing", "s3a"), "broken": s3.put("tokenizer.json", b"[")}
    done = runs.equitok(*command.format(**names).split(), input="")
    assert (done.returncode, command.format(**names).split()[-1] in done.stderr) == (1, True), done.stderr


def test_loading_a_local_tokenizer_does_not_import_pyarrow(given):
    program = (
        "import sys, equitok; equitok.Tokenizer.load(sys.argv[1]).encode('a'); assert 'pyarrow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, given / "sarf"], check=True)
