"""A tokenizer.json written from a SentencePiece model gives SentencePiece's ids, or is refused."""

import random
import struct
from unicodedata import normalize

import pytest
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

import foreign
import piece_models
from equitok import EquitokError, Tokenizer
from equitok.formats.protobuf import BYTES, FIXED32, VARINT, write_fields
from equitok.formats.sentencepiece import NORMAL, UNUSED

IDENTITY = {"byte_fallback": True, "normalization_rule_name": "identity"}


def appended(folder, names, kind=NORMAL):
    """A BPE model with more pieces, which all score 0."""
    rows = ([(1, BYTES, name.encode()), (2, FIXED32, struct.pack("<f", 0)), (3, VARINT, kind)] for name in names)
    path = folder / "appended.model"
    path.write_bytes(piece_models.trained("bpe") + write_fields((1, BYTES, write_fields(row)) for row in rows))
    return path


def check_agreement(path, folder, fragments):
    chance = random.Random(0)
    texts = [*fragments, *("".join(chance.choices(fragments, k=chance.randrange(9))) for _ in range(400))]
    expected = SentencePieceProcessor(str(path)).encode(texts)
    assert Tokenizer.load(path).encode_batch(texts) == expected
    Tokenizer.load(path).save(folder / "saved")
    assert foreign.stock_ids(folder / "saved/tokenizer.json", texts) == expected
    assert Tokenizer.load(folder / "saved").encode_batch(texts) == expected


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.parametrize("prefix", [False, True])
@pytest.mark.parametrize("collapses", [False, True])
def test_user_defined_pieces_are_found_where_sentencepiece_finds_them(kind, prefix, collapses, tmp_path):
    pieces = ("▁▁", "▁▁▁▁", "<a b>", "[REF]", "[REF].", "x▁y")
    path = foreign.learned_model(kind, pieces, add_dummy_prefix=prefix, remove_extra_whitespaces=collapses, **IDENTITY)
    check_agreement(
        path, tmp_path, [*pieces[2:], " ", "  ", "x y", "<s>", "<0x41>", ".", "😀", *foreign.LINES[0].split()[:4]]
    )


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_a_user_defined_piece_that_the_normaliser_would_change_is_refused(kind, tmp_path):
    with pytest.raises(EquitokError, match=r"tokenizer\.json.*user-defined piece 'ﬁ'"):
        Tokenizer.load(foreign.learned_model(kind)).save(tmp_path)
    assert not any(tmp_path.iterdir())


def test_tied_scores_are_refused_only_where_a_fixed_order_would_differ(tmp_path):
    check_agreement(appended(tmp_path, [*"山川水", "山川", "川水"]), tmp_path, [*"山川水 "])
    with pytest.raises(EquitokError, match=r"tokenizer\.json.*same score"):
        Tokenizer.load(appended(tmp_path, [*"山川水", "山川", "川水", "水山"])).save(tmp_path / "one.json")


def test_mistrals_tied_runs_of_spaces_and_user_defined_pieces_agree(tmp_path):
    path = foreign.shipped("mistral_common/data/mistral_instruct_tokenizer_241114.model.v7")
    check_agreement(path, tmp_path, [" ", " " * 3, " " * 14, "the", "\n", "[REFERENCE_DOC_1]", "[INST]", "<0x41>"])


@pytest.mark.parametrize(("names", "kind", "cause"), [(["山川"], NORMAL, "no piece"), (["zq"], UNUSED, "unused")])
def test_a_model_that_merges_through_what_is_no_token_is_refused(names, kind, cause, tmp_path):
    with pytest.raises(EquitokError, match=cause):
        Tokenizer.load(appended(tmp_path, names, kind))


def test_spaces_after_words_are_refused_by_the_options_name():
    with pytest.raises(EquitokError, match="treat_whitespace_as_suffix"):
        Tokenizer.load(foreign.learned_model("unigram", treat_whitespace_as_suffix=True))


def test_a_vowel_sign_in_two_halves_is_joined_as_sentencepiece_joins_it(tmp_path):
    words = ["\u0bae\u0bca\u0bb4\u0bbf", "\u0995\u09cb\u09a8", "\u0c95\u0ccb"]
    options = {"model_prefix": str(tmp_path / "m"), "model_type": "bpe", "vocab_size": 20, "minloglevel": 2}
    SentencePieceTrainer.train(sentence_iterator=iter(words), **options)
    check_agreement(tmp_path / "m.model", tmp_path, [" ", *words, *(normalize("NFD", word) for word in words)])
