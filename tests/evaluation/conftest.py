"""One small run, with dev text that steered it and test text that did not."""

import pytest

import equitok
import prose

LANGUAGES = ("ar", "en")


@pytest.fixture(scope="session")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    found = {"train": prose.write(folder)}
    for seed, part in enumerate(("dev", "test"), 1):
        found[part] = {lang: folder / f"{part}.{lang}.txt" for lang in LANGUAGES}
        for lang, path in found[part].items():
            path.write_text("\n".join(prose.lines(lang, 60, seed)) + "\n", encoding="utf-8")
    return found


@pytest.fixture(scope="session")
def run(texts, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    equitok.train(texts["train"], "balanced", out, vocab_size=500, dev=texts["dev"], test=texts["test"])
    return out
