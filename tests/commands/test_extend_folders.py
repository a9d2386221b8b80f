"""Whatever a base's folder says, however it is written, transformers reads the same from the extended one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from transformers import AutoTokenizer

import base_folders
import equitok
import prose

AMHARIC = {"am": prose.lines("am", 60)}
SEEDS = range(int(os.environ.get("EQUITOK_FOLDER_SEEDS", 24)))


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    root = tmp_path_factory.mktemp("folders")
    for seed in SEEDS:
        equitok.extend(base_folders.write(root / f"base-{seed}", seed), AMHARIC, 60, root / f"run-{seed}")
    return [(root / f"base-{seed}", root / f"run-{seed}/tokenizer") for seed in SEEDS]


@pytest.mark.xdist_group("folders")
@pytest.mark.parametrize("beside", ["", "transformers4"])
def test_transformers_reads_the_same_from_base_and_result(pairs, beside):
    packages = Path(sys.prefix, beside)
    assert packages.is_dir()
    command = [
        sys.executable,
        Path(__file__).with_name("seen_by_transformers.py"),
        *(f for pair in pairs for f in pair),
    ]
    found = json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(packages)}))
    differences = []
    for seed, before, after in zip(SEEDS, found[::2], found[1::2], strict=True):
        assert "error" not in before, (seed, before)
        old, new = before.pop("vocabulary"), after.pop("vocabulary")
        if not (old.items() <= new.items() and sorted(new.values()) == list(range(len(old) + 60))):
            differences.append((seed, "vocabulary", len(old), len(new), list(old.items() - new.items())[:3]))
        differences += [
            (seed, key, before[key], after.get(key, after)) for key in before if before[key] != after.get(key)
        ]
    assert differences == []


def plain_base(folder, kind="bytes", single=None, **config):
    tokenizer = base_folders.model(kind)
    tokenizer.add_tokens(["omuntu"])
    if single:
        tokenizer.post_processor = base_folders.processors.TemplateProcessing(
            single, special_tokens=[("<s>", 1), ("</s>", 2)]
        )
    folder.mkdir()
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<s>", "eos_token": "</s>"} | config
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def extended(base, **settings):
    equitok.extend(base, AMHARIC, 5, base.with_name("run"), **settings)
    return AutoTokenizer.from_pretrained(base.with_name("run") / "tokenizer")


@pytest.mark.parametrize("special_tokens", [(), ("</s>",)])
def test_a_special_token_that_is_named_again_keeps_its_id(tmp_path, special_tokens):
    tokenizer = extended(plain_base(tmp_path / "base"), roles={"pad": "</s>"}, special_tokens=special_tokens)
    assert (tokenizer.pad_token_id, tokenizer.eos_token_id, len(tokenizer)) == (2, 2, 331 + 5)


@pytest.mark.parametrize(("kind", "name"), [("bytes", "PreTrainedTokenizerFast"), ("fallback", "LlamaTokenizerFast")])
@pytest.mark.parametrize(
    ("single", "settings", "ends"),
    [
        (None, {"add_eos": True}, ([], ["</s>"])),
        ("<s> $A", {"add_eos": True}, (["<s>"], ["</s>"])),
        ("<s> $A </s>", {"add_bos": False}, ([], ["</s>"])),
        ("<s> $A", {"add_bos": False}, ([], [])),
        ("<s> $A </s>", {"special_tokens": ["<end>"], "roles": {"eos": "<end>"}}, (["<s>"], ["<end>"])),
    ],
)
def test_bos_and_eos_are_added_as_asked_and_otherwise_as_before(tmp_path, kind, name, single, settings, ends):
    flags = {"add_bos_token": "<s>" in (single or ""), "add_eos_token": "</s>" in (single or "")}
    tokenizer = extended(plain_base(tmp_path / "base", kind, single, tokenizer_class=name, **flags), **settings)
    assert tokenizer.convert_ids_to_tokens(tokenizer.encode("omuntu")) == [*ends[0], "omuntu", *ends[1]]


def test_a_new_template_replaces_the_bases_and_its_end_of_turn_stops_generation(tmp_path):
    base = plain_base(tmp_path / "base")
    (base / "chat_template.jinja").write_text("theirs")
    (base / "generation_config.json").write_text('{"eos_token_id": 3, "top_k": 7}')
    template = "{% for m in messages %}{{ m.content }}<end>{% endfor %}"
    assert extended(base, chat_template=template, special_tokens=["<end>"]).chat_template == template
    config = json.loads((tmp_path / "run/tokenizer/generation_config.json").read_bytes())
    assert (config["eos_token_id"], config["top_k"]) == ([2, 336, 3], 7)


@pytest.mark.parametrize("kind", base_folders.KINDS)
def test_an_added_word_in_the_text_is_not_learned_again(tmp_path, kind):
    base = plain_base(tmp_path / "base", kind)
    old = equitok.Tokenizer.load(base)
    new = equitok.extend(base, {"lg": [f"omuntu {line} omuntu" for line in prose.lines("lg", 80)]}, 40)
    assert new.encode("omuntu") == old.encode("omuntu")
    assert not any(b"omuntu" in token for token in new.definition.vocabulary.tokens[old.vocab_size :])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"specials_first": True}, "specials_first"),
        ({"special_tokens": ["omuntu"]}, "not special"),
        ({"special_tokens": ["a"]}, "ordinary token"),
        ({"added_tokens": ["<s>"]}, "special token of the base"),
        ({"roles": {"pad": "<nothing>"}}, "no special token"),
        ({"character_coverage": 0.9}, "character_coverage"),
        ({"vocab_size": 400}, "vocab_size"),
        ({"min_uses": 9}, "min_uses"),
    ],
)
def test_a_setting_that_cannot_be_applied_is_refused_before_any_text_is_read(tmp_path, settings, cause):
    unread = (pytest.fail("The text was read.") for _ in range(1))
    with pytest.raises(equitok.EquitokError, match=cause):
        equitok.extend(plain_base(tmp_path / "base"), {"am": unread}, 5, **settings)


def test_a_base_whose_files_are_links_into_the_output_is_refused(tmp_path):
    equitok.train(AMHARIC, "plain", tmp_path / "run", num_merges=5)
    (tmp_path / "base").mkdir()
    (tmp_path / "base/tokenizer.json").symlink_to(tmp_path / "run/tokenizer/tokenizer.json")
    with pytest.raises(equitok.EquitokError, match="overlaps"):
        equitok.extend(tmp_path / "base", AMHARIC, 5, tmp_path / "run")
