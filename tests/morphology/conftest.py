"""A made-up language with stems and affixes in three scripts."""

import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest


@pytest.fixture(scope="session")
def lexicon():
    rng = random.Random(1)
    stems = [
        "".join(rng.choices(letters, k=rng.randint(2, 6)))
        for letters in ("abdeiklmnorstu", "ابتسعلمنهوي", "ሀለመረሰበ𐐀")
        for _ in range(50)
    ]
    words = Counter()
    while len(words) < 900:
        stem = rng.choice(stems) * rng.choice([1] * 9 + [2])
        word = rng.choice(["", "", "un", "ال"]) + stem + rng.choice(["", "ing", "ed", "s", "ها", "ness"])
        words[word] += int(rng.paretovariate(0.8))
    return pa.array(list(words)), np.array(list(words.values()), np.int64)
