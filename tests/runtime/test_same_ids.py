"""The runtime against `tokenizers`, on the same files."""

import gzip
import json
import random
from itertools import islice

import pytest
import tokenizers
from hypothesis import example, given
from hypothesis import strategies as st

import specimens
from equitok import ByteRewriter, Tokenizer, formats
from equitok.model.definition import Definition, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.text.rewriter import RewriteTable
from equitok.text.splitter import SplitRule, kernels


@pytest.fixture
def every_kernel_set(monkeypatch):
    def loaded(source):
        for name in kernels.available():
            monkeypatch.setenv("EQUITOK_SIMD", name)
            yield Tokenizer.load(source)

    return loaded


@pytest.mark.parametrize("kind", specimens.KINDS)
@given(text=specimens.texts, allow_special=st.booleans())
@example(text=specimens.HARD, allow_special=False)
@example(text=specimens.HARD, allow_special=True)
def test_ids_are_those_of_tokenizers(kind, text, allow_special):
    assert specimens.tokenizer(kind).encode(text, allow_special) == specimens.oracle(kind).encode(text, allow_special)


@pytest.mark.parametrize("kind", specimens.KINDS)
def test_a_text_of_many_blocks_has_the_same_ids_on_every_kernel_set(kind, every_kernel_set):
    text = "\n".join(specimens.LINES) + specimens.HARD + " ".join(specimens.LINES).replace(".", "") + "working" * 12_000
    expected = specimens.oracle(kind).encode(text)
    for tokenizer in every_kernel_set(specimens.folder(kind)):
        assert tokenizer.encode(text) == expected


@pytest.mark.parametrize("kind", specimens.KINDS)
@pytest.mark.parametrize("threads", [1, 3])
def test_texts_that_share_batches_and_threads_keep_their_own_ids(kind, threads):
    chance, clause = random.Random(3), "中文字符没有空格" * 3
    kinds = [*specimens.LINES, "", " ", "7", "1234", "O'Sullivan's", clause, f"{clause}，{clause}", specimens.HARD]
    texts = [
        *chance.choices(kinds, k=2500),
        *[clause] * 400,
        " ".join(specimens.LINES),
        *chance.choices(kinds, k=99),
        "",
    ]
    expected = dict(zip(set(texts), specimens.oracle(kind).encode_batch([*set(texts)]), strict=True))
    assert Tokenizer.load(specimens.folder(kind)).encode_batch(texts, threads) == [*map(expected.get, texts)]


def test_every_code_point_has_the_same_ids_on_every_kernel_set(every_kernel_set):
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    lines = [" r".join(characters[start : start + 64]) for start in range(0, len(characters), 64)]
    expected = specimens.oracle("plain").encode_batch(lines)
    for tokenizer in every_kernel_set(specimens.folder("plain")):
        assert tokenizer.encode_batch(lines) == expected


@pytest.mark.parametrize("seed", range(30))
def test_merges_in_any_order_and_repeated_ones_follow_tokenizers(seed, tmp_path):
    chance, vocabulary = random.Random(seed), Vocabulary()
    known = [vocabulary.ids[letter] for letter in (b"a", b"b", b" ")]
    while len(vocabulary.merges) < 60:
        left, right = chance.choices(known, k=2)
        if len(vocabulary.tokens[left] + vocabulary.tokens[right]) <= 6:
            known.append(vocabulary.merge(left, right))
    if seed % 3 == 0:
        chance.shuffle(vocabulary.merges)
    formats.write_folder(Definition(Scheme(SplitRule(phrases=seed % 2 == 0)), vocabulary), tmp_path)
    sizes = [*range(130), 254, 255, 256, 3000, 40_002]
    lines = ["".join(chance.choices("ab ", [9, 9, size % 5], k=size)) for size in sizes] * 2
    assert Tokenizer.load(tmp_path).encode_batch(lines) == specimens.Oracle(tmp_path).encode_batch(lines)


