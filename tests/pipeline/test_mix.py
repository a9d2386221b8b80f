"""A real mix: dev text for only some languages, vocabulary shares, code, and languages without morphemes."""

import json
import logging
import random
from pathlib import Path

import pytest

import equitok
import prose
import runs
from equitok import formats
from equitok.core.errors import EquitokError
from equitok.pipeline import training
from equitok.settings import recipes
from equitok.trainers import merging

SOURCE = Path(json.__file__).with_name("decoder.py").read_text() + Path(random.__file__).read_text()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    (folder / "code.py").write_text(SOURCE)
    return prose.write(folder, ("ar", "en", "lg"), 300) | {"code": folder / "code.py"}


@pytest.fixture
def train(files, tmp_path):
    def run(name="run", langs=("ar", "code", "en"), recipe="balanced", dev=("ar", "en"), texts=None, **overrides):
        inputs = {lang: [files[lang]] for lang in langs} | {lang: [lines] for lang, lines in (texts or {}).items()}
        devs = {lang: write(tmp_path / f"dev.{lang}.txt", prose.lines(lang, 60, seed=1)) for lang in dev}
        settings = {"vocab_size": 900, "dev": devs | overrides.pop("more_dev", {})} | overrides
        training.run(inputs, recipes.load(recipe, settings), tmp_path / name, None, "assemble")
        return tmp_path / name

    return run


def write(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def stage(run, name="merge"):
    return runs.manifest(run)["stages"][name]


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


def invented(letters, count, seed, words=2000):
    chance = random.Random(seed)
    lexicon = ["".join(chance.choices(letters, k=chance.randint(3, 8))) for _ in range(words)]
    return [" ".join(chance.choices(lexicon, k=9)) for _ in range(count)]


def test_parity_covers_the_languages_with_dev_text_and_the_others_get_an_even_part(train):
    run = train()
    words = stage(run)["words"]
    assert words["dev_tokens"].keys() == {"ar", "en"}
    assert words["chosen_merges"]["code"] == pytest.approx(words["merges"] / 3, abs=1)
    assert runs.tokenizer_files(train("sharded", engine="sharded", shards=3)) == runs.tokenizer_files(run)


@pytest.mark.parametrize("options", [{}, {"dev": ()}, {"dev": (), "recipe": "plain"}], ids=["parity", "weights", "off"])
def test_a_vocab_share_is_met_and_discards_no_text(train, options):
    costs = []
    for share in (0.05, 0.5):
        run = train(vocab_share={"code": share}, **options)
        words = stage(run)["words"]
        assert words["chosen_merges"]["code"] == pytest.approx(share * words["merges"], abs=1)
        assert stage(run, "sample")["languages"]["en"]["kept"] == 300
        costs.append(len(equitok.Tokenizer.load(run).encode(SOURCE)))
    assert costs[1] < 0.8 * costs[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocab_share": {"cod": 0.1}}, "Did you mean code"),
        ({"vocab_share": {"code": 0.5, "ar": 0.5}}, "leaves nothing for en"),
        ({"vocab_share": {"code": 8}}, "vocab_share.code cannot be 8"),
        ({"parity_ratio": {"code": 2}}, "parity_ratio names code"),
    ],
)
def test_shares_that_cannot_be_met_are_refused_before_any_work(train, tmp_path, options, message):
    with pytest.raises(EquitokError, match=message):
        train(**options)
    assert not (tmp_path / "run").exists()


def test_code_has_no_morphemes_and_a_token_for_each_usual_indent(train):
    run = train()
    tokenizer = equitok.Tokenizer.load(run)
    assert stage(run, "morphology")["languages"].keys() == {"ar", "en"}
    for text in (" self", "\n\n", "\t\t", "\t\t\t\t", *(" " * width for width in (2, 3, 4, 7, 8, 11, 12, 16, 31))):
        assert len(tokenizer.encode(text)) == 1, repr(text)
    assert tokenizer.vocab_size == 900
    assert stage(run, "sample")["languages"]["code"]["chars"] == len(SOURCE)


def test_morfessor_leaves_out_languages_without_spaces_or_with_one_after_each_syllable(train):
    chance = random.Random(0)
    syllables = [a + b + c for a in ("ng", "tr", "đ", "b") for b in ("ườ", "iệ", "a", "ô") for c in ("n", "ng", "")]
    texts = {
        "one": [line.replace(" ", "") + "。" for line in invented("的一是不了人我在有他这中大来上", 50, 0)],
        "two": [" ".join(chance.choices(syllables, k=9)) for _ in range(50)],
    }
    found = stage(train(langs=("en", "lg"), dev=(), texts=texts, vocab_size=400), "morphology")
    assert (found["languages"].keys(), found["skipped"].keys()) == ({"en", "lg"}, {"one", "two"})
    named = train(langs=("en",), dev=(), texts=texts, vocab_size=400, boundaries={"two": "morfessor"})
    assert stage(named, "morphology")["skipped"].keys() == {"one"}


def test_a_common_dev_character_that_training_lacks_gets_a_token_and_a_warning(train, tmp_path, caplog):
    lines = [f"{line} \u09df" for line in prose.lines("en", 60, seed=1)]
    lines[0] += " \u09dc"
    run = train(langs=("ar", "en"), dev=("ar",), more_dev={"en": write(tmp_path / "dev.txt", lines)}, vocab_size=400)
    tokenizer = equitok.Tokenizer.load(run)
    assert (len(tokenizer.encode("\u09df")), len(tokenizer.encode("\u09dc"))) == (1, 2)
    assert [text for text in warnings(caplog) if "U+09DF" in text and "U+09DC" not in text]


def test_a_language_that_tokens_no_longer_help_stops_taking_them_and_is_warned_of(train, tmp_path, caplog, monkeypatch):
    near = invented("abcdefghij", 900, 0, words=1500)
    texts = {"near": near[100:], "far": invented("klmnopqrst", 800, 1)}
    dev = {"near": write(tmp_path / "near", near[:100]), "far": write(tmp_path / "far", invented("klmnuvwxyz", 100, 2))}
    options = {"langs": (), "dev": (), "more_dev": dev, "texts": texts, "morphemes": "off", "vocab_size": 1500}
    with monkeypatch.context() as patch:
        patch.setattr(merging, "LEAST_GAIN", 0)
        patient = stage(train("patient", **options))["words"]
    caplog.clear()
    words = stage(train(**options))["words"]
    assert words["stalled"] == ["far"]
    assert words["dev_tokens"]["near"] < 0.8 * patient["dev_tokens"]["near"]
    assert words["dev_tokens"]["far"] < 1.02 * patient["dev_tokens"]["far"]
    behind = 100 * (words["dev_tokens"]["far"] / words["dev_tokens"]["near"] - 1)
    (warning,) = warnings(caplog)
    assert f"far ends {behind:.0f}% behind" in warning
    assert "needs more text" in warning
    assert runs.tokenizer_files(train("sharded", engine="sharded", shards=2, **options)) == runs.tokenizer_files(
        tmp_path / "run"
    )


def test_balanced_learns_no_token_with_parts_of_two_characters(train):
    def broken(**options):
        run = train(langs=("ar",), dev=(), vocab_size=500, **options)
        texts = [token.decode(errors="replace") for token in formats.read_definition(run).vocabulary.tokens]
        return [text for text in texts if "\ufffd" in text and len(text) > 1]

    assert broken(whole_characters=False)
    assert not broken()
