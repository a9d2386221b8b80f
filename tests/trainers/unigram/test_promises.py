"""The promises of docs/architecture.md, for `compact`."""

import pickle
import random
import re

import pytest
import sentencepiece
from hypothesis import given, settings
from hypothesis import strategies as st
from sentencepiece import sentencepiece_model_pb2

import equitok
import prose
import recipes
import runs
import specimens
import unigram_twin
from equitok.trainers.unigram import search

_HARD = st.sampled_from(["<0x41>", "<0x0A>", "<0xE2><0x96>", "\u2581", "<|eos|>", "<|im_start|>", "\x00", "語", "  "])
TEXTS = st.lists(st.one_of(_HARD, specimens.texts), max_size=4).map("".join)


@pytest.fixture(scope="module")
def ours(run):
    return equitok.Tokenizer.load(run)


@pytest.fixture(scope="module")
def stock(run):
    return recipes.stock(run)


@settings(max_examples=200)
@given(TEXTS)
def test_any_text_round_trips_with_the_ids_of_tokenizers(ours, stock, text):
    ids = ours.encode(text)
    assert ours.decode(ids) == text
    assert not set(ids) & set(ours.definition.specials.values())
    encoding = stock.encode(text)
    assert encoding.ids == ours.encode(text, allow_special=True)
    assert stock.decode(encoding.ids, skip_special_tokens=False) == text


@given(TEXTS)
def test_the_encoder_takes_the_fewest_tokens(ours, text):
    tokens = {token.decode() for token in ours.definition.vocabulary.ids}
    assert len(ours.encode(text)) == unigram_twin.fewest_tokens(text, tokens)


def test_no_token_holds_what_a_runtime_would_read_differently(ours):
    tokens = {token.decode() for token in ours.definition.vocabulary.ids}
    assert any("eos|>" in token for token in tokens), "the awkward lines were trained on"
    assert [token for token in tokens if re.search(r"\x00|\u2581|<\|eos\|>|\d.|.\d|[\r\n][^\r\n]", token)] == []
    assert set("".join(tokens)) <= tokens


def test_ties_fall_alike_in_32_bit_floats_on_a_line_of_a_megabyte(ours):
    vocabulary = ours.definition.vocabulary
    model = sentencepiece_model_pb2.ModelProto()
    model.normalizer_spec.add_dummy_prefix = model.normalizer_spec.escape_whitespaces = False
    model.pieces.add(piece="<unk>", type=model.SentencePiece.UNKNOWN)
    for token, index in vocabulary.ids.items():
        model.pieces.add(piece=token.decode(), score=vocabulary.scores[index])
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())
    ids = [None, *vocabulary.ids.values()]
    text = " ".join(prose.lines("en", 14_000, seed=3))
    assert len(text) > 1_000_000
    assert [ids[piece] for piece in pieces.encode(text)] == ours.encode(text)


def test_a_stream_gives_the_ids_of_the_whole_before_it_ends(ours):
    text, stream, ids = re.sub(r"\d", "", " ".join(prose.lines("en", 4000, seed=3))), ours.stream(), []
    for start in range(0, len(text), 1000):
        ids += stream.feed(text[start : start + 1000])
    rest = stream.finish()
    assert ids + rest == ours.encode(text)
    assert len(rest) < len(ids) / 2


def test_the_bytes_do_not_depend_on_files_order_or_memory(train, corpus, run, tmp_path, monkeypatch):
    scattered = {}
    for lang, path in corpus[0].items():
        lines = path.read_bytes().splitlines(keepends=True)
        random.Random(0).shuffle(lines)
        scattered[lang] = tmp_path / lang
        scattered[lang].mkdir()
        for part in range(5):
            (scattered[lang] / f"{part}.txt").write_bytes(b"".join(lines[part::5]))
    run_pass = search.run_pass
    monkeypatch.setattr(search, "run_pass", lambda *arguments: run_pass(*arguments[:-1], 0))
    train(tmp_path / "run", scattered)
    assert runs.tokenizer_files(tmp_path / "run") == runs.tokenizer_files(run)


def test_spark_writes_the_same_bytes(spark, train, run, tmp_path):
    train(tmp_path / "run", in_process=False)
    assert runs.manifest(tmp_path / "run")["backend"] == "spark"
    assert runs.tokenizer_files(tmp_path / "run") == runs.tokenizer_files(run)


def stop_at_every_third_pass(monkeypatch):
    run_pass, calls = search.run_pass, []

    def failing(*arguments):
        calls.append(None)
        if len(calls) % 3 == 0:
            raise KeyboardInterrupt
        return run_pass(*arguments)

    monkeypatch.setattr(search, "run_pass", failing)


def test_a_stopped_run_resumes_after_its_last_pass_to_the_same_bytes(train, run, tmp_path, monkeypatch):
    stop_at_every_third_pass(monkeypatch)
    stops = (len(search.SCHEDULE) - 1) // 2
    for _ in range(stops):
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path / "run")
    train(tmp_path / "run")
    assert runs.manifest(tmp_path / "run")["stages"]["merge"]["resumed_passes"] == 2 * stops
    assert runs.tokenizer_files(tmp_path / "run") == runs.tokenizer_files(run)


def test_a_damaged_checkpoint_is_not_trusted(train, run, tmp_path, monkeypatch, caplog):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at_every_third_pass(patch)
        train(tmp_path / "run")
    (path,) = tmp_path.rglob("unigram.checkpoint")
    path.write_bytes(path.read_bytes().replace(b"work", b"worm"))
    train(tmp_path / "run")
    assert "is damaged" in caplog.text
    assert runs.tokenizer_files(tmp_path / "run") == runs.tokenizer_files(run)


def test_no_pass_reads_more_than_its_portions_however_long_the_text(tmp_path, monkeypatch):
    monkeypatch.setattr(search.Search, "_portion_bytes", 10_000)
    equitok.train(prose.write(tmp_path, ["en"], 4000), "compact", tmp_path / "run", vocab_size=500, baselines=())
    read = [found["bytes"] for found in runs.manifest(tmp_path / "run")["stages"]["merge"]["passes"]]
    assert read == pytest.approx([10_000 * step.portions for step in search.SCHEDULE], rel=0.25)


def test_the_last_pass_reads_every_byte_of_a_short_text(corpus, run):
    stages = runs.manifest(run)["stages"]
    first, *_, last = (found["bytes"] for found in stages["merge"]["passes"])
    assert last == sum(len(line) for path in corpus[0].values() for line in path.read_bytes().splitlines())
    assert 0.2 * last < first < 0.7 * last


def test_a_pickled_tokenizer_gives_the_same_ids(ours):
    assert pickle.loads(pickle.dumps(ours)).encode(specimens.HARD) == ours.encode(specimens.HARD)
