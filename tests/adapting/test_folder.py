"""What `adapt` writes beside the weights, and what it refuses."""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from safetensors.numpy import save_file
from transformers import AutoTokenizer

import equitok
import piece_models
import specimens
from checkpoints import INPUT, OUTPUT, WIDTH, read_json, read_model, write_model
from equitok import EquitokError, Tokenizer, formats
from equitok.adapting import rows
from equitok.model.resizing import resized

LARGE = specimens.definition("plain")
SMALL = resized(LARGE, 500)
BARE = replace(SMALL, vocabulary=SMALL.vocabulary.select(range(494)), specials={}, roles={}, chat_template=None)
RENAMED = replace(BARE.with_specials(["</s>", "<s>"]), roles={"bos": "<s>", "eos": "</s>"})
NO_CHAT = replace(SMALL, chat_template=None)
BOS, EOS, PAD, START = range(900, 904)


@pytest.fixture
def warnings(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("equitok"), "propagate", True)
    return caplog


def adapt(tmp_path, definition=LARGE):
    return equitok.adapt(tmp_path / "model", Tokenizer.from_definition(definition), tmp_path / "out")


def test_every_id_and_size_follows_its_token(tmp_path):
    audio = {"vocab_size": 2048, "pad_token_id": 901}
    text = {"vocab_size": 912, "unpadded_vocab_size": 906, "eos_token_id": [EOS, START], "hidden_size": 912}
    config = {"text_config": text, "audio_config": audio, "image_token_index": START, "tokenizer_class": "Old"}
    write_model(tmp_path / "model", LARGE, padding=6, sep_token_id=-1, **config)
    generation = {
        "eos_token_id": [START, EOS],
        "forced_bos_token_id": BOS,
        "suppress_tokens": [5, 800, PAD],
        "bad_words_ids": [[7, START], [7, 800]],
        "sequence_bias": [[[EOS], -2.0], [[800], 1.0]],
        "max_new_tokens": 900,
    }
    (tmp_path / "model" / "generation_config.json").write_text(json.dumps(generation))
    adapt(tmp_path, SMALL)
    assert read_json(tmp_path / "out" / "config.json") == {
        "model_type": "llama",
        "vocab_size": 512,
        "bos_token_id": 494,
        "eos_token_id": 495,
        "pad_token_id": 496,
        "sep_token_id": -1,
        "text_config": {"vocab_size": 512, "unpadded_vocab_size": 500, "eos_token_id": [495, 497], "hidden_size": 912}
        | {"bos_token_id": 494, "pad_token_id": 496},
        "audio_config": audio,
        "image_token_index": 497,
    }
    assert read_json(tmp_path / "out" / "generation_config.json") == {
        "bos_token_id": 494,
        "eos_token_id": [497, 495],
        "pad_token_id": 496,
        "forced_bos_token_id": 494,
        "suppress_tokens": [5, 496],
        "bad_words_ids": [[7, 497]],
        "sequence_bias": [[[495], -2.0]],
        "max_new_tokens": 900,
    }


def test_roles_go_to_the_new_tokens_and_a_role_without_one_is_cleared(tmp_path):
    write_model(tmp_path / "model", replace(LARGE, chat_template=None))
    (tmp_path / "model" / "generation_config.json").write_text(json.dumps({"eos_token_id": [EOS, START]}))
    adapt(tmp_path, RENAMED)
    config, generation = (read_json(tmp_path / "out" / f"{name}.json") for name in ("config", "generation_config"))
    assert [config[f"{role}_token_id"] for role in ("bos", "eos", "pad")] == [495, 494, None]
    assert generation["eos_token_id"] == [494]


def test_generation_stops_at_the_old_end_token_and_at_a_new_one(tmp_path):
    write_model(tmp_path / "model", LARGE)
    (tmp_path / "model" / "generation_config.json").write_text(json.dumps({"eos_token_id": EOS}))
    adapt(tmp_path, replace(LARGE.with_specials(["</s>"]), roles={"eos": "</s>"}))
    assert read_json(tmp_path / "out" / "generation_config.json")["eos_token_id"] == [906, EOS]


@pytest.mark.parametrize("has_file", [False, True])
def test_generation_stops_where_a_new_chat_template_ends_a_turn(has_file, tmp_path):
    write_model(tmp_path / "model", LARGE)
    if has_file:
        (tmp_path / "model" / "generation_config.json").write_text(json.dumps({"eos_token_id": EOS}))
    template = specimens.TEMPLATE.replace("<|eos|>", "<|end|>")
    adapt(tmp_path, replace(LARGE.with_specials(["<|end|>"]), chat_template=template))
    assert read_json(tmp_path / "out" / "generation_config.json")["eos_token_id"] == [EOS, 906]


