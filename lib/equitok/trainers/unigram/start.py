"""Makes the vocabulary that the first pass measures, by BPE on the most frequent words of each language."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equitok.backend.local import LocalBackend
from equitok.backend.ranking import top_words
from equitok.text.batches import WORDS, Batches
from equitok.text.splitter import scan
from equitok.trainers.bpe import BpeTrainer
from equitok.trainers.parity import ParityPlan
from equitok.trainers.protocol import Job, TrainingInput
from equitok.trainers.start import StartingVocabulary
from equitok.trainers.unigram.rules import sorted_union

_WORDS_PER_TOKEN, _FEWEST_WORDS, _MOST_WORDS = 6, 20_000, 200_000
_LONGEST_WORD_BYTES = 1024


def frequent_words(given: TrainingInput, size: int) -> dict[str, pa.Table]:
    """Returns each language's most frequent WORDS in byte order. A larger vocabulary `size` takes more of them."""
    limit = min(max(_WORDS_PER_TOKEN * size // len(given.text.languages), _FEWEST_WORDS), _MOST_WORDS)
    words = top_words(given.text.words.load().map(_short_words, WORDS), limit)
    return {lang: words[lang].sort_by("word").combine_chunks() for lang in given.text.languages}


def _short_words(batches: Batches) -> Batches:
    for batch in batches:
        short = pc.less_equal(pc.binary_length(batch["word"]), _LONGEST_WORD_BYTES)
        yield batch if pc.all(short).as_py() else batch.filter(short)


def starting_tokens(given: TrainingInput, job: Job, words: Mapping[str, pa.Table], size: int) -> pa.Array:
    """Returns the characters of `words`, and the whole-character tokens among the first `size` that BPE learns."""
    table = pa.concat_tables(words.values())
    counts = scan.code_point_counts(table["word"], table["count"].to_numpy())
    characters = [chr(code) for code in np.flatnonzero(counts)]
    settings = job.settings.model_copy(
        update={"algorithm": "bpe", "vocab_size": None, "num_merges": size, "phrases": 0, "engine": "driver"}
    )
    folder = job.scratch / "start"
    folder.mkdir(exist_ok=True)
    sample = replace(given.text.words, load=partial(LocalBackend(folder, settings).scatter, table))
    sampled = TrainingInput(
        replace(given.text, words=sample, sequences=None),
        StartingVocabulary(atoms=[character for character in characters if not character.isascii()]),
        replace(given.rules, whole_characters=True, keep_ascii=bool(settings.keep_ascii), required=(), wanted=()),
        ParityPlan(given.parity.weights),
    )
    learned = pa.array(
        BpeTrainer().train(sampled, Job(settings, job.backend, folder, folder))[0].tokens, pa.large_binary()
    )
    return sorted_union(characters, pc.filter(learned, scan.first_invalid(learned) < 0).cast(pa.large_string()))


def line_ends(given: TrainingInput, words: Mapping[str, pa.Table], size: int) -> list[str]:
    """Returns the words such as ".\\n" that deserve a place among `size` tokens, best first.

    The passes cannot find them, because they read documents without their final LF.
    """
    found = []
    for lang, table in words.items():
        rows = table.filter(pc.ends_with(table["word"], "\n"))
        # By Zipf's law, the last of a language's N tokens saves about one token in 20 N bytes.
        least = max(given.text.words.measures[lang].get("bytes", 0), 1) * len(words) / (20 * max(size, 1))
        found += [(-row["count"] / least, row["word"]) for row in rows.to_pylist() if row["count"] >= max(least, 3)]
    return list(dict.fromkeys(word for _, word in sorted(found)))[: size // 100]
