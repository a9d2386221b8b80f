"""The GGUF export, run in llama.cpp."""

import gzip
import json
import re
from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from gguf import GGUFReader, GGUFWriter

import equitok
import model_tools
import piece_models
import specimens
from checkpoints import write_model
from equitok import EquitokError, Tokenizer, exports
from equitok.exports.split_rules import LLAMA_CPP_RULES
from equitok.model.definition import Definition, Inherited, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.text.splitter import Split, SplitRule
from model_tools import llama_cpp

TEXT = "\n".join([*specimens.LINES[::5], specimens.HARD.replace("\0", ""), "aaa  12345 it's\r\n\n  x"])


def fields(file):
    return {name.removeprefix("tokenizer."): field.contents() for name, field in GGUFReader(file).fields.items()}


@pytest.mark.parametrize(("kind", "rule"), [("plain", "qwen35"), ("gpt2", "gpt-2"), ("llama3", "llama-bpe")])
def test_llama_cpp_gives_the_same_ids(kind, rule, tmp_path):
    equitok.export(specimens.folder(kind), "gguf", file := tmp_path / "ours.gguf")
    ours = specimens.tokenizer(kind)
    assert llama_cpp(file, TEXT) == ours.encode(TEXT, allow_special=True)
    untrusted = TEXT.replace("<|start|>", "")  # llama.cpp always parses this name, for the sake of GPT-OSS
    assert llama_cpp(file, untrusted, "--no-parse-special") == ours.encode(untrusted)
    found = fields(file)
    assert (found["ggml.pre"], found["chat_template"]) == (rule, specimens.TEMPLATE)
    assert [found[f"ggml.{key}_token_id"] for key in ("eos", "padding")] == [*map(ours.special_id, ("eos", "pad"))]


@pytest.mark.parametrize("make", [lambda: piece_models.definition("bpe"), piece_models.with_merge_list])
def test_llama_cpp_gives_the_same_ids_with_byte_fallback(make, tmp_path):
    ours, text = Tokenizer.from_definition(replace(make(), add_bos=True)), f" {TEXT}</s>after <0x41>"
    equitok.export(ours, "gguf", tmp_path / "ours.gguf")
    assert llama_cpp(tmp_path / "ours.gguf", text) == ours.encode(text, allow_special=True, bos=True)


@pytest.mark.parametrize("rule", LLAMA_CPP_RULES, ids=lambda rule: rule.name)
def test_each_name_stands_for_its_split_rule(rule, tmp_path):
    """The first merges join what some rule keeps apart, and the last are those of a tokenizer with phrases."""
    vocabulary, learned = Vocabulary(), specimens.definition("phrases").vocabulary
    for text in ("1234", " 7", "t's", "aB", ".\n", "(x", "e\u0301", "!/", "字a", "   "):
        reduce(vocabulary.merge, (vocabulary.ids[bytes([byte])] for byte in text.encode()))
    for pair in learned.merges:
        vocabulary.merge(*(vocabulary.ids[learned.tokens[side]] for side in pair))
    scheme = Scheme(SplitRule.from_steps(map(Split, rule.patterns)))
    ours = Tokenizer.from_definition(
        Definition(scheme, vocabulary, inherited=Inherited(ignore_merges=rule.whole_words))
    )
    equitok.export(ours, "gguf", file := tmp_path / "ours.gguf", inexact=rule.approximate)
    assert fields(file)["ggml.pre"] == rule.name
    text = "1234 7 it's aB.\n(x !/ 字a   7 " + " ".join(specimens.LINES[::50])
    assert llama_cpp(file, text) == ours.encode(text)
    assert (llama_cpp(file, "e\u0301") != ours.encode("e\u0301")) == rule.approximate


def test_llama_cpp_adds_bos_and_eos_where_transformers_does(tmp_path):
    definition = replace(specimens.definition("plain"), add_bos=True, add_eos=True)
    exports.export(definition, "gguf", tmp_path / "ours.gguf")
    assert llama_cpp(tmp_path / "ours.gguf", "text") == specimens.tokenizer("plain").encode("text", bos=True, eos=True)


@pytest.mark.parametrize("pairs", [[], ["ab", "bc", "ab"]])
def test_no_merges_and_a_repeated_merge_give_the_same_ids(pairs, tmp_path):
    vocabulary = Vocabulary()
    for pair in pairs:
        vocabulary.merge(*(vocabulary.ids[letter.encode()] for letter in pair))
    definition = Definition(Scheme(SplitRule()), vocabulary)
    exports.export(definition, "gguf", tmp_path / "ours.gguf")
    assert llama_cpp(tmp_path / "ours.gguf", "abc") == Tokenizer.from_definition(definition).encode("abc")


def test_the_vocabulary_of_a_model_is_padded_as_its_embeddings_are(tmp_path):
    write_model(tmp_path / "model", specimens.definition("plain"), padding=22)
    equitok.export(tmp_path / "model", "gguf", tmp_path / "ours.gguf")
    assert len(set(fields(tmp_path / "ours.gguf")["ggml.tokens"])) == 928
    assert llama_cpp(tmp_path / "ours.gguf", "[PAD927]") == specimens.tokenizer("plain").encode("[PAD927]")


