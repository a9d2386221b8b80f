"""The Arabic normaliser, segmenter, phrases and recipe."""

import json
import pickle
import random
from collections import Counter

import pyarrow as pa
import pytest

import equitok
import prose
from equitok.languages import arabic
from equitok.languages.arabic_names import NAMES
from equitok.text.splitter import SplitRule
from recipes import held_out, stock, stock_ids, token_count, train_on_corpus

LINES = prose.lines("ar", 1500)
SMALL = {"recipe": "arabic", "vocab_size": 2500, "baselines": ()}


@pytest.mark.parametrize(
    ("switch", "text", "normalised"),
    [
        ("nfkc", "ﻻ", "لا"),
        ("remove_urls", "زر https://a.example/b?c هنا", "زر هنا"),
        ("remove_emails", "راسل a.b@c.example الان", "راسل الان"),
        ("remove_diacritics", "كَتَبَ", "كتب"),
        ("remove_tatweel", "كـتب", "كتب"),
        ("unify_alef", "أ إ آ", "ا ا ا"),
        ("unify_yeh", "على", "علي"),
        ("unify_teh_marbuta", "مدرسة", "مدرسه"),
        ("remove_repeats", "جمييييل!!!", "جميل!"),
    ],
)
def test_each_switch_does_its_part_and_can_be_turned_off(switch, text, normalised):
    assert arabic.normalize(text) == normalised
    assert arabic.normalize(text, **{switch: False}) == text


def test_numbers_keep_their_digits_and_whitespace_is_collapsed():
    assert arabic.normalize(" 1000\t\n١٠٠٠  ") == "1000 ١٠٠٠"


def test_an_unknown_switch_is_refused():
    with pytest.raises(equitok.EquitokError, match="remove_vowels"):
        arabic.normalize("", remove_vowels=True)


def segment_slowly(word, least):
    prefix = max(
        (p for p in arabic.PREFIXES if word.startswith(p) and len(word) - len(p) >= least), key=len, default=""
    )
    rest = word.removeprefix(prefix)
    suffix = max((s for s in arabic.SUFFIXES if rest.endswith(s) and len(rest) - len(s) >= least), key=len, default="")
    return [part for part in (prefix, rest.removesuffix(suffix), suffix) if part]


@pytest.mark.parametrize("least", [1, 2, 3])
def test_the_longest_affixes_that_leave_a_stem_are_cut(least):
    rng = random.Random(least)
    for _ in range(2000):
        word = "".join(rng.choices([*arabic.PREFIXES, *arabic.SUFFIXES, "ذ"], k=rng.randrange(5)))
        if word not in NAMES:
            assert arabic.segment(word, min_stem_length=least) == segment_slowly(word, least)


def test_punctuation_is_no_letter_and_other_words_stay_whole():
    assert arabic.segment_text("والكتاب، كتابهم؟ به، الكتابs 12") == "وال_كتاب، ك_تاب_هم؟ به، الكتابs 12"


def test_names_stay_whole_as_written_and_as_normalised():
    assert len(set(NAMES)) == len(NAMES) >= 70
    for name in (*NAMES, *map(arabic.normalize, NAMES)):
        assert arabic.segment_text(f"في {name}.") == f"في {name}."
    assert arabic.segment("القاهرة") == ["القاهرة"]
    assert arabic.segment_text("العربية عبد الرحمنين") == "ال_عربي_ة عبد ال_رحمن_ين"


def test_a_file_adds_names(tmp_path):
    (tmp_path / "names.txt").write_text("الدار  البيضاء\r\n\r\nبركات\r\n", encoding="utf-16")
    assert arabic.segment_text("الدار البيضاء بركات", names=tmp_path / "names.txt") == "الدار البيضاء بركات"
    assert arabic.segment_text("الدار البيضاء بركات") == "ال_دار ال_بيضاء ب_ركا_ت"


