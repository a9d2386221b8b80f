import mmap
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import specimens
from equitok import EquitokError, Tokenizer
from specimens import HARD, KINDS, LINES, LOSSLESS, texts, tokenizer


@pytest.mark.parametrize("kind", LOSSLESS)
@given(text=texts, allow_special=st.booleans())
@example(text="a\u2581b \ue000 \uf0b7 \uf8ff \U000f0000", allow_special=False)
@example(text="the cat . isn't a  b\t\n\u0670 \u064e\u0651 \u0640\u0640", allow_special=False)
def test_text_round_trips_as_ids_and_as_tokens(kind, text, allow_special):
    assert tokenizer(kind).decode(tokenizer(kind).encode(text, allow_special)) == text
    assert tokenizer(kind).detokenize(tokenizer(kind).tokenize(text, allow_special)) == text


@pytest.mark.parametrize("kind", ["plain", "phrases", "codes", "longest"])
@pytest.mark.parametrize(
    ("unit", "count"), [(" ", 1_100_000), ("\u0647", 1_000_000), ("ab", 35_000), ("work", 300_000), (" work", 300_000)]
)
def test_a_huge_word_round_trips(kind, unit, count):
    text = unit * count + "x"
    assert tokenizer(kind).decode(tokenizer(kind).encode_to_numpy(text)) == text


def test_a_normalising_tokenizer_decodes_to_the_normalised_text():
    for kind in ("arabic", "armenian"):
        expected = specimens.oracle(kind).stock.normalizer.normalize_str("\ufdfa" * 1000 + HARD)
        assert tokenizer(kind).decode(tokenizer(kind).encode("\ufdfa" * 1000 + HARD)) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_text_yields_a_control_id_only_when_allowed(kind):
    controls = tokenizer(kind).special_tokens
    assert set(controls.values()).isdisjoint(tokenizer(kind).encode("say <|eos|> now " + HARD))
    assert tokenizer(kind).encode("<|start|>work<|start|>", allow_special=True) == [
        controls["<|start|>work"],
        controls["<|start|>"],
    ]


def test_bos_and_eos_come_on_request_and_can_be_skipped():
    plain = tokenizer("plain")
    ids = plain.encode("work", bos=True, eos=True)
    assert plain.decode(ids) == "<|bos|>work<|eos|>"
    assert plain.decode(ids, skip_special=True) == "work"
    with pytest.raises(EquitokError, match="no unk token"):
        plain.special_id("unk")


@pytest.mark.parametrize("kind", ["plain", "codes", "longest"])
@pytest.mark.parametrize("name", ["folder", "one.json"])
def test_added_special_tokens_take_the_next_ids_and_are_saved(kind, name, tmp_path):
    changed = Tokenizer.load(specimens.folder(kind))
    size = changed.vocab_size
    assert changed.add_special_tokens(["<|worker|>", "<|eos|>", "naïve"]) == [size, changed.special_id("eos"), size + 1]
    changed.save(tmp_path / name)
    changed.save(tmp_path / "stock")
    text, oracle = "a naïve<|worker|>  café b", specimens.Oracle(tmp_path / "stock")
    for copy in (Tokenizer.load(tmp_path / name), pickle.loads(pickle.dumps(changed))):
        ids = copy.encode(text, allow_special=True)
        assert {size, size + 1} < set(ids)
        assert ids == oracle.encode(text, allow_special=True)
        assert copy.decode(ids) == text
    assert oracle.stock.decode([size + 1], skip_special_tokens=False) == "naïve"


@pytest.mark.parametrize(("token", "cause"), [("", "empty"), ("work", "ordinary token"), ("\ud800", "surrogate")])
def test_a_special_token_that_cannot_work_is_refused(token, cause):
    plain = Tokenizer.load(specimens.folder("plain"))
    with pytest.raises(EquitokError, match=cause):
        plain.add_special_tokens([token])
    assert plain.vocab_size == tokenizer("plain").vocab_size


@pytest.mark.parametrize("kind", KINDS)
@given(text=texts, allow_special=st.booleans())
def test_offsets_are_in_order_and_cover_the_original_text(kind, text, allow_special):
    ids, spans = tokenizer(kind).encode_with_offsets(text, allow_special)
    assert ids == tokenizer(kind).encode(text, allow_special)
    assert len(spans) == len(ids)
    assert all(start < end for start, end in spans)
    assert all(a <= c <= b <= d for (a, b), (c, d) in pairwise(spans))
    assert not ids or (spans[0][0], spans[-1][1]) == (0, len(text))


@given(texts)
def test_offsets_are_those_of_tokenizers(text):
    stock = specimens.oracle("plain").stock
    stock.encode_special_tokens = False
    assert tokenizer("plain").encode_with_offsets(text, allow_special=True)[1] == stock.encode(text).offsets


