"""The rows that `adapt` writes, against pieces from `tokenizers` and weights read by the safetensors package."""

import json
import re
import tracemalloc
import unicodedata
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import regex
import tokenizers
from safetensors.numpy import save_file

import equitok
import piece_models
import specimens
from checkpoints import BIAS, INPUT, LAYER, OUTPUT, WIDTH, read_json, read_model, write_model
from equitok import Tokenizer
from equitok.adapting.safetensors import from_floats, to_floats
from equitok.model.resizing import resized
from equitok.model.vocabulary import Vocabulary, spell, unspell

LARGE = specimens.definition("plain")
SMALL = resized(LARGE, 500)


def adapt(tmp_path, definition, **options):
    done = equitok.adapt(tmp_path / "model", Tokenizer.from_definition(definition), tmp_path / "out", **options)
    return done, read_model(tmp_path / "out")


# The weights of the first piece, the mean, the last piece and the script, and the fall of that with log(rank + 30).
# The first of each pair is for a script that is new to the model.
INPUT_WEIGHTS = [(0.3, 0.4, 0.45, 0, 0)] * 2
OUTPUT_WEIGHTS = [(0.15, 0.18, 0.07, 1.2, 0.1), (0.15, 0.18, 0.07, 1.1, 0.1)]
TIED_WEIGHTS = [(0.12, 0.19, 0.12, 1.05, 0.08), (0.15, 0.25, 0.2, 0.75, 0.08)]


def script_of(text):
    text = text.decode(errors="replace")
    letter = regex.search(r"[\p{L}\p{M}]", text)
    return unicodedata.name(letter[0]).split()[0] if letter else unicodedata.category(text[-1])[0]


def expected_rows(old, matrix, pieces, texts, weights):
    """The formula in docs/adapt.md. `pieces` lists the new tokens from the most frequent on."""
    centre = matrix.astype(float).mean(axis=0)
    parts = {token: matrix[ids] - centre for token, ids in pieces.items()}
    ranks = {token: rank + 30 for rank, token in enumerate(pieces)}
    scripts = {token: script_of(texts[token]) for token in pieces}
    directions = {}
    for script in set(scripts.values()):
        group = [token for token in pieces if scripts[token] == script]
        means = [parts[token].mean(axis=0) for token in group]
        directions[script] = np.average(means, axis=0, weights=[1 / ranks[token] for token in group])
    expected, known = {}, [script_of(token) for token in old.vocabulary.tokens if token]
    for token, rows in parts.items():
        is_old = len(scripts[token]) == 1 or known.count(scripts[token]) >= 0.02 * len(matrix)
        first, mean, last, script, fall = weights[is_old]
        expected[token] = centre + first * rows[0] + mean * rows.mean(axis=0) + last * rows[-1]
        expected[token] += (script - fall * np.log(ranks[token])) * directions[scripts[token]]
    return expected


def stock(folder):
    return tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    ("old", "new"),
    [(SMALL, LARGE), (LARGE, SMALL), (specimens.definition("gpt2"), specimens.definition("phrases"))],
    ids=["larger", "smaller", "unrelated"],
)
def test_known_tokens_keep_their_rows_and_new_ones_start_from_their_pieces(old, new, dtype, tmp_path):
    before = write_model(tmp_path / "model", old, dtype=dtype)
    done, after = adapt(tmp_path, new)
    theirs, vocab = stock(tmp_path / "model"), stock(tmp_path / "out").get_vocab()
    known = theirs.get_vocab()
    shared = vocab.keys() & known.keys()
    assert (done.kept, done.new, done.dropped) == (len(shared), len(vocab) - len(shared), len(known) - len(shared))
    assert any(vocab[token] != known[token] for token in shared)
    assert after[LAYER].tobytes() == before[LAYER].tobytes()
    for name in (INPUT, OUTPUT, BIAS):
        assert (after[name].dtype, len(after[name])) == (dtype, len(vocab))
        assert all(after[name][vocab[token]].tobytes() == before[name][known[token]].tobytes() for token in shared)

    new_tokens = sorted(vocab.keys() - shared, key=vocab.get)
    pieces = {token: [piece.id for piece in theirs.model.tokenize(token)] for token in new_tokens}
    texts = {token: unspell(token) for token in new_tokens}
    for name, weights in ((INPUT, INPUT_WEIGHTS), (OUTPUT, OUTPUT_WEIGHTS), (BIAS, OUTPUT_WEIGHTS)):
        for token, row in expected_rows(old, before[name], pieces, texts, weights).items():
            assert np.allclose(after[name][vocab[token]], row, atol=3e-3), (name, token)


def texts_of(folder, definition):
    """The bytes of each ordinary token, by its spelling in tokenizer.json."""
    tokens = [token for token in stock(folder).get_vocab() if token not in definition.specials]
    if definition.byte_level:
        return {token: unspell(token) for token in tokens}
    return {t: bytes.fromhex(t[3:5]) if t.startswith("<0x") else t.replace("\u2581", " ").encode() for t in tokens}


