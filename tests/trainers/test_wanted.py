"""Tokens that a vocabulary has whatever their counts: role names, digits and each language's commonest words."""

import gzip
import re
from collections import Counter
from itertools import product

import pytest
import tokenizers

import equitok
import prose
import runs
from equitok.exports.runtimes import settings_in_the_way
from equitok.model.pruning import CHAT_ROLES
from equitok.pipeline import training
from equitok.settings import recipes

RECIPES = {
    "balanced": {"recipe": "balanced"},
    "phrases": {"recipe": "balanced", "phrases": 100},
    "compact": {"recipe": "compact"},
    "sarf": runs.SMALL_SARF,
    "re-pair": {"recipe": "luganda", "chat_template": "{{ messages }}"},
}


def train(out, inputs, recipe="balanced", **settings):
    training.run({lang: [text] for lang, text in inputs.items()}, recipes.load(recipe, settings), out, None, "assemble")
    return equitok.Tokenizer.load(out)


def sizes(tokenizer, texts):
    return set(map(len, tokenizer.encode_batch(list(texts))))


@pytest.mark.parametrize("name", RECIPES)
def test_role_names_and_all_digits_of_a_script_that_occurs_are_one_token_each(tmp_path, name):
    lines = [*prose.lines("ar", 600), *["سنة ٢٠١٩"] * 50, "७", "𝟕"]
    tokenizer = train(tmp_path, {"ar": lines}, **RECIPES[name] | {"vocab_size": 900})
    assert tokenizer.vocab_size == 900
    assert sizes(tokenizer, CHAT_ROLES) == {1}
    for zero in "٠०𝟎":
        assert sizes(tokenizer, map(chr, range(ord(zero), ord(zero) + 10))) == {1}
    assert sizes(tokenizer, "๐๑๙") == {3}


def test_plain_bpe_gets_no_token_that_its_counts_do_not_earn(tmp_path):
    tokenizer = train(tmp_path, {"ar": [*prose.lines("ar", 200), *["٢"] * 50]}, "plain", vocab_size=400)
    assert (sizes(tokenizer, "٢"), sizes(tokenizer, "٣")) == ({1}, {2})


def test_an_extension_gets_all_digits_of_its_new_script(tmp_path):
    train(tmp_path, {"en": prose.lines("en", 100)}, "plain", vocab_size=300)
    extended = equitok.extend(tmp_path, {"ar": [*prose.lines("ar", 200), "سنة ٢٠١٩"]}, 100)
    assert (extended.vocab_size, sizes(extended, "٠١٢٣٤٥٦٧٨٩")) == (400, {1})


@pytest.mark.parametrize("digits", ["left3", "right3"])
@pytest.mark.parametrize("recipe", ["plain", "balanced", "compact"])
def test_every_group_of_up_to_three_digits_is_one_token(tmp_path, recipe, digits):
    lines = [f"{line} {number * 37}" for number, line in enumerate(prose.lines("en", 300))]
    tokenizer = train(tmp_path, {"en": lines}, recipe, vocab_size=1700, digits=digits)
    stock = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer" / "tokenizer.json"))
    groups = [f"{number:0{width}}" for width in (1, 2, 3) for number in range(10**width)]
    assert {len(found.ids) for found in stock.encode_batch(groups)} == {1}
    assert (tokenizer.vocab_size, len(tokenizer.encode("9870065"))) == (1700, 3)
    if (recipe, digits) == ("balanced", "left3"):
        assert settings_in_the_way(tokenizer.definition)["tiktoken"] == []


def test_digit_groups_that_do_not_fit_leave_the_vocabulary_to_words(tmp_path, caplog):
    tokenizer = train(tmp_path, {"en": prose.lines("en", 300)}, "plain", vocab_size=500, digits="left3")
    assert "Raise --vocab-size by 856" in caplog.text
    assert (tokenizer.vocab_size, len(tokenizer.encode("123"))) == (500, 3)


