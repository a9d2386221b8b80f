"""Adding a language to an existing tokenizer."""

import json

import pytest
import tokenizers

import equitok
import prose
import runs
from equitok import extend
from equitok.evaluation import Text
from equitok.formats.locating import locate
from equitok.model.vocabulary import unspell
from equitok.pipeline.stages.assemble import new_tokens


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    out = tmp_path_factory.mktemp("base")
    equitok.train({"en": prose.lines("en", 600)}, "balanced", out, vocab_size=500)
    return out


def stock(run):
    return tokenizers.Tokenizer.from_file(str(run / "tokenizer/tokenizer.json"))


def check_new_tokens(before, after, run, count):
    """Old ids stay, each new token is reached from its own bytes, and its pieces are what the base made of them."""
    assert before.get_vocab().items() <= after.get_vocab().items()
    listed = json.loads((run / new_tokens.FILE).read_bytes())["tokens"]
    assert [row["id"] for row in listed] == list(range(before.get_vocab_size(), before.get_vocab_size() + count))
    for row in listed:
        assert [token.id for token in after.model.tokenize(row["token"])] == [row["id"]]
        assert [token.id for token in before.model.tokenize(row["token"])] == row["pieces"]
    return [unspell(row["token"]) for row in listed]


def test_the_command_adds_tokens_and_reports_every_language_before_and_after(base, tmp_path):
    files = prose.write(tmp_path, ["am", "en"])
    flags = [f"--lang=am={files['am']}", f"--test=en={files['en']}", "--add=150", "--in-process"]
    done = runs.equitok("extend", base, *flags, "--out", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    check_new_tokens(stock(base), stock(tmp_path / "run"), tmp_path / "run", 150)

    report = json.loads((tmp_path / "run/report/report.json").read_bytes())
    after, before = report["languages"], report["baselines"][0]["languages"]
    assert after["am"]["tokens"] < before["am"]["tokens"] / 4
    assert after["en"]["tokens"] == before["en"]["tokens"]
    old, new = (equitok.Tokenizer.load(run).definition for run in (base, tmp_path / "run"))
    assert (new.scheme, new.specials, new.roles) == (old.scheme, old.specials, old.roles)


def test_a_language_written_in_ascii_can_be_added_too(base):
    lines = prose.lines("lg", 400)
    tokenizers_ = equitok.Tokenizer.load(base), extend(base, {"lg": lines}, 100)
    before, after = (sum(map(len, each.encode_batch(lines))) for each in tokenizers_)
    assert after < before / 2


def test_a_base_with_a_rewriter_keeps_it(tmp_path):
    equitok.train(prose.write(tmp_path), out=tmp_path / "base", **runs.SMALL_SARF)
    extended = extend(tmp_path / "base", {"hy": prose.lines("hy", 300)}, 50)
    line = prose.lines("en", 1)[0]
    assert extended.encode(line) == equitok.Tokenizer.load(tmp_path / "base").encode(line)
    assert extended.vocab_size == 750


def test_what_cannot_be_extended_is_refused(base, tmp_path):
    text = {"lg": prose.lines("lg", 100)}
    equitok.train(text, "luganda", tmp_path, num_merges=20)
    for source, add, out, cause in [(base, 0, None, "--add"), (base, 5, base, "--out"), (tmp_path, 5, None, "longest")]:
        with pytest.raises(equitok.EquitokError, match=cause):
            extend(source, text, add, out)


def test_gpt2_with_8000_amharic_tokens_saves_three_quarters_and_keeps_ascii_ids(corpora, tmp_path):
    name = "openai-community/gpt2"
    extend(name, {"am": corpora / "train/am.txt.gz"}, 8000, tmp_path)
    before, after = tokenizers.Tokenizer.from_file(str(locate(name))), stock(tmp_path)
    assert not any(map(bytes.isascii, check_new_tokens(before, after, tmp_path, 8000)))

    amharic, english = (Text.read(corpora / f"parallel/test.{lang}.txt.gz").lines for lang in ("am", "en"))
    old, new = (sum(len(each.ids) for each in side.encode_batch(amharic)) for side in (before, after))
    assert new <= old / 4
    assert all(before.encode(line).ids == after.encode(line).ids for line in english if line.isascii())
