"""The normaliser against `tokenizers`, running the JSON that the normaliser writes."""

import gzip
import json
import pickle
import random
import unicodedata
from functools import cache

import pyarrow as pa
import pytest
from tokenizers import Tokenizer, models

from equitok import EquitokError
from equitok.languages import amharic, arabic, armenian
from equitok.text.normalizer import Normalizer
from equitok.text.splitter import kernels

NORMALIZERS = {
    "nfc": Normalizer(("nfc",)),
    "nfkc": Normalizer(("nfkc",)),
    "armenian": armenian.NORMALIZER,
    "amharic": amharic.CLEANER,
    "arabic": arabic.normalizer(),
    **{f"arabic without {switch}": arabic.normalizer(**{switch: False}) for switch in arabic.SWITCHES},
}
PIECES = [
    *"   \n\t\xa0\u2003\x85\x1c\x00aeW_-.@@%1٣²أاىةهـ",
    *"\u064e\u0651\u0653\u0654ﷺﻻև․ﬓ\u0301\u0316\u0323\u0344é\u0f73\u09c7\u09be",
    *"\u1100\u1161\u11a8가ሀ።\U0001e7e0\ufdd0\ufdd1\ufdd2\ufdd3",
    *("http://", "HTTPS://", "www.", "a@b.c", ".com", "ｗｗｗ．"),
]
every_normalizer = pytest.mark.parametrize("normalizer", NORMALIZERS.values(), ids=NORMALIZERS)


@cache
def stock(normalizer):
    document = json.loads(Tokenizer(models.BPE()).to_str()) | {"normalizer": normalizer.to_json()}
    return Tokenizer.from_str(json.dumps(document)).normalizer.normalize_str


def random_texts(count):
    rng = random.Random(5)
    for _ in range(count):
        chosen = rng.sample(PIECES, rng.choice([2, 5, 12, 40]))
        yield "".join(rng.choice(chosen) * rng.choice([1, 1, 1, 1, 2, 3]) for _ in range(rng.randrange(25)))


@every_normalizer
def test_random_text_is_normalised_as_tokenizers_does(normalizer):
    texts = list(random_texts(3000))
    assert normalizer.normalize(pa.array(texts)[2:]).to_pylist() == list(map(stock(normalizer), texts[2:]))


@pytest.mark.parametrize("kernel_set", kernels.available())
@pytest.mark.parametrize("name", ["nfc", "armenian", "amharic", "arabic"])
def test_a_text_of_many_blocks_is_normalised_as_tokenizers_does(name, kernel_set, monkeypatch):
    monkeypatch.setenv("EQUITOK_SIMD", kernel_set)
    blank = " \u064e www.a " * 4000  # whole blocks that leave nothing
    text = blank + "".join(random_texts(6000)) + blank + "ሀ" + blank
    assert NORMALIZERS[name].normalize_text(text) == stock(NORMALIZERS[name])(text)


def test_invalid_utf8_is_refused():
    with pytest.raises(EquitokError, match="not valid UTF-8 at byte 2"):
        NORMALIZERS["arabic"].normalize(pa.array([b"fine", b"ab\xd8"]))


@pytest.mark.parametrize("name", ["nfc", "armenian", "amharic", "arabic"])
def test_every_code_point_is_normalised_as_tokenizers_does(name):
    text = "".join(chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000)
    assert NORMALIZERS[name].normalize_text(text) == stock(NORMALIZERS[name])(text)


@pytest.mark.parametrize("name", ["nfc", "nfkc"])
def test_every_decomposed_character_and_every_mark_out_of_order_is_put_right(name):
    from tokenizers.normalizers import NFD

    characters = [chr(code) for code in range(0x30000) if not 0xD800 <= code < 0xE000]
    text = NFD().normalize_str(" ".join(characters)) + "".join(f"x\u0305{c}x{c}\u0316" for c in characters)
    assert NORMALIZERS[name].normalize_text(text) == stock(NORMALIZERS[name])(text)