def test_wanted_tokens_that_do_not_fit_cost_no_learned_token(tmp_path):
    tokenizer = train(tmp_path, {"en": prose.lines("en", 100)}, vocab_size=270)
    assert (tokenizer.vocab_size, len(tokenizer.encode(CHAT_ROLES[0]))) == (270, 1)


@pytest.mark.parametrize("source", ["off", "morfessor"])
def test_a_light_language_keeps_its_common_words_whole_with_or_without_boundaries(tmp_path, source):
    words = ["".join(letters) for letters in product("бвгд", "ая", "клмнп", "оу")]
    # Half of the words are the commonest, but mostly start a line. The others are the commonest after a space.
    first, later = words[:40], words[40:]
    lines = [*first * 6, *[f"я {' '.join(later)}"] * 5, *["я" + " я" * 99] * 3]
    inputs, shares = {"en": prose.lines("en", 2000), "ru": lines}, {"en": 1000, "ru": 1}
    tokenizer = train(tmp_path, inputs, num_merges=1230, share=shares, boundaries={"en": "off", "ru": source})
    assert sizes(tokenizer, (f" {word}" for word in words)) == {1}


def test_real_common_words_are_whole_and_a_language_that_runs_ahead_is_held_back(corpora, tmp_path):
    files = {lang: corpora / "train" / f"{lang}.txt.gz" for lang in ("id", "lg", "zu")}
    dev = {lang: corpora / "parallel" / f"dev.{lang}.txt.gz" for lang in files}
    tokenizer = train(tmp_path, files, vocab_size=24_000, dev=dev)
    for file in files.values():
        words = Counter(re.findall(r" [^\W\d_]+", gzip.decompress(file.read_bytes()).decode()))
        assert sizes(tokenizer, dict(words.most_common(500))) == {1}
    costs = [sum(map(len, tokenizer.encode_batch(equitok.reading.read_lines(path)))) for path in dev.values()]
    assert runs.manifest(tmp_path)["stages"]["merge"]["words"]["attempts"] > 1
    assert max(costs) / min(costs) < 1.01


def test_ethiopic_digits_and_the_role_names_of_any_template_are_one_token_each(tmp_path):
    names = "{'assistant': 'model', 'user': 'human'}.get(m.role, m.role)"
    template = f"{{% for m in messages %}}<|im_start|>{{{{ {names} }}}}: {{{{ m.content }}}}<|im_end|>{{% endfor %}}"
    tokenizer = train(tmp_path, {"am": [*prose.lines("am", 300), *["፪"] * 50]}, vocab_size=600, chat_template=template)
    assert sizes(tokenizer, ["model", "human", "system", *"፩፪፫፬፭፮፯፰፱፲"]) == {1}


def test_an_invalid_chat_template_is_refused_before_any_text_is_read():
    with pytest.raises(equitok.EquitokError, match="not valid Jinja"):
        equitok.train({"en": (pytest.fail("The text was read.") for _ in range(1))}, "plain", chat_template="{% if %}")


@pytest.mark.parametrize("extra_letters", ["", "\u200c"])
def test_persian_keeps_the_words_that_its_split_rule_gives_whole(corpora, tmp_path, extra_letters):
    settings = {"vocab_size": 8000, "baselines": [], "extra_letters": extra_letters}
    tokenizer = equitok.train({"fa": corpora / "train/fa.txt.gz"}, out=tmp_path, **settings)
    assert runs.manifest(tmp_path)["stages"]["evaluate"]["languages"]["fa"]["common_words_split"] == 0
    assert len(tokenizer.encode(" \u0645\u06cc\u200c\u06a9\u0646\u062f")) == (1 if extra_letters else 2)


def test_the_commonest_words_of_a_list_without_spaces_are_whole_in_running_text(tmp_path):
    counts = Counter(re.findall(r"[a-z]+", " ".join(prose.lines("en", 2000))))
    tokenizer = train(tmp_path, {"en": dict(counts)}, num_merges=450)
    assert sizes(tokenizer, (f" {word}" for word, _ in counts.most_common(20))) == {1}
