"""The merge stage through whole runs: settings, engines, checkpoints, phrases, Re-Pair and a base."""

import json
import logging
import re
import socket
from collections import Counter
from itertools import accumulate

import pytest
import tokenizers

import equitok
import prose
import runs
from equitok import formats
from equitok.core.errors import EquitokError
from equitok.merges import DriverEngine, checkpoint, grammar
from equitok.pipeline import training
from equitok.settings import recipes

RECIPES = {
    "plain": {"recipe": "plain", "vocab_size": 600},
    "sarf": runs.SMALL_SARF,
    "balanced": {"recipe": "balanced", "vocab_size": 600},
    "phrases": {"recipe": "balanced", "vocab_size": 700, "phrases": 200, "parity": "chars"},
    "re-pair": {"recipe": "luganda", "vocab_size": 700},
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return prose.write(tmp_path_factory.mktemp("text"), prose.LANGUAGES)


@pytest.fixture
def train(files, tmp_path):
    def run(name="run", langs=("ar", "en"), recipe="plain", **overrides):
        inputs = {lang: [files[lang]] for lang in langs}
        training.run(inputs, recipes.load(recipe, overrides), tmp_path / name, None, "assemble")
        return tmp_path / name

    return run


def facts(run):
    return runs.manifest(run)["stages"]["merge"]


def learned_files(run):
    return runs.tokenizer_files(run) | {path.name: path.read_bytes() for path in (run / "training").iterdir()}


def write_lines(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def cost(run, lines):
    return sum(map(len, equitok.Tokenizer.load(run).encode_batch(lines)))


@pytest.mark.parametrize("name", RECIPES)
def test_every_number_of_shards_writes_the_drivers_files(train, name):
    options = RECIPES[name] | {"langs": ("lg", "ar")}
    expected = train("driver", engine="driver", **options)
    assert equitok.Tokenizer.load(expected).vocab_size == options["vocab_size"]
    for shards in (1, 2, 4):
        run = train(f"sharded{shards}", engine="sharded", shards=shards, **options)
        assert learned_files(run) == learned_files(expected)
        found = facts(run).get("sequences") or facts(run)["words"]
        assert len(found["shards"]) == shards
        assert found["traffic_bytes_per_merge"] > 0


@pytest.mark.parametrize(
    "change",
    [{"guided_part": 0.2}, {"parity_start": 0}, {"parity_window_factor": 1}],
    ids=lambda change: next(iter(change)),
)
def test_a_setting_that_steers_merges_reaches_them_in_a_resumed_run(train, change):
    options = RECIPES["balanced"] | {"parity": "chars", "parity_window": 10}
    before = runs.tokenizer_files(train(**options))
    assert (
        runs.tokenizer_files(train(**options | change))
        == runs.tokenizer_files(train("fresh", **options | change))
        != before
    )


def test_no_learned_token_is_longer_than_max_token_bytes(train):
    tokens = formats.read_definition(train(vocab_size=500, max_token_bytes=3)).vocabulary.tokens
    assert max(map(len, tokens)) == 3


def test_the_driver_listens_for_shards_on_shard_port(train):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(EquitokError, match="Change shard_port"):
        train(vocab_size=300, engine="sharded", shard_port=taken.getsockname()[1])


@pytest.mark.parametrize(("seconds", "saves"), [(0, 4), (3600, 1)])
def test_checkpoint_seconds_sets_how_often_merges_are_saved(train, monkeypatch, seconds, saves):
    saved = []
    monkeypatch.setattr(checkpoint, "save", lambda _, steps, done: saved.append(len(steps)))
    train(num_merges=500, checkpoint_seconds=seconds)
    assert (len(saved), saved[-1]) == (saves, 500)


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.parametrize("name", ["phrases", "re-pair"])
def test_an_interrupted_stage_resumes_from_its_checkpoint(train, tmp_path, monkeypatch, caplog, name, damaged):
    caplog.set_level(logging.INFO, "equitok")
    expected = learned_files(train("whole", **RECIPES[name]))
    advance = DriverEngine.advance

    def interrupted(engine, picker):
        advance(engine, picker)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DriverEngine, "advance", interrupted)
        train(**RECIPES[name])
    (saved,) = (tmp_path / "run").rglob("*.steps")
    if damaged:
        saved.write_bytes(saved.read_bytes()[:-3])
    run = train(**RECIPES[name])
    assert learned_files(run) == expected
    assert bool(re.search(rf"resuming the {saved.stem} from a checkpoint of \d{{3}} merges", caplog.text)) != damaged


def test_a_shortfall_is_kept_and_stated(tmp_path, caplog):
    tokenizer = equitok.train({"en": ["ab ab"]}, "plain", tmp_path, vocab_size=1000)
    assert tokenizer.vocab_size == 258
    assert facts(tmp_path)["shortfall"] == 742
    assert "shortfall of 742" in caplog.text


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"vocab_size": 255}, "too small.*take 256"),
        ({"recipe": "sarf", "vocab_size": 6000}, "too small.*take 6760"),
        ({"vocab_size": 300, "phrases": 45}, "45 phrases do not fit among the 44"),
        ({"parity": "parallel"}, "needs dev text, and ar, en"),
        ({"parity": "chars", "parity_ratio": {"fr": 2}}, "parity_ratio.*fr"),
    ],
)
def test_impossible_settings_are_refused_before_any_work(train, tmp_path, overrides, message):
    with pytest.raises(EquitokError, match=message):
        train(**overrides)
    assert not (tmp_path / "run").exists()


