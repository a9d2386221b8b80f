"""Plain BPE against the `tokenizers` trainer, and on awkward input."""

import gzip
import json
import random
from itertools import product

import pyarrow as pa
import pytest
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

import prose
from equitok.core.errors import EquitokError
from equitok.merges import Policy, bpe_steps, learn_bpe
from equitok.merges.encoding import word_encoder
from equitok.model.vocabulary import Vocabulary, spell
from equitok.text.batches import WORDS, word_batches
from equitok.text.splitter import SplitRule, WordCounter
from equitok.text.strings import pack
from merge_twin import Case, table


def their_merges(lines, count):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(SplitRule().pattern), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=256 + count, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(lines, trainer)
    return json.loads(tokenizer.to_str())["model"]["merges"]


def our_merges(lines, count):
    counter = WordCounter(SplitRule())
    counter.add(pa.array(lines))
    learned = learn_bpe(pa.Table.from_batches(word_batches("any", *counter.drain()), WORDS), count)
    return [[spell(learned.tokens[half]) for half in merge] for merge in learned.merges]


def new_tokens(counts, count):
    return learn_bpe(table([("en", word, n) for word, n in counts.items()]), count).tokens[256:]


def test_merges_equal_those_of_tokenizers_until_the_text_runs_out():
    lines = [f"{line}\n" for lang in prose.LANGUAGES for line in prose.lines(lang, 150)]
    lines += ["xa xb xc xd xe", "aaaaaaa aaa abababab", "ab\x00cd x\u2028y #tag a + b"]
    assert our_merges(lines, 20_000) == their_merges(lines, 20_000)


def test_merges_equal_those_of_tokenizers_on_real_text(corpora):
    lines = []
    for lang in prose.LANGUAGES:
        with gzip.open(corpora / "train" / f"{lang}.txt.gz", "rt", encoding="utf-8") as file:
            lines += file.readlines(300_000)
    merges = our_merges(lines, 12_000)
    assert len(merges) == 12_000
    assert merges == their_merges(lines, 12_000)


def test_counts_have_64_bits():
    assert new_tokens({"ab": 2**31 + 7, "cd": 2**32 + 1, "ef": 9}, 3) == [b"cd", b"ab", b"ef"]


def test_counts_that_would_overflow_are_refused():
    with pytest.raises(EquitokError, match="Scale them down"):
        new_tokens({"abcd": 2**62}, 1)


def test_no_words_give_the_bytes():
    assert new_tokens({}, 5) == new_tokens({"": 3, "a": 1, "bc": 0}, 5) == []


def test_a_word_of_a_million_letters_gives_tokens_of_bounded_length():
    assert list(map(len, new_tokens({"a" * 1_000_000: 1}, 10))) == [2 << step for step in range(10)]
    word = "".join(random.Random(1).choices("abcdefgh", k=1_000_000))
    tokens = new_tokens({word: 1, "ab" * 500_000: 1}, 20_000)
    assert len(set(tokens)) == 20_000
    assert max(map(len, tokens)) == 1024


def test_a_byte_that_the_start_lacks_is_dropped_as_its_encoder_drops_it():
    case = Case([("a", "ab!", 1)], Policy(tokens=5), start=Vocabulary(Vocabulary().tokens[1:]))
    picker, _ = case.run()
    assert case.initial.extended(picker.steps()).tokens[255:] == [b"ab"]


def test_atoms_are_encoded_as_their_merges_would():
    vocabulary = Vocabulary()
    vocabulary.add_atoms("éሀሁ𐀀")
    words = ["", "é", "èé", "aሀሂሁቀ", "𐀁𐀀𐁀😀 é"]
    ids, offsets = word_encoder(vocabulary)(pack([word.encode() for word in words]))
    for word, start, end in zip(words, offsets, offsets[1:], strict=False):
        expected = [bytes([byte]) for byte in word.encode()]
        for left, right in vocabulary.merges:
            for at in reversed(range(len(expected) - 1)):
                if expected[at : at + 2] == [vocabulary.tokens[left], vocabulary.tokens[right]]:
                    expected[at : at + 2] = [expected[at] + expected[at + 1]]
        assert [vocabulary.tokens[index] for index in ids[start:end]] == expected


@pytest.mark.parametrize("known", [5, 40, 90])
def test_steps_learned_ahead_give_the_same_vocabulary_whether_too_few_or_too_many(known):
    words = table([("en", "".join(letters), 1 + n % 7) for n, letters in enumerate(product("abc", repeat=5))])
    assert learn_bpe(words, 40, known=bpe_steps(iter(words.to_batches()), ["en"], known)) == learn_bpe(words, 40)
