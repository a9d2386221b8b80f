"""What `adapt` does to a model's English and to the new language, at once and after briefly training the new rows."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import Bench

SMOLLM, GPT2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"
# Both models are tied. The other two forms compute the same function with an output matrix of their own.
CASES = (
    *((model, "tied", lang) for model in (SMOLLM, GPT2) for lang in ("am", "sw", "tr")),
    (SMOLLM, "untied", "sw"),
    (GPT2, "biased", "sw"),
)
_HERE = Path(__file__).resolve().parent


def run(bench: Bench) -> None:
    # torch lives in an environment of its own, which borrows this one's packages.
    tools = Path(os.environ.get("EQUITOK_MODEL_TOOLS", _HERE.parents[2] / ".venv" / "model-tools"))
    paths = [path for path in sys.path if path.endswith("site-packages") or not path.startswith(sys.base_prefix)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    for model, form, lang in CASES:
        name = f"{model.split('/')[1].split('-')[0]}, {form}, {lang}"
        extended = bench.work / f"{model.split('/')[1]}-{lang}"
        bench.equitok(
            "extend", model, f"--lang={lang}={bench.text(lang)}", "--add=8000", "--in-process", "--out", extended
        )
        texts = [bench.text(lang), bench.text("en"), bench.parallel("dev", lang), bench.parallel("dev", "en")]
        command = [tools / "bin" / "python", _HERE / "starts.py", model, form, extended, *texts]
        figures = json.loads(subprocess.check_output(list(map(str, command)), env=environment))
        for stage, (english, new) in figures.items():
            bench.report(f"{name}: {stage}, en", english, "bits/byte")
            bench.report(f"{name}: {stage}, {lang}", new, "bits/byte")
        before, adapted = figures["before"], figures["adapt"]
        bench.report(f"{name}: en, adapt over before", adapted[0] / before[0], "times", at_most=1.005)
        bench.report(f"{name}: {lang}, adapt over before", adapted[1] / before[1], "times", at_most=1)
        trained = figures["adapt, trained"][1] / figures["mean of pieces, trained"][1]
        bench.report(f"{name}: {lang}, trained, adapt over mean of pieces", trained, "times", at_most=1)
