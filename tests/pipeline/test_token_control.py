"""`required_tokens` and `forbidden_tokens`, through whole runs."""

import re

import pytest
import tokenizers

import equitok
import prose
import runs
from equitok.core.errors import EquitokError
from equitok.merges import DriverEngine
from equitok.pipeline import training
from equitok.settings import recipes
from equitok.trainers.rules import TokenRules

WORDS = ["Kubernetes", "Zürich", "東京都", "walkabout", "=>"]


@pytest.fixture(scope="module")
def texts():
    bracketed = [f"(Ku{end} .wal{end} «Z{end} \twa" for end in "abcde"] * 20
    return {"en": [*prose.lines("en", 300), *bracketed], "lg": prose.lines("lg", 300), "ar": prose.lines("ar", 100)}


@pytest.fixture
def train(texts, tmp_path):
    def run(name="run", recipe="balanced", **overrides):
        settings = recipes.load(recipe, {"vocab_size": 700} | overrides)
        training.run({lang: [lines] for lang, lines in texts.items()}, settings, tmp_path / name, None, "assemble")
        return tmp_path / name

    return run


def learned_texts(run):
    tokenizer = equitok.Tokenizer.load(run)
    tokens = [tokenizer.decode_bytes([index]) for index in range(256, tokenizer.vocab_size)]
    return [token.decode(errors="replace") for token in tokens if not token.startswith(b"<|")]


@pytest.mark.parametrize("options", [{}, {"recipe": "plain"}, {"phrases": 100}], ids=["balanced", "plain", "phrases"])
def test_a_required_word_is_one_token_wherever_it_occurs(train, tmp_path, options):
    (tmp_path / "words.txt").write_text("\ufeff" + "\r\n\r\n".join(WORDS[2:]) + " \n", encoding="utf-8")
    run = train(required_tokens=WORDS[:2], required_tokens_file=tmp_path / "words.txt", **options)
    stock = tokenizers.Tokenizer.from_file(str(run / "tokenizer" / "tokenizer.json"))
    assert stock.get_vocab_size() == 700
    for word in WORDS:
        assert [len(stock.encode(text).ids) for text in (word, f" {word}")] == [1, 1]
        for before in ("the ", "1", "\n", *(("(", ".", "«", "\t") if word.isalpha() else ())):
            for after in ("", "\n", " the"):
                pieces = [stock.decode([index]) for index in stock.encode(before + word + after).ids]
                assert any(word in piece for piece in pieces), pieces


def test_a_required_word_is_one_token_under_a_rewriter(train):
    tokenizer = equitok.Tokenizer.load(train(required_tokens=["walkabout"], **runs.SMALL_SARF))
    assert len(tokenizer.encode("walkabout walkabout")) == 2


def test_extending_a_tokenizer_adds_required_words_and_keeps_its_ids(train, texts):
    base = equitok.Tokenizer.load(train(vocab_size=400))
    extended = equitok.extend(train(vocab_size=400), {"lg": texts["lg"]}, 40, required_tokens=["Kubernetes"])
    assert (extended.vocab_size, len(extended.encode("Kubernetes Kubernetes"))) == (440, 2)
    assert extended.decode_bytes(range(400)) == base.decode_bytes(range(400))


@pytest.mark.parametrize(
    "options",
    [{}, {"phrases": 100, "mined_phrases": 20}, runs.SMALL_SARF, {"recipe": "luganda", "vocab_size": 900}],
    ids=["balanced", "phrases", "codes", "re-pair"],
)
def test_no_learned_token_matches_a_forbidden_pattern(train, options):
    patterns = ["(?i)KU", "^ .{3}$", "ing$"]
    free = learned_texts(train(**options))
    assert all(any(re.search(pattern, text) for text in free) for pattern in patterns)
    run = train(forbidden_tokens=patterns, **options)
    assert not [text for text in learned_texts(run) for pattern in patterns if re.search(pattern, text)]
    sharded = train("sharded", forbidden_tokens=patterns, engine="sharded", shards=2, **options)
    assert runs.tokenizer_files(sharded) == runs.tokenizer_files(run)


def test_an_interruption_inside_the_filter_saves_no_wrong_merge(train, monkeypatch):
    expected = runs.tokenizer_files(train("whole", forbidden_tokens=["ing"]))
    advance, match, calls = DriverEngine.advance, TokenRules.forbidden_by, []

    def interrupted(forbidden, token):
        calls.append(token)
        if len(calls) == 50:
            raise KeyboardInterrupt
        return match(forbidden, token)

    def advance_interrupted(engine, picker):
        patch.setattr(TokenRules, "forbidden_by", interrupted)
        advance(engine, picker)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DriverEngine, "advance", advance_interrupted)
        train(forbidden_tokens=["ing"])
    assert runs.tokenizer_files(train(forbidden_tokens=["ing"])) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forbidden_tokens": ["("]}, "forbidden_tokens.*not a regular expression"),
        ({"required_tokens": ["GPT-4"]}, "split rule cuts it.*added_tokens"),
        ({"required_tokens": ["Acme"], "forbidden_tokens": ["cm"]}, "forbidden_tokens has 'cm'"),
        ({"required_tokens": ["Acme"], "max_token_bytes": 3}, "Raise max_token_bytes"),
        ({"required_tokens": ["Acme"], "recipe": "luganda"}, "required_tokens"),
        ({"required_tokens_file": "missing.txt"}, "No such file"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_any_work(train, tmp_path, options, message):
    with pytest.raises(EquitokError, match=message):
        train(**options)
    assert not (tmp_path / "run").exists()


def test_required_words_that_do_not_fit_are_an_error(train):
    with pytest.raises(EquitokError, match="required tokens cannot be made"):
        train(vocab_size=270, required_tokens=WORDS)
