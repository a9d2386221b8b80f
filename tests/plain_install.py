"""Runs every recipe and command briefly, with nothing but Equitok's own dependencies, and prints what came of each.

scripts/check-installs runs it in several environments and compares the outputs: `python tests/plain_install.py FOLDER`.
"""

import hashlib
import json
import os
import struct
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tokenizers
from click.testing import CliRunner
from deltalake import DeltaTable, write_deltalake

import equitok
import prose
import runs
from equitok import cli
from equitok.formats.tokenizers_package import Stock
from equitok.settings import recipes

# NFKC changes the last three.
AWKWARD = "Un-rework 12345  café\tﬁ ﷺ ２"
LANGUAGES = {"arabic": ["ar"], "luganda": ["lg"], "amharic": ["am"], "armenian": ["hy"]}


def command(*arguments, **options):
    result = CliRunner().invoke(cli.equitok, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == 0, result.output
    return result.stdout


def show(*paths):
    for path in map(Path, paths):
        print(path, hashlib.sha256(path.read_bytes()).hexdigest())


def lines(lang, count=200, seed=0):
    return [*prose.lines(lang, count, seed), AWKWARD]


def write_inputs():
    for lang in prose.LANGUAGES:
        Path(f"{lang}.txt").write_text("\n".join(lines(lang)), encoding="utf-8")
        Path(f"dev.{lang}.jsonl").write_text("\n".join(json.dumps({"text": line}) for line in lines(lang, 20, 1)))
    pq.write_table(pa.table({"text": lines("en")}), "en.parquet")
    Path("en.txt.zst").write_bytes(pa.compress(Path("en.txt").read_bytes(), "zstd"))
    write_deltalake("delta", pq.read_table("en.parquet"))


def check_ids(run, lang):
    ours, theirs = equitok.Tokenizer.load(run), Stock(json.loads(Path(run, "tokenizer/tokenizer.json").read_bytes()))
    for line in lines(lang, 5, 2):
        seen = ours.rewriter.rewrite_text(line) if ours.rewriter else line
        assert [ours.encode(line)] == theirs.encode([seen], allow_special=False), (run, line)
    ids = command("encode", run, input=AWKWARD)
    assert command("decode", run, input=ids) == ours.decode(ours.encode(AWKWARD))
    assert f"tokens: {len(ids.split())}," in command("inspect", run, AWKWARD)
    show(f"{run}/tokenizer/tokenizer.json")


def train_every_recipe():
    for recipe in recipes.built_in():
        langs = LANGUAGES.get(recipe, ["ar", "en"])
        flags = [
            f"--{flag}={lang}={name % lang}"
            for lang in langs
            for flag, name in [("lang", "%s.txt"), ("dev", "dev.%s.jsonl")]
        ]
        flags += ["--set=codes=40"] * (recipe == "sarf")
        command("train", "--in-process", f"--recipe={recipe}", "--vocab-size=1200", f"--out={recipe}", *flags)
        assert "vocab_size" in command("settings", recipe)
        check_ids(recipe, langs[0])


def use_other_tokenizers():
    vocab = {token: index for index, token in enumerate(["[UNK]", "work", "un", "##work", "##ing", "."])}
    model = {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    }
    document = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "BertPreTokenizer"}}
    Path("theirs.json").write_text(json.dumps(document | {"model": model | {"vocab": vocab}}))
    assert equitok.Tokenizer.load("theirs.json").encode("unwork working.") == [2, 3, 1, 4, 5]
    report = command(
        "evaluate", "balanced", "--text=en=en.parquet", "--baseline=theirs.json", "--baseline=plain", "--json"
    )
    print([each["languages"]["en"]["tokens"] for each in json.loads(report)["baselines"]])

    tokenizers.Tokenizer.from_file("balanced/tokenizer/tokenizer.json").save("saved.json")
    assert equitok.Tokenizer.load("saved.json").encode(AWKWARD) == equitok.Tokenizer.load("balanced").encode(AWKWARD)


def write_model(folder, run):
    tokenizer = equitok.Tokenizer.load(run)
    tokenizer.save(folder)
    rows = np.arange(tokenizer.vocab_size * 4, dtype="<f4").reshape(-1, 4)
    header = json.dumps(
        {"model.embed_tokens.weight": {"dtype": "F32", "shape": rows.shape, "data_offsets": [0, rows.nbytes]}}
    )
    Path(folder, "model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header.encode() + rows.tobytes())
    config = {"model_type": "llama", "vocab_size": len(rows), "hidden_size": 4, "tie_word_embeddings": True}
    Path(folder, "config.json").write_text(json.dumps(config))


def run_other_commands():
    for base in ("balanced", "compact"):
        command("extend", base, "--in-process", "--lang=am=am.txt", "--add=50", f"--out={base}-am")
        check_ids(f"{base}-am", "am")
        command("resize", f"{base}-am", "--vocab-size=450", "--keep-for=en=delta", f"--out={base}-en")
        check_ids(f"{base}-en", "en")
    write_model("model", "balanced")
    command("adapt", "model", "--tokenizer=balanced-am", "--out=adapted")
    show("adapted/config.json")
    for run, form in [("plain", "json"), ("plain", "tiktoken"), ("plain", "gguf"), ("compact", "sentencepiece")]:
        command("export", run, f"--format={form}", f"--out=exported.{form}", "--inexact")
        show(f"exported.{form}")
    print(json.loads(command("audit", "balanced", "--in-process", "--text=en=en.txt", "--json"))["findings"])
    command("tokenize", "balanced", "--in-process", "--lang=en=delta", "--out=table")
    assert DeltaTable("table").to_pyarrow_dataset().count_rows() == len(lines("en"))
    command("tokenize", "balanced", "--in-process", "--lang=en=en.txt.zst", "--format=megatron", "--out=shards")
    for shard in sorted(Path("shards").glob("*.bin")):  # its name ends with the attempt's random mark
        print(shard.name.rpartition("-")[0], hashlib.sha256(shard.read_bytes()).hexdigest())
    assert "Freed" in command("clean", "balanced")


def run_on_spark():
    os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"
    train = ["train", "--recipe=plain", "--vocab-size=1200", "--lang=ar=ar.txt", "--lang=en=delta", "--out=on-spark"]
    for arguments in (["doctor"], train):
        done = runs.equitok(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr
    assert runs.tokenizer_files(Path("on-spark")) == runs.tokenizer_files(Path("plain"))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    os.chdir(sys.argv[1])
    write_inputs()
    train_every_recipe()
    use_other_tokenizers()
    run_other_commands()
    run_on_spark()