@pytest.mark.parametrize(("old", "new"), [*permutations(["byte-level", "bpe", "unigram"], 2)])
def test_tokens_are_matched_by_their_bytes_across_kinds_of_tokenizer(old, new, tmp_path):
    old, new = (LARGE if kind == "byte-level" else piece_models.definition(kind) for kind in (old, new))
    before = write_model(tmp_path / "model", replace(old, chat_template=None))[INPUT]
    after = adapt(tmp_path, new)[1][INPUT]
    theirs, ours, old_texts = stock(tmp_path / "model"), stock(tmp_path / "out"), texts_of(tmp_path / "model", old)
    known = {text: token for token, text in sorted(old_texts.items(), key=lambda item: not item[0].startswith("<0x"))}
    same_spelling = old_texts if old.byte_level == new.byte_level else {}
    started = 0
    for token, text in texts_of(tmp_path / "out", new).items():
        row = after[ours.token_to_id(token)]
        if text in known:
            assert np.array_equal(row, before[theirs.token_to_id(token if token in same_spelling else known[text])])
            continue
        # A stray byte is its fallback token, and the text on either side is encoded by itself.
        parts = re.split("([\udc80-\udcff])", text.decode(errors="surrogateescape"))
        pieces = (
            [piece.value for piece in theirs.model.tokenize(spell(text))]
            if old.byte_level
            else [
                name
                for number, part in enumerate(parts)
                for name in (
                    [f"<0x{ord(part) & 255:02X}>"]
                    if number % 2
                    else [piece.value for piece in theirs.model.tokenize(part.replace(" ", "\u2581"))]
                )
            ]
        )
        rows = before[[*map(theirs.token_to_id, pieces)]] - (centre := before.mean(axis=0))
        assert np.allclose(row, centre + 0.3 * rows[0] + 0.4 * rows.mean(axis=0) + 0.45 * rows[-1], atol=1e-5), token
        started += 1
    assert started > 50
    assert np.array_equal(after[new.specials[new.roles["eos"]]], before[old.specials[old.roles["eos"]]])


def test_the_models_own_tokenizer_changes_no_weight(tmp_path):
    before = write_model(tmp_path / "model", LARGE, padding=11)
    after = adapt(tmp_path, LARGE)[1]
    assert {name: value.tobytes() for name, value in after.items()} == {n: v.tobytes() for n, v in before.items()}


@pytest.mark.parametrize(("config", "tied"), [({}, True), ({"tie_word_embeddings": False}, False)])
def test_a_stored_copy_of_a_tied_matrix_stays_a_copy(config, tied, tmp_path):
    matrix = np.random.default_rng(1).normal(size=(500, WIDTH)).astype(np.float32)
    write_model(tmp_path / "model", SMALL, names=(), more={INPUT: matrix, OUTPUT: matrix.copy()}, **config)
    after = adapt(tmp_path, LARGE)[1]
    assert np.array_equal(after[INPUT], after[OUTPUT]) == tied


def test_a_script_that_the_model_lacks_starts_with_other_weights(tmp_path):
    old = replace(LARGE, vocabulary=Vocabulary(), specials={}, roles={}, chat_template=None)
    before = write_model(tmp_path / "model", old, names=(INPUT,))[INPUT]
    after, byte_ids = adapt(tmp_path, LARGE)[1][INPUT], old.vocabulary.ids
    texts = dict(enumerate(LARGE.vocabulary.tokens[256:900], 256))
    pieces = {index: [byte_ids[bytes([byte])] for byte in text] for index, text in texts.items()}
    assert {"LATIN", "ETHIOPIC"} <= set(map(script_of, texts.values()))
    assert np.allclose(after[256:900], [*expected_rows(old, before, pieces, texts, TIED_WEIGHTS).values()], atol=1e-5)


@pytest.mark.parametrize(
    ("architecture", "weights"),
    [
        ("GPT2LMHeadModel", TIED_WEIGHTS),
        ("BartForConditionalGeneration", TIED_WEIGHTS),
        ("RobertaModel", INPUT_WEIGHTS),
    ],
)
def test_a_single_matrix_starts_as_an_output_only_if_the_model_predicts_tokens(architecture, weights, tmp_path):
    bias = np.random.default_rng(2).normal(size=(1, 500)).astype(np.float32)
    more = {"final_logits_bias": bias} if "Bart" in architecture else {}
    before = write_model(tmp_path / "model", SMALL, names=(INPUT,), more=more, architectures=[architecture])
    after, theirs = adapt(tmp_path, LARGE)[1], stock(tmp_path / "model")
    texts = {index: LARGE.vocabulary.tokens[index] for index in range(494, 900)}
    pieces = {index: [piece.id for piece in theirs.model.tokenize(spell(text))] for index, text in texts.items()}
    assert np.allclose(
        after[INPUT][494:900], [*expected_rows(SMALL, before[INPUT], pieces, texts, weights).values()], atol=1e-5
    )
    if more:
        new_bias = expected_rows(SMALL, bias[0], pieces, texts, OUTPUT_WEIGHTS).values()
        assert np.allclose(after["final_logits_bias"], [[*bias[0, :494], *new_bias, *bias[0, 494:]]], atol=1e-5)


