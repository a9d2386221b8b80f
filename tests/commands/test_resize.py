"""Smaller tokenizers from a larger one."""

import json

import pytest
import tokenizers

import equitok
import prose
import runs
from equitok.commands.resize import resize
from equitok.model.resizing import smallest_size


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return prose.write(tmp_path_factory.mktemp("text"))


@pytest.fixture(scope="module")
def plain(files, tmp_path_factory):
    out = tmp_path_factory.mktemp("plain")
    equitok.train(files, "plain", out, vocab_size=900)
    return out


def stock(run):
    return tokenizers.Tokenizer.from_file(str(run / "tokenizer/tokenizer.json"))


@pytest.mark.parametrize("size", [256, 257, 600, 900])
def test_a_resized_plain_run_equals_one_trained_at_that_size(files, plain, tmp_path, size):
    resize(plain, size, tmp_path / "resized")
    equitok.train(files, "plain", tmp_path / "trained", vocab_size=size)
    assert runs.tokenizer_files(tmp_path / "resized") == runs.tokenizer_files(tmp_path / "trained")


@pytest.mark.parametrize(
    ("recipe", "lang"),
    [("balanced", "en"), ("sarf", "en"), ("arabic", "ar"), ("luganda", "lg"), ("amharic", "am"), ("armenian", "hy")],
)
def test_every_recipe_keeps_its_codes_and_special_tokens_and_agrees_with_tokenizers(tmp_path, recipe, lang):
    lines = prose.lines(lang, 300)
    full = equitok.train({lang: lines}, recipe, tmp_path / "run", num_merges=200)
    rewrite = full.definition.scheme.rewrite
    codes = {symbol.encode() for symbol in (rewrite.symbols if rewrite else ())} & set(full.definition.vocabulary.ids)
    texts = [*map(full.rewriter.rewrite_text, lines)] if rewrite else lines
    for size in (full.vocab_size - 100, smallest_size(full.definition)):
        small = resize(tmp_path / "run", size, tmp_path / "small")
        ids = small.encode_batch(lines)
        assert small.vocab_size == size
        assert ids == [each.ids for each in stock(tmp_path / "small").encode_batch(texts, add_special_tokens=False)]
        assert list(map(small.decode, ids)) == list(map(full.decode, full.encode_batch(lines)))
        assert list(small.definition.specials) == list(full.definition.specials)
        assert codes <= set(small.definition.vocabulary.ids)


def test_reserved_ids_count_towards_the_size_and_padding_adds_more(plain, tmp_path):
    done = runs.equitok("resize", plain, "--vocab-size=500", "--reserved=10", "--pad-to-multiple=64", "--out", tmp_path)
    assert "512 tokens" in done.stdout, done.stderr
    assert [stock(tmp_path).id_to_token(index) for index in (490, 511)] == ["<|reserved_0|>", "<|reserved_21|>"]
    assert max(equitok.Tokenizer.load(tmp_path).encode("<|reserved_0|>")) < 490
    assert resize(tmp_path, None, tmp_path / "again", reserved=1).definition.specials["<|reserved_22|>"] == 512


def test_a_post_processor_follows_its_special_token(plain, tmp_path):
    theirs = stock(plain)
    theirs.add_special_tokens(["<s>"])
    theirs.post_processor = tokenizers.processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 900)])
    theirs.save(str(tmp_path / "theirs.json"))
    resize(tmp_path / "theirs.json", 400, tmp_path / "small")
    assert stock(tmp_path / "small").encode("work").ids[0] == 399


@pytest.mark.parametrize(("size", "cause"), [(901, "at most 900"), (255, "take 256"), (-1, "take 256")])
def test_an_impossible_size_is_refused_before_anything_is_written(plain, tmp_path, size, cause):
    with pytest.raises(equitok.EquitokError, match=cause):
        resize(plain, size, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_no_run_and_no_file_of_the_users_is_overwritten(files, plain, tmp_path):
    equitok.train(files, "plain", tmp_path / "other", vocab_size=300)
    (tmp_path / "mine/tokenizer").mkdir(parents=True)
    (tmp_path / "mine/tokenizer/vocab.json").write_text(json.dumps("mine"))
    for out in (plain, tmp_path / "other", tmp_path / "mine"):
        before = runs.published(out)
        with pytest.raises(equitok.EquitokError, match="another --out"):
            resize(plain, 280, out)
        assert runs.published(out) == before


def test_role_names_and_digit_groups_are_dropped_last(tmp_path):
    equitok.train({"en": prose.lines("en", 300)}, "balanced", tmp_path / "run", vocab_size=1700, digits="right3")
    smaller = equitok.resize(tmp_path / "run", 1500, tmp_path / "smaller")
    assert all(len(smaller.encode(text)) == 1 for text in ("assistant", *(f"{number:03}" for number in range(1000))))


@pytest.mark.parametrize("out", ["run", "run/tokenizer", "run/tokenizer/inside", ".", "link"])
def test_an_output_that_overlaps_the_source_is_refused(tmp_path, out):
    equitok.Tokenizer.from_default().save(tmp_path / "run/tokenizer")
    (tmp_path / "link").symlink_to(tmp_path / "run")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(equitok.EquitokError, match="overlaps"):
        equitok.resize(tmp_path / "run", 1000, tmp_path / out)
    assert sorted(tmp_path.rglob("*")) == before


def test_a_guided_run_keeps_its_commonest_words_whole_and_its_curve_says_so(corpora, tmp_path):
    text = {"lg": corpora / "parallel/dev.lg.txt.gz"}
    equitok.train({"lg": corpora / "train/lg.txt.gz"}, out=tmp_path / "run", vocab_size=16_000, baselines=[])
    curve = equitok.evaluate(tmp_path / "run", text)["curve"]
    size, tokens = next(
        point for point in zip(curve["vocab_sizes"], curve["tokens"]["lg"], strict=True) if point[0] > 7500
    )
    smaller = equitok.resize(tmp_path / "run", size, tmp_path / "smaller")
    commonest = (tmp_path / "run/lexicons/lexicon_lg.txt").read_text(encoding="utf-8").splitlines()[:500]
    assert sum(len(smaller.encode(f" {line.split()[1]}")) > 1 for line in commonest) <= 5
    assert equitok.evaluate(smaller, text)["languages"]["lg"]["tokens"] == tokens
