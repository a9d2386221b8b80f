"""Other people's tokenizers as baselines."""

import io
import json
from itertools import accumulate

import pyarrow as pa
import pytest
import sentencepiece
import tokenizers

import equitok
import prose
from equitok.evaluation import Subject, Text, evaluate, load_baseline, plain_baseline
from equitok.pipeline import tables

LINES = [*prose.lines("en", 50, seed=5), "Snow ☃ falls."]
GOLD = {"en": [["un", "lock", "ed"], ["work", "ers"], ["é", "t", "é"]]}


def figures(subject):
    return evaluate(subject, {"en": Text(LINES, "lines")}, gold=GOLD)["languages"]["en"]


def test_a_wordpiece_file_is_measured_without_its_padding_and_truncation(tmp_path):
    theirs = tokenizers.Tokenizer(tokenizers.models.WordPiece(unk_token="[UNK]"))
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    trainer = tokenizers.trainers.WordPieceTrainer(vocab_size=120, special_tokens=["[UNK]"], show_progress=False)
    theirs.train_from_iterator(prose.lines("en", 300), trainer)
    expected = sum(len(theirs.encode(line).ids) for line in LINES)
    theirs.enable_truncation(3)
    theirs.enable_padding(length=500)
    theirs.save(str(tmp_path / "tokenizer.json"))
    found = figures(load_baseline(tmp_path))
    assert found["tokens"] == expected
    assert found["round_trip_failures"] > 0
    ends = load_baseline(tmp_path).token_ends(pa.array(["Unlocked, reloading workers."])).to_pylist()
    theirs.no_padding(), theirs.no_truncation()
    assert ends == [[end for _, end in theirs.encode("Unlocked, reloading workers.").offsets]]


def test_a_sentencepiece_model_is_read_as_a_file_and_from_hex_in_json(tmp_path):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(prose.lines("en", 300)), model_writer=model, vocab_size=60, minloglevel=2
    )
    (tmp_path / "sp.model").write_bytes(model.getvalue())
    wrapped = {"type": "bpe", "vocab_size": 60, "special_tokens": {}, "model_file": model.getvalue().hex()}
    (tmp_path / "sp.json").write_text(json.dumps(wrapped))
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())

    subject = load_baseline(tmp_path / "sp.model")
    assert figures(subject) == figures(load_baseline(tmp_path / "sp.json"))
    assert figures(subject)["tokens"] == sum(map(len, processor.encode(LINES)))
    assert figures(subject)["round_trip_failures"] == 1
    curve = evaluate(subject, {"en": Text(LINES, "lines")})["curve"]["tokens"]["en"]
    assert curve[0] > curve[-1] == figures(subject)["tokens"]
    pieces = processor.encode(" unlocked", out_type=str)
    assert subject.token_ends(pa.array([" unlocked"])).to_pylist() == [list(accumulate(map(len, pieces)))]


def test_the_plain_baseline_is_what_the_plain_recipe_learns_at_that_size(run, texts):
    baseline = plain_baseline(equitok.Tokenizer.load(run).definition, tables.read(run, "lexicon"))
    trained = Subject("plain", equitok.train(texts["train"], "plain", vocab_size=500))
    assert baseline.definition.vocabulary == trained.definition.vocabulary
    (reported,) = json.loads((run / "report" / "report.json").read_text())["baselines"]  # learned beside Morfessor
    for lang, path in texts["test"].items():
        assert reported["languages"][lang]["tokens"] == len(trained.encode(pa.array(Text.read(path).lines)).values)


@pytest.mark.parametrize("content", ["", "{", "{}", '{"model": 1}', '{"model_file": "xyz"}', "plain text"])
@pytest.mark.parametrize("name", ["bad.json", "bad.model"])
def test_a_file_that_is_no_tokenizer_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(equitok.EquitokError, match=name):
        load_baseline(tmp_path / name)
