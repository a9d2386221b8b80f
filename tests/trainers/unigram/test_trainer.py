"""What `compact` learns, and what its settings do."""

import json
import re

import pytest
import tokenizers

import equitok
import prose
import recipes
import runs
from equitok import EquitokError

LANGUAGES = ("am", "ar", "en")


def cost(tokenizer, lang, seed=5):
    return recipes.token_count(tokenizer, prose.lines(lang, 300, seed))


def tokens_of(tokenizer):
    return [token.decode() for token in tokenizer.definition.vocabulary.ids]


def phrases_of(tokenizer):
    return [token for token in tokens_of(tokenizer) if re.search(r"\S ", token)]


def facts(run):
    return runs.manifest(run)["stages"]["merge"]


def test_it_has_the_size_asked_for_and_needs_fewer_tokens_than_bpe(corpora):
    ours, plain = (recipes.train_on_corpus(corpora, "sw", name, vocab_size=4000) for name in ("compact", "plain"))
    assert ours.vocab_size == 4000
    lines = recipes.held_out(corpora, "sw")
    assert recipes.token_count(ours, lines) < 0.95 * recipes.token_count(plain, lines)


def test_required_words_stay_whole_forbidden_tokens_stay_out_and_a_share_is_kept(train, corpus, tmp_path):
    dev = {lang: corpus[1][lang] for lang in ("ar", "en")}
    options = {"required_tokens": ["works", "Zed"], "forbidden_tokens": ["lo"], "vocab_share": {"am": 0.15}}
    found = train(tmp_path, dev=dev, **options)
    tokens = tokens_of(found)
    assert [token for token in tokens if "lo" in token] == []
    assert sum(bool(re.search("[\u1200-\u137f].", token)) for token in tokens) == pytest.approx(75, abs=35)
    text = " ".join(prose.lines("en", 300, seed=5)) + " (Zed) Zed."
    pieces = [found.token_bytes(index).decode().strip() for index in found.encode(text)]
    assert pieces.count("works") >= len(re.findall(r"\bworks\b", text)) > 10
    assert pieces.count("Zed") == 2


def test_parity_levels_the_dev_text_or_follows_the_ratio_asked_for(train, run, tmp_path):
    level = {lang: cost(equitok.Tokenizer.load(run), lang, seed=1) for lang in LANGUAGES}
    assert level == facts(run)["dev_tokens"]
    assert max(level.values()) / min(level.values()) < 1.02
    tilted = train(tmp_path, parity_ratio={"en": 1.1})
    assert cost(tilted, "ar", seed=1) / cost(tilted, "en", seed=1) == pytest.approx(1.1, abs=0.025)


def test_a_language_that_more_tokens_cannot_help_is_capped_with_a_warning(train, corpus, run, tmp_path, caplog):
    unrelated = tmp_path / "dev.am"
    unrelated.write_text("\n".join(prose.lines("hy", 300)) + "\n", encoding="utf-8")
    found = train(tmp_path / "run", dev=corpus[1] | {"am": unrelated})
    assert re.search(r"am ends \d+% behind", caplog.text)
    assert facts(tmp_path / "run")["passes"][-1]["capped"] == ["am"]
    assert cost(found, "en") < 1.1 * cost(equitok.Tokenizer.load(run), "en")


def test_the_boundary_weight_trades_tokens_for_agreement_with_boundaries(train, tmp_path):
    found = {}
    for weight in (0, 30):
        train(tmp_path, boundary_weight=weight)
        found[weight] = [sum(facts(tmp_path)[name].values()) for name in ("dev_tokens", "boundary_f1")]
    assert found[30][0] > 1.01 * found[0][0]
    assert found[30][1] > 1.2 * found[0][1]


@pytest.mark.parametrize("limit", [0, 5])
def test_phrases_limits_the_tokens_that_cross_words(train, run, tmp_path, limit):
    limited = train(tmp_path, phrases=limit)
    assert len(phrases_of(limited)) == limit < len(phrases_of(equitok.Tokenizer.load(run)))
    assert limited.vocab_size == 1000


def test_listed_phrases_are_tokens_and_none_is_longer_than_allowed(train, tmp_path, caplog):
    (tmp_path / "phrases.json").write_text(json.dumps({"ünë ox": 2, "far too long a phrase": 1}))
    found = train(tmp_path / "run", phrase_file=tmp_path / "phrases.json", max_token_bytes=9)
    assert [len(found.encode(text)) for text in ("ünë ox", " ünë ox")] == [1, 1]
    assert max(len(token.encode()) for token in tokens_of(found)) == 9
    assert "Only 1 of 2 listed phrases" in caplog.text


def test_a_tiny_text_keeps_what_it_gives_and_states_the_shortfall(tmp_path, caplog):
    (tmp_path / "tiny.txt").write_text("ab ab\n")
    found = equitok.train({"en": tmp_path / "tiny.txt"}, "compact", vocab_size=1000, baselines=())
    assert len(found.encode("ab ab")) == 2
    assert "shortfall" in caplog.text


def test_one_repeated_line_is_learned_though_the_excerpt_misses_it(tmp_path, monkeypatch):
    monkeypatch.setattr("equitok.trainers.unigram.search.Search._portion_bytes", 1)
    (tmp_path / "same.txt").write_text("the same words\n" * 5000)
    options = {"vocab_size": 370, "baselines": ()}
    assert len(equitok.train({"en": tmp_path / "same.txt"}, "compact", **options).encode("the same words")) == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"vocab_size": 300}, "too small"), ({"engine": "sharded"}, "engine"), ({"parity_window": 5}, "window")],
)
def test_settings_that_cannot_apply_are_refused_before_any_stage(train, tmp_path, changes, message):
    with pytest.raises(EquitokError, match=message):
        train(tmp_path / "run", **changes)
    assert not (tmp_path / "run" / "manifest.json").exists()


def unigram_of_tokenizers(folder):
    stock = tokenizers.Tokenizer(tokenizers.models.Unigram())
    stock.pre_tokenizer, stock.decoder = tokenizers.pre_tokenizers.Metaspace(), tokenizers.decoders.Metaspace()
    options = {"vocab_size": 150, "special_tokens": ["<unk>"], "unk_token": "<unk>", "show_progress": False}
    stock.train_from_iterator(
        prose.lines("en", 300) + prose.lines("hy", 5), tokenizers.trainers.UnigramTrainer(**options)
    )
    stock.save(str(folder / "tokenizer.json"))
    return folder / "tokenizer.json"


@pytest.mark.parametrize("kind", ["compact", "tokenizers"])
def test_extending_keeps_the_base_and_shortens_the_new_language(run, tmp_path, kind):
    path = run if kind == "compact" else unigram_of_tokenizers(tmp_path)
    base, out = equitok.Tokenizer.load(path), tmp_path / "run"
    extended = equitok.train(prose.write(tmp_path, ["hy"]), "plain", out, base=path, num_merges=200, baselines=())
    old, new = base.definition.vocabulary, extended.definition.vocabulary
    assert extended.vocab_size == base.vocab_size + 200
    assert [(new.tokens[i], new.scores[i]) for i in old.ids.values()] == [
        (t, old.scores[i]) for t, i in old.ids.items()
    ]
    assert cost(extended, "hy") < 0.5 * cost(base, "hy")
    english, armenian = prose.lines("en", 50, seed=5), prose.lines("hy", 50, seed=5)
    assert extended.encode_batch(english) == base.encode_batch(english)
    assert extended.encode_batch(armenian) == recipes.stock_ids(out, armenian)