@pytest.mark.parametrize("seed", range(24))
def test_thousands_of_new_words_have_the_ids_of_tokenizers_though_they_start_from_tokens(seed, tmp_path):
    """Merges join parts of characters, repeat, or come before their own parts, and the model may lack a byte."""
    chance, alphabet = random.Random(seed), ["abc", "aبتل", "ሀሁሰб", "кभा"][seed % 4]
    words = [" " + "".join(chance.choices(alphabet, k=chance.randint(1, 12))) for _ in range(6000)]
    vocabulary = Vocabulary()
    while len(vocabulary.merges) < 40 + 10 * seed:
        word = chance.choice(words).encode()
        start = chance.randrange(len(word))
        middle = start + chance.randint(1, 4)
        left, right = word[start:middle], word[middle : middle + chance.randint(1, 3)]
        if right and left in vocabulary.ids and right in vocabulary.ids:
            vocabulary.merge(vocabulary.ids[left], vocabulary.ids[right])
    if seed % 3 == 0:
        chance.shuffle(vocabulary.merges)
    formats.write_folder(Definition(Scheme(SplitRule()), vocabulary), tmp_path)
    document = json.loads((tmp_path / "tokenizer.json").read_bytes())
    document["model"]["ignore_merges"] = seed % 5 == 0
    if seed % 7 == 0:
        document["model"]["vocab"]["zz"] = document["model"]["vocab"].pop("z")
    (tmp_path / "changed.json").write_text(json.dumps(document))
    lines = ["".join(words[start : start + 50]) + f"z{words[start][1:]}" for start in range(0, len(words), 50)]
    expected = tokenizers.Tokenizer.from_file(str(tmp_path / "changed.json")).encode_batch(lines)
    assert Tokenizer.load(tmp_path / "changed.json").encode_batch(lines) == [encoding.ids for encoding in expected]


@pytest.mark.parametrize("seed", range(24))
def test_words_rewritten_one_by_one_have_the_ids_of_the_whole_text_rewritten(seed, tmp_path):
    chance, vocabulary = random.Random(seed), Vocabulary()
    letters = "slreſé中\u0301"
    spelled = letters + ("'", " ", ".", "", "", "")[seed % 6]  # a rule with more than letters moves the ends of words
    sources = {"".join(chance.choices(spelled, k=chance.randint(1, 3))) for _ in range(12)}
    table = RewriteTable({source: chr(0xE000 + code) for code, source in enumerate(sorted(sources))})
    pieces = [*letters, *"'' .\t1\ue000\uf8ff", "'ll", "'re", "中" * (seed % 4 == 3) * 60]
    lines = ["".join(chance.choices(pieces, k=size)) for size in [*range(80), 20_000]]
    sample = [vocabulary.ids[bytes([byte])] for byte in ByteRewriter(table).rewrite_text(lines[-1][:3000]).encode()]
    while len(vocabulary.merges) < 150:  # merges across the ends of words too, which show any end that is misplaced
        at = chance.randrange(len(sample) - 1)
        if vocabulary.tokens[sample[at]] + vocabulary.tokens[sample[at + 1]] not in vocabulary.ids:
            sample[at : at + 2] = [vocabulary.merge(sample[at], sample[at + 1])]
    formats.write_folder(Definition(Scheme(SplitRule().with_private_use(), None, table), vocabulary), tmp_path)
    assert Tokenizer.load(tmp_path).encode_batch(lines, 1) == specimens.Oracle(tmp_path).encode_batch(lines)


def test_ids_do_not_change_when_the_cache_fills_and_is_emptied():
    tokenizer, chance = Tokenizer.load(specimens.folder("plain")), random.Random(1)
    noise = chance.randbytes(7_000_000).translate(bytes(97 + byte % 26 if byte > 24 else 32 for byte in range(256)))
    noise += b" " + b" ".join(b"%x" % chance.getrandbits(32) for _ in range(100_000))
    words = bytes(range(97, 123)) * 10
    noise += b"".join(b" " + words[n % 26 : n % 26 + 1] + noise[n : n + 5].replace(b" ", b"") for n in range(500_000))
    assert tokenizer.decode_bytes(tokenizer.encode_to_numpy(noise)) == noise
    assert tokenizer.encode_batch(specimens.LINES) == specimens.oracle("plain").encode_batch(specimens.LINES)


@pytest.mark.parametrize("lang", ["ar", "en", "am", "hy", "lg"])
def test_real_text_has_the_same_ids(corpora, lang, every_kernel_set):
    with gzip.open(corpora / "train" / f"{lang}.txt.gz", "rt", encoding="utf-8") as file:
        lines = [line[:1000] for line in islice(file, 300)]
    for kind in ("phrases", "codes", "arabic", "longest"):
        expected = specimens.oracle(kind).encode_batch(lines)
        for tokenizer in every_kernel_set(specimens.folder(kind)):
            assert tokenizer.encode_batch(lines) == expected


def test_gpt2_loads_from_the_hub_by_name():
    ours, stock = Tokenizer.load("openai-community/gpt2"), tokenizers.Tokenizer.from_pretrained("openai-community/gpt2")
    assert (ours.vocab_size, ours.special_id("eos")) == (50_257, 50_256)
    for text in [*specimens.LINES, specimens.HARD, "Hello world<|endoftext|> it's"]:
        assert ours.encode(text, allow_special=True) == stock.encode(text).ids
    assert 50_256 not in ours.encode("<|endoftext|>")
