"""Writes the demo's text: words drawn by their real frequencies to train on, and real sentences to test on."""

import sys
from pathlib import Path

import numpy as np
import wordfreq
from gflanguages import LoadLanguages

_LANGUAGES = {"ar": "ar_Arab", "en": "en_Latn"}
_VOCABULARY, _SENTENCES, _WORDS_PER_SENTENCE = 150_000, 100_000, 15


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    samples = LoadLanguages()
    for lang, code in _LANGUAGES.items():
        frequencies = wordfreq.get_frequency_dict(lang, "large")
        words = [word for word in frequencies if word.isalpha()][:_VOCABULARY]
        weights = np.array([frequencies[word] for word in words])
        draws = np.random.default_rng(0).choice(
            len(words), (_SENTENCES, _WORDS_PER_SENTENCE), p=weights / weights.sum()
        )
        sentences = (" ".join(words[index] for index in draw).capitalize() + ".\n" for draw in draws.tolist())
        (folder / f"{lang}.txt").write_text("".join(sentences), encoding="utf-8")
        sample = samples[code].sample_text
        real = [sample.specimen_36, sample.specimen_32, sample.specimen_21, sample.specimen_16]
        (folder / f"{lang}.test.txt").write_text("\n".join(real) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
