from unittest.mock import patch

import pytest

import equitok
import prose
from equitok.trainers.unigram.search import Search

AWKWARD = "say <0x41> or <|eos|> and a\u2581b\x00c in 2024, then\r\nstop"


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Training and dev files. The English repeats text that must not become tokens."""
    folder = tmp_path_factory.mktemp("compact")
    files, dev = prose.write(folder, ("am", "ar", "en"), 800), {}
    with files["en"].open("a", encoding="utf-8", newline="") as file:
        file.writelines(f"{line} {AWKWARD}\n" for line in prose.lines("en", 40, seed=2))
    for lang in files:
        dev[lang] = folder / f"dev.{lang}"
        dev[lang].write_text("\n".join(prose.lines(lang, 300, seed=1)) + "\n", encoding="utf-8")
    return files, dev


@pytest.fixture(scope="session")
def train(corpus):
    """Trains `compact` on the corpus, of which early passes see about half."""
    files, dev = corpus

    def train(out, inputs=files, **changes):
        settings = {"vocab_size": 1000, "dev": dev, "baselines": ()} | changes
        with patch.object(Search, "_portion_bytes", 40_000):
            return equitok.train(inputs, "compact", out, **settings)

    return train


@pytest.fixture(scope="session")
def run(train, tmp_path_factory):
    out = tmp_path_factory.mktemp("compact") / "run"
    train(out)
    return out