def test_a_wholly_new_tokenizer_gets_the_models_start_token_end_token_and_chat_template(tmp_path):
    write_model(tmp_path / "model", replace(SMALL, add_bos=True))
    new = specimens.definition("gpt2").with_specials(["<s>", "</s>"])
    adapt(tmp_path, replace(new, roles={"bos": "<s>", "eos": "</s>"}, chat_template="{{ messages }}"))
    saved = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert saved.convert_ids_to_tokens(saved("a")["input_ids"]) == ["<|bos|>", "a"]
    assert (saved.chat_template, saved.eos_token) == (specimens.TEMPLATE, "<|eos|>")
    assert read_json(tmp_path / "out" / "config.json")["eos_token_id"] == saved.eos_token_id


def test_a_start_token_with_another_name_is_put_first(tmp_path):
    write_model(tmp_path / "model", replace(NO_CHAT, add_bos=True, add_eos=True))
    adapt(tmp_path, RENAMED)
    saved = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert saved.convert_ids_to_tokens(saved("a")["input_ids"]) == ["<s>", "a", "</s>"]


def test_the_way_that_the_model_joins_two_texts_is_kept(tmp_path):
    processor = {"type": "RobertaProcessing", "sep": ["<|eos|>", 495], "cls": ["<|bos|>", 494]}
    processor |= {"trim_offsets": True, "add_prefix_space": False}
    write_model(tmp_path / "model", replace(SMALL, inherited=replace(SMALL.inherited, post_processor=processor)))
    adapt(tmp_path, specimens.definition("gpt2"))
    saved = AutoTokenizer.from_pretrained(tmp_path / "out")
    expected = ["<|bos|>", "a", "<|eos|>", "<|eos|>", "b", "<|eos|>"]
    assert saved.convert_ids_to_tokens(saved("a", "b")["input_ids"]) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            LARGE,
            RENAMED,
            r"needs <\|eos\|>, <\|start\|> for its chat template.*Add them to special_tokens",
        ),
        (replace(NO_CHAT, add_bos=True), BARE, r"needs <\|bos\|> for what it puts around each text"),
    ],
)
def test_a_tokenizer_without_the_tokens_that_the_model_needs_is_refused(old, new, message, tmp_path):
    write_model(tmp_path / "model", old)
    with pytest.raises(EquitokError, match=message):
        adapt(tmp_path, new)
    assert not (tmp_path / "out").exists()