def test_the_segmenter_marks_bytes_of_a_sliced_array_after_pickling():
    cuts = pickle.loads(pickle.dumps(arabic.Segmenter()))(pa.array(["x", " الباب", "بيتها"])[1:])
    assert cuts.nonzero()[0].tolist() == [5, 13, 17]


@pytest.mark.parametrize("setting", ["names", "phrase_file"])
def test_a_missing_file_is_an_error(setting, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        equitok.train({"ar": LINES}, **SMALL, **{setting: tmp_path / "absent"})
    with pytest.raises(FileNotFoundError, match="absent"):
        arabic.segment("باب", names=tmp_path / "absent")


def listed(run):
    return json.loads((run / "training" / "phrase_vocab.json").read_bytes())


@pytest.mark.parametrize("morphemes", ["guide", "pua"])
def test_mined_phrases_are_the_commonest_and_each_is_one_token(morphemes, tmp_path):
    lines = LINES + ["«في هذا البيت الكبير»"] * 40
    codes = {"codes": 30} if morphemes == "pua" else {}
    tokenizer = equitok.train({"ar": lines}, out=tmp_path, **SMALL, morphemes=morphemes, **codes, partitions=3)
    counts = Counter()
    for line in lines:
        for run in SplitRule(phrases=True).split(arabic.normalize(line)):
            words = run.lstrip(" «").split(" ")
            counts.update(" ".join(words[i : i + n]) for n in (2, 3) for i in range(len(words) - n + 1))
    phrases = listed(tmp_path)
    assert list(phrases.items()) == sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:39]
    assert "في هذا البيت" in phrases
    assert {len(tokenizer.encode(phrase)) for phrase in phrases} == {1}


def test_a_users_phrases_are_normalised_and_each_is_one_token(tmp_path, caplog):
    (tmp_path / "mine.json").write_text(json.dumps({"إن شاء الله": 7, "ان شاء الله": 2, "عام 2020": 3}))
    tokenizer = equitok.train({"ar": LINES}, out=tmp_path / "run", **SMALL, phrase_file=tmp_path / "mine.json")
    assert listed(tmp_path / "run") == {"ان شاء الله": 9}
    assert "عام 2020" in caplog.text
    assert len(tokenizer.encode("إن شاء الله")) == 1


def test_a_phrase_file_without_counts_is_refused(tmp_path):
    (tmp_path / "mine.json").write_text('{"a b": "many"}')
    with pytest.raises(equitok.EquitokError, match=r"mine\.json.*count"):
        equitok.train({"ar": LINES}, **SMALL, phrase_file=tmp_path / "mine.json")


def test_transformers_normalises_single_texts_batches_and_pairs_alike(tmp_path):
    from transformers import AutoTokenizer

    tokenizer = equitok.train({"ar": LINES}, out=tmp_path, **SMALL, unify_yeh=False)
    loaded = AutoTokenizer.from_pretrained(tmp_path / "tokenizer")
    first, second = "  الكِتَــابُ على  الطاولة ", "أهلاااا 1000"
    assert loaded([first, second])["input_ids"] == [tokenizer.encode(first), tokenizer.encode(second)]
    assert loaded(first, second)["input_ids"] == tokenizer.encode(first) + tokenizer.encode(second)
    assert loaded.decode(loaded(first)["input_ids"]) == "الكتاب على الطاوله"


def test_the_recipe_meets_its_targets_on_real_text(corpora, tmp_path):
    tokenizer, lines = train_on_corpus(corpora, "ar", "arabic", tmp_path), held_out(corpora, "ar")
    ids = tokenizer.encode_batch(lines)
    assert tokenizer.vocab_size == 64_000
    assert token_count(tokenizer, lines) <= 1.28 * sum(len(line.split()) for line in lines)
    assert ids == stock_ids(tmp_path, lines)
    assert list(map(tokenizer.decode, ids)) == stock(tmp_path).decode_batch(ids) == list(map(arabic.normalize, lines))
    assert tokenizer.decode(tokenizer.encode("1000")) == "1000"
    assert {len(tokenizer.encode(text)) for text in [*listed(tmp_path), *NAMES]} == {1}