@pytest.mark.parametrize("kind", ["codes", "longest", "armenian"])
def test_offsets_point_at_each_tokens_own_text(kind):
    text = "\ue000 \ufdfa <|eos|>" + " ".join(LINES[::30])
    ids, spans = tokenizer(kind).encode_with_offsets(text, allow_special=True)
    pieces = [
        (tokenizer(kind).decode([index]), text[start:end]) for index, (start, end) in zip(ids, spans, strict=True)
    ]
    whole = [pair for pair in pieces[pieces.index(("<|eos|>", "<|eos|>")) :] if "\ufffd" not in pair[0]]
    assert len(whole) > 50
    assert all(piece == source for piece, source in whole)


def test_offsets_give_removed_characters_to_the_token_before():
    text = "  work\u064e   work "
    assert [text[start:end] for start, end in tokenizer("arabic").encode_with_offsets(text)[1]] == [
        "  work\u064e",
        "   work ",
    ]


def test_token_strings_come_in_three_styles():
    plain = tokenizer("plain")
    assert plain.tokenize(" workq, 😀") == specimens.oracle("plain").stock.encode(" workq, 😀").tokens
    assert plain.tokenize(" workq😀", style="text") == [" work", "q", "<0xF0>", "<0x9F>", "<0x98>", "<0x80>"]
    assert plain.tokenize(" workq work,", style="marked") == ["work", "##q</w>", "work</w>", ",</w>"]
    assert "".join(tokenizer("codes").tokenize(" working", style="text")) == " working"
    with pytest.raises(EquitokError, match="not a token"):
        plain.detokenize(["##q</w>"])


@pytest.mark.parametrize("kind", ["plain", "codes", "cleaned", "arabic", "qwen2"])
@pytest.mark.parametrize("allow_special", [False, True])
def test_batches_and_arrays_equal_single_texts(kind, allow_special):
    lines = ["", "<|eos|>", *LINES, HARD, "", "<|e", "os|>"]
    expected = [tokenizer(kind).encode(line, allow_special) for line in lines] * 4
    for threads in (1, 3):
        assert tokenizer(kind).encode_batch(lines * 4, threads, allow_special=allow_special) == expected
    array = pa.array(["skipped <|eos|>", *lines * 4, None])[1:]
    assert tokenizer(kind).encode_arrow(array, allow_special=allow_special).to_pylist() == [*expected, []]
    assert tokenizer(kind).encode_batch([]) == []


@pytest.mark.parametrize("kind", ["plain", "arabic"])
def test_bytes_and_mapped_files_encode_like_text(kind, tmp_path):
    (tmp_path / "text").write_bytes(HARD.encode())
    with (tmp_path / "text").open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        for data in (HARD.encode(), bytearray(HARD.encode()), mapped):
            assert tokenizer(kind).encode_to_numpy(data).tolist() == tokenizer(kind).encode(HARD)
        assert tokenizer(kind).encode_batch([mapped, b"x"]) == tokenizer(kind).encode_batch([HARD, "x"])


def test_threads_can_share_a_tokenizer():
    shared, batch = Tokenizer.load(specimens.folder("codes")), [" ".join(LINES[start:]) for start in range(0, 750, 25)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(shared.encode, batch)) == specimens.oracle("codes").encode_batch(batch)


def test_a_pickle_refers_to_the_file_and_notices_a_change(tmp_path):
    shutil.copytree(specimens.folder("codes"), tmp_path / "folder")
    loaded = Tokenizer.load(tmp_path / "folder")
    pickled = pickle.dumps(loaded)
    assert len(pickled) < 600
    assert pickle.loads(pickled).encode(HARD) == loaded.encode(HARD)
    tokenizer("plain").save(tmp_path / "folder")
    assert loaded.encode(HARD) == tokenizer("codes").encode(HARD)
    with pytest.raises(EquitokError, match="has changed"):
        pickle.loads(pickled)


@pytest.mark.parametrize("kind", ["plain", "codes", "arabic"])
def test_text_that_is_not_unicode_gets_a_clear_error(kind):
    with pytest.raises(EquitokError, match=r"lone surrogate, U\+D800, at character 2"):
        tokenizer(kind).encode("ab\ud800")
    with pytest.raises(EquitokError, match="not valid UTF-8 at byte 3"):
        tokenizer(kind).encode(b"abc\xff")


@pytest.mark.parametrize("ids", [[-1], [0, 10**6], [2**32], [2**70], np.array([-5]), [1.5], [[1]]])
def test_an_id_out_of_range_gets_a_clear_error(ids):
    with pytest.raises(EquitokError, match=f"0 to {tokenizer('plain').vocab_size - 1}"):
        tokenizer("plain").decode(ids)


def test_encoding_loads_no_heavy_package():
    program = (
        "import sys, equitok; t = equitok.Tokenizer.load(sys.argv[1]); t.decode(t.encode('a')); print(*sys.modules)"
    )
    for kind in ("codes", "arabic"):
        loaded = subprocess.check_output(
            [sys.executable, "-c", program, specimens.folder(kind)], env=os.environ
        ).split()
        assert b"equitok.runtime" in loaded
        assert {b"pyspark", b"transformers", b"pyarrow", b"pydantic"}.isdisjoint(loaded)