def test_whispers_new_tokens_go_before_its_special_tokens_and_timestamps(tmp_path):
    folder = Path(snapshot_download("openai/whisper-tiny", allow_patterns=["*.json", "*.txt"]))
    shutil.copytree(folder, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
    matrix = np.arange(51865 * 2, dtype=np.float32).reshape(-1, 2)
    save_file({"model.decoder.embed_tokens.weight": matrix}, tmp_path / "model" / "model.safetensors")
    new = formats.read_definition(folder).with_specials(["<|lg|>"])
    new.vocabulary.add_atoms("ሰላም")
    done = adapt(tmp_path, new)

    saved, generation = (
        AutoTokenizer.from_pretrained(tmp_path / "out"),
        read_json(tmp_path / "out/generation_config.json"),
    )
    ids, id_of = saved("ሰላም", add_special_tokens=False)["input_ids"], saved.convert_tokens_to_ids
    assert len(ids) == 3 and max(ids) < saved.eos_token_id
    timed = [id_of("<|0.00|>"), *ids, id_of("<|1.50|>")]
    assert saved.decode(timed, decode_with_timestamps=True) == "<|0.00|>ሰላም<|1.50|>"
    assert id_of("<|30.00|>") == done.rows - 1
    assert generation["no_timestamps_token_id"] == id_of("<|notimestamps|>") == id_of("<|0.00|>") - 1
    assert generation["lang_to_id"]["<|am|>"] == id_of("<|am|>") == 50334 + done.new
    assert generation["forced_decoder_ids"] == [[1, None], [2, id_of("<|transcribe|>")]]
    assert np.array_equal(read_model(tmp_path / "out")["model.decoder.embed_tokens.weight"][-1608:], matrix[-1608:])
    assert (tmp_path / "out" / "normalizer.json").exists()


def names_below(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*")}


def test_what_does_not_depend_on_the_vocabulary_is_copied_and_old_weights_are_not(tmp_path, warnings):
    write_model(model := tmp_path / "model", SMALL)
    kept = [
        "LICENSE.txt",
        "README.md",
        "optimizer.py",
        "1_Pooling/config.json",
        "2_Dense/pytorch_model.bin",
        "head.pt",
    ]
    stale = [
        "added_tokens.json",
        "unigram.json",
        "pytorch_model.bin",
        "optimizer.pt",
        "onnx/config.json",
        ".git/HEAD",
        "fp8/LICENSE",
    ]
    for name in kept + stale:
        (model / name).parent.mkdir(exist_ok=True)
        (model / name).write_text("{}")
    (model / "fp8" / "config.json").write_text('{"vocab_size": 500}')
    (model / "merges.txt").write_text("old")
    save_file({"weight": ones(500, WIDTH)}, model / "draft_head.safetensors")
    save_file({"weight": ones(WIDTH, WIDTH)}, model / "projector.safetensors")
    (tmp_path / "out").mkdir()
    with warnings.at_level(logging.INFO, "equitok"):
        adapt(tmp_path)
    names = names_below(tmp_path / "out")
    assert names.isdisjoint([*stale, "fp8", "draft_head.safetensors"]) and not any(name[0] == "." for name in names)
    assert all(
        (tmp_path / "out" / n).read_bytes() == (model / n).read_bytes() for n in [*kept, "projector.safetensors"]
    )
    assert len((tmp_path / "out" / "merges.txt").read_text().splitlines()) == len(LARGE.vocabulary.merges) + 1
    assert "old vocabulary: draft_head.safetensors, fp8, onnx, optimizer.pt, pytorch_model.bin." in warnings.text


def test_a_new_tokenizer_brings_its_own_code_and_no_sentencepiece_file_with_other_ids(tmp_path):
    write_model(tmp_path / "model", piece_models.definition("bpe"))
    assert (tmp_path / "model" / "tokenizer.model").exists()
    new = specimens.definition("unigram")
    formats.write_folder(replace(new, scheme=specimens.SCHEMES["threes"]), tmp_path / "new")
    (tmp_path / "new" / "tokenization_mine.py").write_text("# mine")
    equitok.adapt(tmp_path / "model", tmp_path / "new", tmp_path / "out")
    assert {"tokenizer.model", "tokenization_mine.py"} & names_below(tmp_path / "out") == {"tokenization_mine.py"}


def test_a_module_with_weights_for_each_token_is_refused(tmp_path):
    write_model(model := tmp_path / "model", SMALL)
    (model / "modules.json").write_text('[{"path": ""}, {"path": "1_Static"}]')
    (model / "1_Static").mkdir()
    save_file({"weight": ones(500)}, model / "1_Static" / "model.safetensors")
    with pytest.raises(EquitokError, match=r"1_Static/model\.safetensors has a part for each token"):
        adapt(tmp_path)


def test_check_says_at_once_that_it_needs_torch(tmp_path):
    with pytest.raises(EquitokError, match=r"--check needs torch\. Run `pip install torch`"):
        equitok.adapt("no/such-model", "no-run", tmp_path / "out", check={"en": "missing.txt"})


KILLED = """
import os, signal, sys, equitok
from equitok.adapting import rows
rows.from_floats = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
equitok.adapt(*sys.argv[1:])
"""


def test_after_a_kill_the_same_command_succeeds_and_leaves_nothing_behind(tmp_path):
    write_model(tmp_path / "model", SMALL)
    arguments = tmp_path / "model", specimens.folder("plain"), tmp_path / "out"
    assert subprocess.run([sys.executable, "-c", KILLED, *arguments]).returncode == -signal.SIGKILL
    assert (tmp_path / "out" / "tokenizer.json").exists() and not (tmp_path / "out" / "config.json").exists()
    (tmp_path / "out" / "notes.txt").write_text("mine")
    with pytest.raises(EquitokError, match="not an empty folder"):
        equitok.adapt(*arguments)
    (tmp_path / "out" / "notes.txt").unlink()
    equitok.adapt(*arguments)
    equitok.adapt(*arguments[:2], tmp_path / "clean")
    assert names_below(tmp_path / "out") == names_below(tmp_path / "clean")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["clean", "model", "out"]


KILLED_IN_CHECK = """
import os, signal, sys, equitok
from equitok.adapting import scoring
def score(folder, texts):
    assert (folder / "config.json").exists() and (folder / "model.safetensors").exists()
    return {"en": 1.0} if equitok.Tokenizer.load(folder).vocab_size == 500 else os.kill(os.getpid(), signal.SIGKILL)
scoring.require_torch = scoring.check_scorable = lambda _: None
scoring.score_folder = score
equitok.adapt(*sys.argv[1:4], check={"en": sys.argv[4]})
"""


def test_a_run_that_is_killed_while_it_scores_the_new_model_can_be_repeated(tmp_path):
    write_model(tmp_path / "model", SMALL)
    (tmp_path / "en.txt").write_text("A line to score.\n")
    arguments = tmp_path / "model", specimens.folder("plain"), tmp_path / "out"
    command = [sys.executable, "-c", KILLED_IN_CHECK, *arguments, tmp_path / "en.txt"]
    assert subprocess.run(command, env=os.environ | {"TMPDIR": str(tmp_path)}).returncode == -signal.SIGKILL
    assert equitok.adapt(*arguments).rows == read_json(tmp_path / "out" / "config.json")["vocab_size"] == 906


def test_the_output_may_not_lie_in_the_model(tmp_path):
    write_model(tmp_path / "model", SMALL)
    with pytest.raises(EquitokError, match="overlaps the input"):
        equitok.adapt(tmp_path / "model", specimens.folder("plain"), tmp_path / "model" / "adapted")


@pytest.mark.parametrize("out", ["model", "model/config.json", "."])
def test_nothing_is_overwritten(out, tmp_path):
    write_model(tmp_path / "model", SMALL)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    with pytest.raises(EquitokError, match="exists and is not an empty folder"):
        equitok.adapt(tmp_path / "model", specimens.folder("plain"), tmp_path / out)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before


def test_an_interrupted_run_leaves_nothing(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    write_model(tmp_path / "model", SMALL)
    monkeypatch.setattr(rows, "from_floats", interrupt)
    with pytest.raises(KeyboardInterrupt):
        adapt(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["model"]


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"names": ()}, "Cannot find the token embeddings"),
        ({"more": {OUTPUT: ones(500, WIDTH, dtype=np.int8)}}, "lm_head.weight is quantised"),
        ({"more": {"lm_head.weight_scale": ones(500, 1)}}, "weight_scale of shape .* has a part for each token"),
        ({"more": {"router.table": ones(4, 500)}}, "router.table of shape"),
        ({"more": {INPUT: ones(508, WIDTH)}}, "has 508 rows and lm_head.* has 500"),
        ({"padding": -100}, "400 embedding rows, but the tokenizer in its folder has 500"),
        ({"image_token_id": 497}, r"image_token_id is 497.*Add '<\|start\|>'"),
        ({"model_type": "roberta"}, "counts positions from the id of its pad token"),
    ],
)
def test_a_model_that_cannot_be_adapted_is_refused_with_the_reason(model, message, tmp_path):
    write_model(tmp_path / "model", NO_CHAT, **model)
    with pytest.raises(EquitokError, match=message):
        adapt(tmp_path, RENAMED)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("files", "content", "message"),
    [
        ("config.json", None, "holds no config.json"),
        ("model.safetensors", None, "call save_pretrained"),
        ("tokenizer*", None, "holds no tokenizer"),
        ("model.safetensors", lambda data: data[:-9], "is cut short"),
        ("model.safetensors", lambda data: b"version https://git-lfs", "git lfs pull"),
        ("config.json", lambda data: data[:-1], "not valid JSON"),
    ],
)
def test_a_damaged_folder_is_refused_with_the_cause(files, content, message, tmp_path):
    write_model(tmp_path / "model", SMALL)
    for file in list((tmp_path / "model").glob(files)):
        file.write_bytes(content(file.read_bytes())) if content else file.unlink()
    with pytest.raises(EquitokError, match=message):
        adapt(tmp_path)


def test_a_mistyped_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=f"no model at {tmp_path}/model"):
        adapt(tmp_path)


def test_the_model_the_tokenizer_and_the_result_may_be_uris(s3, tmp_path):
    write_model(tmp_path / "model", SMALL)
    adapt(tmp_path)
    arguments = s3.put("model", tmp_path / "model"), s3.put("run", specimens.folder("plain")), s3.uri("out")
    equitok.adapt(*arguments)
    copy = s3.download("out", tmp_path / "copy")
    assert s3.names("out") == sorted(file.name for file in (tmp_path / "out").iterdir())
    assert all(np.array_equal(value, read_model(tmp_path / "out")[name]) for name, value in read_model(copy).items())
    with pytest.raises(EquitokError, match="exists and is not an empty folder"):
        equitok.adapt(*arguments)
