"""The cost of each language under Equitok's recipes, beside the tokenizers of production models."""

from pathlib import Path

import equitok
from benchmarks.harness import Bench

_LANGUAGES = ("ar", "am", "sw", "tr", "hi", "en")
_SIZE = 128_000
_MAKERS = Path(__file__).parents[2] / ".venv" / "makers"
_PRODUCTION = {
    "Llama 3": _MAKERS / "llama_models/llama3/tokenizer.model",
    "Tekken": _MAKERS / "mistral_common/data/tekken_240911.json",
    "Llama 4": _MAKERS / "llama_models/llama4/tokenizer.model",
}


def run(bench: Bench) -> None:
    ours = {
        recipe: bench.train(f"production-{recipe}", _LANGUAGES, f"--recipe={recipe}", f"--vocab-size={_SIZE}", dev=True)
        for recipe in ("balanced", "compact")
    }
    texts = {lang: bench.parallel("test", lang) for lang in _LANGUAGES}
    for name, path in (ours | _PRODUCTION).items():
        report = equitok.evaluate(path, texts)
        bench.report(f"{name}: vocabulary", report["vocab_size"], "tokens")
        for lang, figures in report["languages"].items():
            bench.report(f"{name}: {lang}", figures["tokens"] / report["texts"][lang]["lines"], "a sentence")
        bench.report(f"{name}: most expensive over cheapest", report["all"]["max_over_min"], "times")
