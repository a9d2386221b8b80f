"""Morfessor in C against the morfessor package, and its memory on a million word types."""

import time

import morfessor
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from benchmarks.harness import Bench, fastest
from equitok import morphology
from equitok.morphology import package
from equitok.text.batches import word_batches
from equitok.text.splitter import SplitRule, WordCounter
from equitok.text.sums import letter_words

_WORDS, _UNSEEN, _MANY = 40_000, 5_000, 1_000_000

_TRAIN_MANY = """
import sys, numpy, pyarrow.ipc
from equitok import morphology
words = pyarrow.ipc.open_file(sys.argv[1]).get_batch(0)["word"]
morphology.train(words, numpy.ones(len(words), numpy.int64)).model()
"""


def _lexicon(bench: Bench, *langs: str) -> tuple[pa.Array, NDArray[np.int64]]:
    counter = WordCounter(SplitRule(), 1 << 20)
    for lang in langs:
        counter.add(pa.array([bench.text(lang).read_bytes()], pa.large_binary()))
    return letter_words(word_batches("", *counter.drain()), morphology.MAX_WORD_CHARS)


def _against_the_package(bench: Bench) -> None:
    everything, _ = _lexicon(bench, "en")
    words, counts = everything[:_WORDS], np.ones(_WORDS, np.int64)
    ours = fastest(lambda: morphology.train(words, counts))
    morfessor.utils.show_progress_bar = False
    started, theirs = time.perf_counter(), morfessor.BaselineModel()
    theirs.load_data((1, word) for word in words.to_pylist())
    theirs.train_batch()
    seconds = time.perf_counter() - started
    bench.report("40,000 English words: Equitok", ours, "s")
    bench.report("40,000 English words: the morfessor package", seconds, "s")
    bench.report("times as fast as the package", seconds / ours, "x", at_least=50)

    analyses = morphology.train(words, counts)
    model, oracle = analyses.model(), package.baseline_model(analyses)
    bench.report("final cost over the package's", model.cost / theirs.get_cost(), at_most=1.01)
    unseen = everything[_WORDS : _WORDS + _UNSEEN]
    expected = [oracle.viterbi_segment(word)[0] for word in unseen.to_pylist()]
    different = sum(map(list.__ne__, model.segment(unseen).to_pylist(), expected))
    bench.report("of 5,000 unseen words, segmented otherwise by the package", different, "words", at_most=0)
    bench.report("Viterbi", len(everything) / fastest(lambda: model.cuts(everything)), "words/s")


def _a_million_words(bench: Bench) -> None:
    words = _lexicon(bench, "ar", "en", "am", "hy", "lg")[0][:_MANY]
    batch = pa.record_batch({"word": words})
    with pa.ipc.new_file(bench.work / "words.arrow", batch.schema) as file:
        file.write(batch)
    measured = bench.process("-c", _TRAIN_MANY, bench.work / "words.arrow")
    bench.report("word types from all five languages", len(words), "words", at_least=_MANY)
    bench.report("training on them, whole process", measured.seconds, "s")
    bench.report("training on them, peak memory", measured.megabytes, "MB", at_most=1000)


def run(bench: Bench) -> None:
    _against_the_package(bench)
    _a_million_words(bench)