def test_parallel_files_of_unequal_length_are_refused_with_their_line_counts(train, tmp_path):
    dev = {lang: write_lines(tmp_path / lang, prose.lines(lang, n)) for lang, n in (("ar", 12), ("en", 11))}
    with pytest.raises(EquitokError, match=r"ar has 12 lines.*en has 11 lines"):
        train(parity="parallel", dev=dev)


def test_atoms_count_towards_the_size_but_not_the_merges(train):
    run = train(recipe="sarf", codes=40, num_merges=100)
    assert equitok.Tokenizer.load(run).vocab_size == 256 + 1 + 40 + 100 + 5


@pytest.mark.parametrize(("parity", "ratio"), [("parallel", 1), ("parallel", 1.3), ("chars", 1), ("chars", 0.8)])
def test_parity_levels_the_languages_on_dev_text(train, tmp_path, parity, ratio):
    lines = {lang: prose.lines(lang, 200, seed=1) for lang in ("am", "ar", "en")}
    dev = {lang: write_lines(tmp_path / lang, text) for lang, text in lines.items()}
    run = train(langs=lines, vocab_size=480, parity=parity, dev=dev, parity_ratio={"en": ratio}, parity_window=0)
    tokens = {lang: cost(run, text) for lang, text in lines.items()}
    assert tokens == facts(run)["words"]["dev_tokens"]
    rates = {lang: (sum(map(len, lines[lang])) if parity == "chars" else 1) / tokens[lang] for lang in lines}
    assert rates["am"] == pytest.approx(rates["ar"], rel=0.02)
    assert rates["en"] == pytest.approx(ratio * rates["ar"], rel=0.02)


def test_weights_are_as_good_as_more_text(tmp_path):
    arabic, english = prose.lines("ar", 200), prose.lines("en", 200)
    options = {"recipe": "plain", "vocab_size": 500, "parity": "weights"}
    scarce = equitok.train({"ar": arabic, "en": english * 16}, **options)
    even = equitok.train({"ar": arabic * 16, "en": english * 16}, **options)
    unweighted = equitok.train({"ar": arabic, "en": english * 16}, "plain", vocab_size=500)
    favoured = equitok.train({"ar": arabic, "en": english * 16}, share={"ar": 9}, **options)
    costs = [len(tokenizer.encode("\n".join(arabic))) for tokenizer in (favoured, scarce, even, unweighted)]
    assert costs[0] < costs[1] == pytest.approx(costs[2], rel=0.002)
    assert costs[1] < 0.8 * costs[3]


def test_guided_merges_keep_to_the_boundaries(train, tmp_path):
    truth = write_lines(tmp_path / "truth", ["work", "play", "load", "ing", "ed"])
    options = {"langs": ["en"], "vocab_size": 500, "truth": truth, "morphemes": "guide"}
    guided = equitok.Tokenizer.load(train(guided_part=1, **options))
    unguided = equitok.Tokenizer.load(train(guided_merges=0, **options))
    assert [guided.decode([token]) for token in guided.encode("working")] == ["work", "ing"]
    assert len(unguided.encode(" working")) == 1


def test_phrases_are_learned_last_and_save_tokens(tmp_path):
    lines = [line.replace(" ", " of the ", 2) for line in prose.lines("en", 500)]
    run, words = tmp_path / "phrases", tmp_path / "words"
    equitok.train({"en": lines}, "plain", run, vocab_size=500, phrases=100)
    equitok.train({"en": lines}, "plain", words, vocab_size=500)
    tokens = formats.read_definition(run).vocabulary.tokens
    joined = [index for index, token in enumerate(tokens) if b" " in token[1:]]
    assert len(tokens) == 500
    assert joined[0] >= 400
    assert cost(run, lines) < 0.95 * cost(words, lines)
    stock = tokenizers.Tokenizer.from_file(str(run / "tokenizer" / "tokenizer.json"))
    assert [found.ids for found in stock.encode_batch(lines)] == equitok.Tokenizer.load(run).encode_batch(lines)