@pytest.mark.parametrize("name", ["nfc", "nfkc"])
def test_random_marks_are_ordered_and_joined_as_tokenizers_does(name):
    rng = random.Random(6)
    changing = [c for c in map(chr, range(0x20000)) if unicodedata.combining(c) or unicodedata.decomposition(c)]
    marks = [c for c in changing if unicodedata.combining(c)]
    parts = (rng.choice([c, unicodedata.normalize("NFD", c)]) for c in rng.choices(changing, k=40_000))
    text = "".join(part + "".join(rng.choices(rng.choice([marks, marks[:40]]), k=rng.randrange(4))) for part in parts)
    assert NORMALIZERS[name].normalize_text(text) == stock(NORMALIZERS[name])(text)


@pytest.mark.parametrize(("language", "name"), [("ar", "arabic"), ("hy", "armenian"), ("am", "amharic")])
def test_real_text_is_normalised_as_tokenizers_does(language, name, corpora):
    with gzip.open(corpora / "train" / f"{language}.txt.gz", "rt", encoding="utf-8") as file:
        lines = file.read(500_000).split("\n")
    assert NORMALIZERS[name].normalize(pa.array(lines)).to_pylist() == list(map(stock(NORMALIZERS[name]), lines))


@pytest.mark.parametrize("unit", ["ab", "a@", "a.", "@a.b_", " ", "ه", "\u0301\u0316", "www."])
def test_long_runs_take_neither_side_quadratic_time(unit):
    text = unit * 100_000 + "@"
    assert NORMALIZERS["arabic"].normalize_text(text) == stock(NORMALIZERS["arabic"])(text)


@every_normalizer
def test_a_stream_gives_the_same_bytes_in_any_chunks(normalizer):
    stream = normalizer.stream()
    for number, text in enumerate(random_texts(150)):
        data, size = text.encode(), 1 + number % 9
        pieces = [stream.feed(data[start : start + size]) for start in range(0, len(data), size)]
        assert b"".join([*pieces, stream.finish()]).decode() == normalizer.normalize_text(text)


def test_a_stream_holds_back_only_the_last_word():
    assert NORMALIZERS["arabic"].stream().feed("  أنا   هنا الآن".encode()).decode() == "انا هنا"


@every_normalizer
def test_alignment_is_in_order_and_inside_the_source(normalizer):
    for text in random_texts(200):
        data, starts, ends = normalizer.align(text.encode())
        assert data.decode() == normalizer.normalize_text(text)
        assert len(data) == len(starts) == len(ends)
        assert (starts.tolist(), ends.tolist()) == (sorted(starts), sorted(ends))
        assert all(0 <= start < end <= len(text.encode()) for start, end in zip(starts, ends, strict=True))


def test_each_byte_is_aligned_with_what_it_came_from():
    source = " aﬁ  أb".encode()
    data, starts, ends = NORMALIZERS["arabic"].align(source)
    assert data.decode() == "afi اb"
    assert [source[start:end].decode() for start, end in zip(starts, ends, strict=True)] == [
        *("a", "ﬁ", "ﬁ", "  ", "أ", "أ", "b")
    ]


@every_normalizer
def test_a_normaliser_comes_back_from_its_json_and_from_a_pickle(normalizer):
    assert Normalizer.from_json(normalizer.to_json()) == normalizer == pickle.loads(pickle.dumps(normalizer))


@pytest.mark.parametrize(
    ("value", "name"),
    [
        ({"type": "Lowercase"}, "Lowercase"),
        ({"type": "Sequence", "normalizers": [{"type": "NFC"}, {"type": "NFD"}]}, "NFD"),
    ],
)
def test_another_normaliser_is_refused_by_name(value, name):
    with pytest.raises(EquitokError, match=name):
        Normalizer.from_json(value)