@pytest.mark.parametrize(
    ("padding", "multiple", "rows"),
    [(0, None, 906), (12, None, 1024), (44, None, 928), (500, None, 1000), (12, 10, 910)],
)
def test_padding_rows_are_the_mean_token_and_never_a_piece(padding, multiple, rows, tmp_path):
    before = write_model(tmp_path / "model", SMALL, padding=padding)
    done, after = adapt(tmp_path, LARGE, pad_to_multiple=multiple)
    assert len(after[INPUT]) == done.rows == read_json(tmp_path / "out" / "config.json")["vocab_size"] == rows
    for index in range(906, rows):
        was_padding = index < len(before[OUTPUT])
        expected = before[OUTPUT][index] if was_padding else before[OUTPUT][:500].mean(axis=0)
        assert np.allclose(after[OUTPUT][index], expected, atol=1e-5)
    assert not {row.tobytes() for row in before[INPUT][500:]} & {row.tobytes() for row in after[INPUT][:906]}


def test_a_special_token_with_another_name_keeps_the_row_of_its_role_but_no_row_is_given_twice(tmp_path):
    bare = replace(SMALL, vocabulary=SMALL.vocabulary.select(range(494)), specials={}, chat_template=None)
    old = replace(bare.with_specials(["</s>"]), roles=dict.fromkeys(("bos", "eos", "pad"), "</s>"))
    before = write_model(tmp_path / "model", old)
    after = adapt(tmp_path, LARGE)[1]
    copies = [index for index, row in enumerate(after[OUTPUT]) if np.array_equal(row, before[OUTPUT][494])]
    assert copies == [LARGE.specials["<|eos|>"]]


@pytest.mark.parametrize(("old", "new"), [("plain", "codes"), ("plain", "fidel"), ("fidel", "plain")])
def test_tokens_are_matched_by_their_text_across_a_rewriter(old, new, tmp_path, caplog):
    before = write_model(tmp_path / "model", specimens.definition(old))
    after = adapt(tmp_path, specimens.definition(new))[1]
    theirs, ours = specimens.tokenizer(old), Tokenizer.load(tmp_path / "out")
    words = {f" {word}" for line in specimens.LINES for word in line.split()}
    single = [(theirs.encode(word), ours.encode(word)) for word in words]
    single = [(first[0], second[0]) for first, second in single if len(first) == len(second) == 1]
    assert sum(theirs.convert_ids_to_tokens([a]) != ours.convert_ids_to_tokens([b]) for a, b in single) >= 3
    assert all(np.array_equal(before[INPUT][first], after[INPUT][second]) for first, second in single)


def test_shards_keep_their_tensors_and_the_index_its_sums(tmp_path):
    before = write_model(tmp_path / "model", SMALL)
    (tmp_path / "model" / "model.safetensors").unlink()
    files = {
        name: f"model-0000{number}-of-00003.safetensors" for name, number in zip(before, (1, 3, 3, 2), strict=True)
    }
    for file in set(files.values()):
        save_file({name: before[name] for name in before if files[name] == file}, tmp_path / "model" / file)
    metadata = {"total_size": 0, "total_parameters": sum(tensor.size for tensor in before.values())}
    index = "model.safetensors.index.json"
    (tmp_path / "model" / index).write_text(json.dumps({"metadata": metadata, "weight_map": files}))
    after = adapt(tmp_path, LARGE)[1]
    count = sum(tensor.size for tensor in after.values())
    assert [len(after[name]) for name in (INPUT, OUTPUT, BIAS, LAYER)] == [906, 906, 906, 500]
    assert {file.name for file in (tmp_path / "out").glob("*.safetensors")} == set(files.values())
    sums = {"total_size": 4 * count, "total_parameters": count}
    assert read_json(tmp_path / "out" / index) == {"metadata": sums, "weight_map": files}


def test_bfloat16_is_rounded_to_the_nearest_and_ties_to_even():
    step = 2.0**-7
    values = np.array([1 + step / 2, 1 + 3 * step / 2, 1 + 0.51 * step, -(1 + 0.49 * step)])
    assert to_floats(from_floats(values, np.dtype("<u2"))).tolist() == [1, 1 + 2 * step, 1 + step, -1]


def test_other_tensors_are_never_held_whole(tmp_path):
    write_model(tmp_path / "model", SMALL, more={"model.layers.1.weight": np.zeros(64 << 20, np.uint8)})
    tracemalloc.start()
    equitok.adapt(tmp_path / "model", specimens.folder("plain"), tmp_path / "out")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32 << 20 < (tmp_path / "out" / "model.safetensors").stat().st_size