@pytest.mark.parametrize(
    ("kind", "reason"), [("codes", "no rewriter"), ("phrases", "none joins words"), ("armenian", "not among them")]
)
def test_what_llama_cpp_cannot_follow_is_refused_even_if_inexact(kind, reason, tmp_path):
    with pytest.raises(EquitokError, match=reason):
        exports.export(specimens.definition(kind), "gguf", tmp_path / "ours.gguf", inexact=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("definition", "reason", "text"),
    [
        (specimens.definition("qwen2"), "no normaliser", "e\u0301"),
        (specimens.definition("plain").with_specials(["<a>", ">>>>"]), "'>>>>' before '<a>'", "<a>>>>"),
        (
            replace(
                specimens.definition("llama3"), scheme=Scheme(SplitRule()), inherited=Inherited(ignore_merges=True)
            ),
            "does not look whole words up.*'aaa'",
            "aaa",
        ),
    ],
)
def test_a_difference_that_is_refused_is_real(definition, reason, text, tmp_path):
    with pytest.raises(EquitokError, match=f"{reason}.*--inexact"):
        exports.export(definition, "gguf", file := tmp_path / "ours.gguf")
    exports.export(definition, "gguf", file, inexact=True)
    ours = Tokenizer.from_definition(definition)
    assert llama_cpp(file, text) != ours.encode(text, allow_special=True)
    assert llama_cpp(file, specimens.LINES[0]) == ours.encode(specimens.LINES[0])


def ends_of_generation(file):
    log = model_tools.run("llama-tokenize", "--model", file, "--prompt", "text", log=True)
    return set(re.findall(r"EOG token += \d+ '(.*)'", log))


def test_llama_cpp_stops_at_the_end_of_a_turn_and_where_the_model_does(tmp_path):
    template = specimens.TEMPLATE.replace("<|eos|>", "<|over|>")
    definition = replace(specimens.definition("plain").with_specials(["<|over|>", "<|ask|>"]), chat_template=template)
    exports.export(definition, "gguf", file := tmp_path / "ours.gguf")
    assert ends_of_generation(file) == {"<|eos|>", "<|over|>"}
    write_model(tmp_path / "model", definition)
    (tmp_path / "model" / "generation_config.json").write_text(json.dumps({"eos_token_id": [901, 907]}))
    equitok.export(tmp_path / "model", "gguf", file)
    assert ends_of_generation(file) == {"<|eos|>", "<|over|>", "<|ask|>"}


def test_a_converter_that_cannot_run_is_named_before_any_work(tmp_path):
    (tmp_path / "convert_hf_to_gguf.py").write_text("")
    for kind, converter, message in [
        ("gguf", tmp_path / "missing", "There is no .*missing. --converter takes the path"),
        ("json", tmp_path, "needs --format gguf"),
        ("gguf", tmp_path, "converter needs torch"),
    ]:
        with pytest.raises(EquitokError, match=message):
            equitok.export(tmp_path / "model", kind, tmp_path / "out", converter=converter)


def test_a_model_is_never_replaced_by_a_vocabulary(tmp_path):
    writer = GGUFWriter(file := tmp_path / "model.gguf", "llama")
    writer.add_tensor("weights", np.ones(4, np.float32))
    for step in (writer.write_header_to_file, writer.write_kv_data_to_file, writer.write_tensors_to_file, writer.close):
        step()
    with pytest.raises(EquitokError, match="not a gguf export"):
        equitok.export(specimens.folder("plain"), "gguf", file)
    assert len(GGUFReader(file).tensors) == 1


def test_a_trained_tokenizer_gives_the_same_ids_on_25_languages(corpora, tmp_path):
    files = sorted(corpora.glob("parallel/dev.*"))
    lines = [line for file in files for line in gzip.decompress(file.read_bytes()).decode().split("\n")[:40]]
    ours = equitok.train({"all": lines[::2]}, "plain", tmp_path / "run", vocab_size=4000, baselines=())
    equitok.export(tmp_path / "run", "gguf", tmp_path / "ours.gguf")
    assert llama_cpp(tmp_path / "ours.gguf", "\n".join(lines)) == ours.encode("\n".join(lines))


def test_the_stop_tokens_of_an_extended_base_are_marked_when_the_run_is_named(tmp_path):
    base = specimens.definition("plain").with_specials(["<|over|>"])
    equitok.formats.write_folder(base, tmp_path / "run" / "tokenizer")
    stop = base.specials["<|over|>"]
    (tmp_path / "run" / "tokenizer" / "generation_config.json").write_text(f'{{"eos_token_id": [{stop}, 99999]}}')
    equitok.export(tmp_path / "run", "gguf", tmp_path / "run.gguf")
    assert fields(tmp_path / "run.gguf")["ggml.eot_token_id"] == stop
