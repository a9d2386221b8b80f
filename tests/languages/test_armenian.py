"""The Armenian recipe."""

import pytest

import equitok
import prose
import runs
from equitok.languages import armenian
from recipes import held_out, stock, stock_ids, token_count, train_on_corpus

LINES = prose.lines("hy", 800) + ["Ինչո՞ւ գնա՛ց"] * 30 + ["Ֆ"]
SMALL = {"recipe": "armenian", "vocab_size": 900, "baselines": ()}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("armenian")
    equitok.train({"hy": LINES}, out=folder, **SMALL)
    return folder


def test_nfkc_spares_two_characters_here_and_in_the_exported_file(run):
    text, normalised = "և․ ﬓ ²\ufdd0\ufdd2", "և․ մն 2\ufdd0\ufdd2"
    assert armenian.normalize(text) == stock(run).normalizer.normalize_str(text) == normalised


def test_nfkc_can_be_turned_off():
    tokenizer = equitok.train({"hy": LINES}, **SMALL, nfkc=False)
    assert tokenizer.decode(tokenizer.encode("ﬓ ²")) == "ﬓ ²"


def test_unk_bos_eos_and_pad_have_the_first_ids(run):
    assert list(map(equitok.Tokenizer.load(run).special_id, ("unk", "bos", "eos", "pad"))) == [0, 1, 2, 3]


def test_marks_belong_inside_their_word(run):
    assert equitok.Tokenizer.load(run).definition.scheme.split.words().split("Ինչո՞ւ գնա՛ց՜") == ["Ինչո՞ւ", " գնա՛ց՜"]


def test_a_covered_character_is_one_token_and_a_rare_one_has_its_bytes(run):
    tokenizer = equitok.Tokenizer.load(run)
    assert len(tokenizer.encode("Ֆ")) == 2
    assert tokenizer.decode(tokenizer.encode("Ֆ 语")) == "Ֆ 语"
    assert len(equitok.train({"hy": LINES}, **SMALL, character_coverage=1).encode("Ֆ")) == 1


def test_the_sample_is_of_sentences_and_follows_the_seed(tmp_path):
    vocabularies = [
        equitok.train({"hy": LINES}, out=tmp_path, **SMALL, sample_documents=100, seed=seed).definition.vocabulary
        for seed in (1, 2, 1)
    ]
    assert vocabularies[0] == vocabularies[2] != vocabularies[1]


def test_special_tokens_added_later_take_the_next_ids_and_survive_one_json_file(run, tmp_path):
    tokenizer = equitok.Tokenizer.load(run)
    assert tokenizer.add_special_tokens(["<|user|>", "<|user|>2"]) == [900, 901]
    tokenizer.save(tmp_path / "saved.json")
    loaded = equitok.Tokenizer.load(tmp_path / "saved.json")
    assert loaded.encode("<|user|>2<|user|>", allow_special=True) == [901, 900]
    assert max(loaded.encode("<|user|>")) < 900


def test_the_command_exports_one_json_file(run, tmp_path):
    assert runs.equitok("export", run, "--format=json", "--out", tmp_path / "hy.json").returncode == 0
    assert equitok.Tokenizer.load(tmp_path / "hy.json").encode_batch(LINES) == stock_ids(run, LINES)


def test_the_recipe_meets_its_targets_on_real_text(corpora, tmp_path):
    tokenizer, lines = train_on_corpus(corpora, "hy", "armenian", tmp_path), held_out(corpora, "hy")
    ids = tokenizer.encode_batch(lines)
    assert tokenizer.vocab_size == 16_000
    assert token_count(tokenizer, lines) < 32_459
    assert ids == stock_ids(tmp_path, lines)
    assert list(map(tokenizer.decode, ids)) == list(map(armenian.normalize, lines))
