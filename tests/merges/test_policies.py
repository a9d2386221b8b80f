"""Each policy against its brute-force twin, on both engines and from checkpoints."""

import random

import pytest

from equitok.merges import Policy
from equitok.model.vocabulary import Vocabulary
from merge_twin import Case, Twin


def random_rows(chance, count):
    rows = []
    for lang in "abc":
        letters = chance.choice(["ab", "abc", "aab c", "aé", "abcdefg", "éèሀሁa", "a"])
        for _ in range(chance.randint(0, count)):
            word = "".join(chance.choices(letters, k=chance.choice([1, 2, 3, 5, 8, 13, 30])))
            rows.append((lang, word, chance.choice([1, 1, 1, 2, 3, 7, 100, 2**33 if count > 9 else 5])))
    chance.shuffle(rows)
    return rows


def guide(chance):
    return {"guided": chance.choice([5, 20, 999])}


def turns(chance):
    window = chance.choice([0, 4, 10])
    return {"summed": chance.choice([0, 0, 7]), "window": window, "window_limit": window // 2}


def re_pair(chance):
    return {
        "min_frequency": chance.choice([1, 3]),
        "unit": chance.choice([1, 2]),
        "min_uses": chance.choice([0, 1, 3]),
        "max_depth": chance.choice([3, 128]),
        "longest_match": True,
        "blocking": True,
    }


def limits(chance):
    return {
        "max_bytes": chance.choice([3, 6, 1024]),
        "keep_ascii": chance.random() < 0.5,
        "only_new": chance.random() < 0.5,
        "whole_characters": chance.random() < 0.5,
    }


POLICIES = {
    "plain": [],
    "weights": [],
    "guided": [guide],
    "parity": [turns],
    "guided parity": [guide, turns],
    "re-pair": [re_pair],
    "blocked re-pair": [re_pair, guide],
    "blocked re-pair with parity": [re_pair, guide, turns],
    "continued": [limits],
    "shares": [],
    "shares, guided, with parity": [guide, turns],
    "continued, guided, with parity": [limits, guide, turns],
}


def random_case(name, seed):
    chance = random.Random(f"{name} {seed}")
    options = {key: value for part in POLICIES[name] for key, value in part(chance).items()}
    policy = Policy(tokens=chance.choice([10, 40, 90]), tracked_pairs=chance.choice([0, 0, 2]), **options)
    case = Case(random_rows(chance, 14), policy, start=Vocabulary())
    case.start.add_atoms(chance.choice(["", "é", "ሀሁ"]))
    if name == "weights" or chance.random() < 0.2:
        case.weights = [chance.randint(1, 9) for _ in range(3)]
    if turns in POLICIES[name]:
        case.dev, case.allowance = random_rows(chance, 6), [chance.choice([1, 2, 2**32 - 1]) for _ in range(3)]
    if turns in POLICIES[name] and guide in POLICIES[name]:
        case.common_counts = [chance.choice([0, 0, 3, 100]) for _ in range(3)]
    if name.startswith("shares"):
        case.shares = chance.choice([[0, 0.25, 0], [0.5, 0, 0.125], [0, 0, 2**-6]])
    if limits in POLICIES[name]:
        case.allows = chance.choice([None, lambda token: not token.endswith(b"ab")])
        case.reserved = (b"ba", "éa".encode())
        case.start.add(b"aab")  # unreachable, until a merge happens to spell it
        case.start.tokens.append(b"")
        case.start.merge(case.start.ids[b"b"], case.start.ids[b"c"])
    return case


@pytest.mark.parametrize("name", POLICIES)
def test_both_engines_choose_what_the_twin_chooses(name):
    recounted = 0
    for seed in range(30):
        case = random_case(name, seed)
        twin = Twin(case).learn()
        for shards in (0, (1, 2, 4)[seed % 3]):
            picker, sequences = case.run(shards)
            assert case.initial.extended(picker.steps()) == twin.vocabulary, (seed, shards)
            assert picker.steps()["chooser"].tolist() == twin.choosers, (seed, shards)
            assert (sequences, picker.tokens) == (twin.sequences(), twin.new_tokens()), (seed, shards)
        recounted += picker.recounts > 3
    assert recounted, "no case forgot so many pairs that it had to count again"


@pytest.mark.parametrize("name", POLICIES)
def test_resuming_from_any_step_ends_the_same(name):
    for seed in range(12):
        case = random_case(name, seed)
        whole, sequences = case.run()
        steps = whole.steps()
        for known in {1, len(steps) // 3, 2 * len(steps) // 3, len(steps)}:
            resumed, resumed_sequences = case.run(shards=2 * (seed % 2), resume=steps[:known])
            assert resumed.steps().tolist() == steps.tolist(), (seed, known)
            assert (resumed_sequences, resumed.uses()) == (sequences, whole.uses()), (seed, known)


@pytest.mark.parametrize("name", POLICIES)
def test_the_order_of_rows_changes_nothing(name):
    case = random_case(name, 0)
    expected = case.run()[0].steps().tolist()
    case.rows.reverse()
    assert case.run()[0].steps().tolist() == expected
