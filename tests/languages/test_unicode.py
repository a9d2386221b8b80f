import gzip
import json
import unicodedata

import pytest
import tokenizers

import equitok
from equitok.languages.unicode import normal_form_difference

LINES = ["Tiếng Việt có dấu, và 한국어 cũng thế.", "বাংলা\u09df ল\u09cb ﬁ ² ज़्यादा"] * 20


def test_nfc_is_in_the_stock_file_and_gives_both_spellings_the_same_ids(tmp_path):
    ours = equitok.train({"vi": LINES}, "plain", tmp_path, vocab_size=320, normalizer="nfc")
    file = tmp_path / "tokenizer/tokenizer.json"
    assert json.loads(file.read_bytes())["normalizer"] == {"type": "NFC"}
    for line in LINES[:2]:
        decomposed, ids = unicodedata.normalize("NFD", line), ours.encode(line)
        assert ours.encode(decomposed) == ids == tokenizers.Tokenizer.from_file(str(file)).encode(decomposed).ids
        assert ours.decode(ids) == unicodedata.normalize("NFC", line)


def test_texts_differ_only_if_they_spell_the_same_letters_in_different_ways():
    composed = unicodedata.normalize("NFC", LINES[0] * 9)
    decomposed = unicodedata.normalize("NFD", composed)
    assert normal_form_difference(decomposed, composed).startswith("The dev text often has U+0065 U+0302 U+0301 ")
    assert normal_form_difference(composed, decomposed).startswith("The training text often has")
    for dev, training in ((decomposed, decomposed * 3), (composed, composed), (decomposed, "other"), ("", "")):
        assert normal_form_difference(dev, training) is None


@pytest.mark.parametrize(("lang", "differs"), [("bn", True), ("ar", False), ("vi", False), ("ko", False)])
def test_real_texts(corpora, lang, differs):
    def start(name):
        with gzip.open(corpora / name, "rt", encoding="utf-8") as file:
            return file.read(200_000)

    assert bool(normal_form_difference(start(f"parallel/dev.{lang}.txt.gz"), start(f"train/{lang}.txt.gz"))) == differs
