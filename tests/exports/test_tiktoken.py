import random

import pytest

import specimens
from equitok import EquitokError, Tokenizer, exports
from equitok.exports.merge_order import makes_every_token, unmade_tokens
from equitok.model.definition import Definition, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.text.splitter import SplitRule
from model_tools import llama_cpp


def with_one_special(kind):
    old = specimens.definition(kind)
    vocabulary = Vocabulary([*filter(None, old.vocabulary.tokens)], old.vocabulary.merges)
    return Definition(old.scheme, vocabulary, old.matching).with_specials(["<|eos|>"])


@pytest.mark.parametrize("kind", ["plain", "phrases", "gpt2"])
def test_tiktoken_gives_the_same_ids(kind, tmp_path):
    definition = with_one_special(kind)
    theirs, ours = specimens.exported_to_tiktoken(definition, tmp_path / "ranks"), Tokenizer.from_definition(definition)
    for text in [*specimens.LINES, specimens.HARD]:
        assert theirs.encode(text, allowed_special="all") == ours.encode(text, allow_special=True)


def test_random_merges_are_either_refused_or_encoded_alike(tmp_path):
    chance, refused = random.Random(0), 0
    for _ in range(200):
        vocabulary = Vocabulary()
        known = [vocabulary.ids[b"a"], vocabulary.ids[b"b"]]
        for _ in range(5):
            known.append(vocabulary.merge(*chance.choices(known, k=2)))
        definition = Definition(Scheme(SplitRule()), vocabulary)
        try:
            theirs = specimens.exported_to_tiktoken(definition, tmp_path / "ranks")
        except EquitokError:
            refused += 1
            continue
        text = "".join(chance.choices("aaabbb ", k=500))
        assert theirs.encode(text) == Tokenizer.from_definition(definition).encode(text)
    assert 20 < refused < 180


def test_the_quick_check_of_merges_agrees_with_encoding_every_token():
    chance, results = random.Random(1), []
    for _ in range(400):
        vocabulary = Vocabulary()
        known = [vocabulary.ids[letter] for letter in (b"a", b"b", b"c")[: chance.randint(1, 3)]]
        for _ in range(chance.randint(1, 6)):
            left, right = chance.choices(known, k=2)
            if vocabulary.tokens[left] + vocabulary.tokens[right] not in vocabulary.ids:
                known.append(vocabulary.merge(left, right))
        results.append(makes_every_token(vocabulary))
        assert results[-1] == (not unmade_tokens(Definition(Scheme(SplitRule()), vocabulary), float)), vocabulary.merges
    assert 100 < sum(results) < 300


@pytest.mark.parametrize(
    ("kind", "reason"), [("codes", "no rewriter"), ("arabic", "no normaliser"), ("llama3", "such as 'aaa'")]
)
def test_an_export_that_would_give_other_ids_is_refused_with_the_reason(kind, reason, tmp_path):
    with pytest.raises(EquitokError, match=reason):
        exports.export(with_one_special(kind), "tiktoken", tmp_path / "ranks")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("family", ["deepseek", "aya"])
def test_the_rules_for_digit_groups_split_random_text_alike_in_tiktoken_and_llama_cpp(family, tmp_path):
    """Every pair of characters is a token, so a cut in another place gives other ids."""
    letters = "  \n\r\t\x0b\x1c\x85\xa0\u3000'sTlLre.,/$_1234٣²كَሀ።\u0301\ue000é中😀Éǅʰж・かー龦\u200d\u3040\u3099\u309b"
    chance, vocabulary = random.Random(0), Vocabulary()
    text = "".join("".join(chance.choices(chance.sample(letters, chance.choice([3, 6, 20])), k=20)) for _ in range(400))
    vocabulary.add_atoms(letters)
    pairs = sorted({(first, second) for first in letters for second in letters})
    for pair in chance.sample(pairs, len(pairs)):
        vocabulary.merge(*(vocabulary.ids[letter.encode()] for letter in pair))
    definition = Definition(Scheme(SplitRule(family)), vocabulary)
    ids = Tokenizer.from_definition(definition).encode(text)
    assert specimens.exported_to_tiktoken(definition, tmp_path / "ranks").encode(text) == ids
    exports.export(definition, "gguf", tmp_path / "ours.gguf")
    assert llama_cpp(tmp_path / "ours.gguf", text) == ids