@pytest.mark.parametrize("phrases", [1, 100])
def test_listed_phrases_are_single_tokens_within_the_size(train, tmp_path, phrases):
    listed = ["work play", "never seen at all", "seen at", "at all seen", "كتاب قلم بيت", "aa aa aa"]
    (tmp_path / "listed.json").write_text(json.dumps(dict.fromkeys(listed, 5)))
    tokenizer = equitok.Tokenizer.load(train(vocab_size=600, phrases=phrases, phrase_file=tmp_path / "listed.json"))
    assert tokenizer.vocab_size == 600
    assert {len(tokenizer.encode(space + phrase)) for phrase in listed for space in ("", " ")} == {1}


def test_listed_phrases_that_do_not_fit_are_reported(train, tmp_path, caplog):
    (tmp_path / "listed.json").write_text(json.dumps({f"{a}x {b}y": 1 for a in "bcdfgh" for b in "jklmnp"}))
    run = train(vocab_size=300, phrases=5, phrase_file=tmp_path / "listed.json")
    assert equitok.Tokenizer.load(run).vocab_size == 300
    assert 0 < facts(run)["listed_phrases"]["single_tokens"] < 36
    assert "need a larger --vocab-size" in caplog.text


def test_the_grammar_expands_to_the_text_and_rare_rules_get_no_token(train, files):
    run = train(langs=["lg", "am"], algorithm="repair", vocab_size=900)
    definition = formats.read_definition(run)
    expected = Counter(
        (lang, chunk) for lang in ("lg", "am") for chunk in definition.scheme.split.split(files[lang].read_text())
    )
    assert {(lang, chunk): count for lang, chunk, count in grammar.expand(run / "training")} == expected
    rules = json.loads((run / "training" / grammar.RULES).read_bytes())["rules"]
    assert len(definition.vocabulary.tokens) == 900 == 256 + len(rules) - facts(run)["pruned_rules"]
    assert facts(run)["pruned_rules"] > 0
    assert any(b" " in token[1:] for token in definition.vocabulary.tokens)


def test_re_pair_never_cuts_a_syllable(train):
    tokenizer = equitok.Tokenizer.load(train(langs=["lg"], recipe="luganda", vocab_size=600))
    for line in prose.lines("lg", 50, seed=1):
        edges = set(accumulate(map(len, equitok.languages.luganda.syllabify(line))))
        assert set(accumulate(len(tokenizer.decode([token])) for token in tokenizer.encode(line))) <= edges


def test_a_base_keeps_its_ids_and_every_new_token_is_reachable(train, files, tmp_path):
    base = train("base", langs=["en"], recipe="balanced", vocab_size=400, specials_first=True)
    mixed = write_lines(tmp_path / "mixed", prose.lines("am", 600) + prose.lines("en", 100))
    extended = equitok.train({"am": mixed}, "plain", base=base, num_merges=150)
    old, new = formats.read_definition(base).vocabulary, extended.definition.vocabulary
    assert (new.tokens[:400], new.merges[: len(old.merges)], len(new.tokens)) == (old.tokens, old.merges, 550)
    english = prose.lines("en", 100)
    assert extended.encode_batch(english) == equitok.Tokenizer.load(base).encode_batch(english)
    extended.save(tmp_path / "extended")
    model = tokenizers.Tokenizer.from_file(str(tmp_path / "extended" / "tokenizer.json")).model
    assert all([piece.id for piece in model.tokenize(model.id_to_token(token))] == [token] for token in range(400, 550))
    # Text that is itself ASCII has to change ASCII ids.
    assert facts(train(langs=["lg"], base=base, num_merges=50))["shortfall"] == 0


def test_verbose_logs_merges_and_redoes_nothing(train, caplog):
    caplog.set_level(logging.INFO, "equitok")
    train(num_merges=2100, verbose=True, langs=prose.LANGUAGES)
    assert [line.partition(":")[0] for line in caplog.messages if ", score " in line] == [
        f"merge {number}" for number in (1000, 2000)
    ]
    train(num_merges=2100, engine="sharded", langs=prose.LANGUAGES)
    assert "merge: already done" in caplog.messages


def test_five_real_languages_cost_the_same_on_unseen_text(corpora, tmp_path):
    def parallel(part):
        return {lang: corpora / "parallel" / f"{part}.{lang}.txt.gz" for lang in prose.LANGUAGES}

    inputs = {lang: [corpora / "train" / f"{lang}.txt.gz"] for lang in prose.LANGUAGES}
    settings = recipes.load("balanced", {"vocab_size": 64_000, "morphemes": "off", "dev": parallel("dev")})
    training.run(inputs, settings, tmp_path, None, "assemble")
    costs = [cost(tmp_path, equitok.reading.read_lines(path)) for path in parallel("test").values()]
    assert max(costs) / min(costs) <= 1.02
    assert sum(costs) <= 169_000
