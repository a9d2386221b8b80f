"""docs/adapt.md, run as it is written, on a model from the hub and in the real llama.cpp."""

import gzip
import json
import re
import shlex
from itertools import islice
from pathlib import Path

import pytest

import model_tools
from equitok import cli

PAGE = (Path(__file__).parents[2] / "docs" / "adapt.md").read_text()


def head(source, lines, target):
    with gzip.open(source) as file:
        Path(target).write_bytes(b"".join(islice(file, lines)))


def test_the_page_leads_from_a_hub_model_to_the_same_greedy_text_in_llama_cpp(corpora, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    Path("llama.cpp").symlink_to(model_tools.CONVERTER.parent)
    for lang, test_lines in (("am", 2), ("en", 8)):
        head(corpora / "train" / f"{lang}.txt.gz", 5000, f"data/{lang}.txt")
        head(corpora / "parallel" / f"test.{lang}.txt.gz", test_lines, f"data/test.{lang}")
    blocks = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", PAGE)).replace("\\\n", "")
    extend, adapt, export, complete = map(shlex.split, blocks.splitlines())
    script = re.findall(r"(?ms)^```python\n(.*?)^```", PAGE)[0]
    Path("train.py").write_text(re.sub(r"(?m)^STEPS, LENGTH = .*", "STEPS, LENGTH = 2, 16", script))
    assert not cli.equitok.main(extend[1:], standalone_mode=False)

    driver = Path(__file__).with_name("manual_with_torch.py")
    *printed, found = model_tools.run("python", driver, json.dumps([adapt, export])).splitlines()
    found = json.loads(found)
    figures = re.findall(r"(?m)^(\w+): ([\d.]+) bits per byte before, ([\d.]+) after", "\n".join(printed))
    bits = {lang: (float(before), float(after)) for lang, before, after in figures}
    assert bits["en"][1] <= 1.005 * bits["en"][0]
    assert bits["am"][1] < bits["am"][0]
    assert bits["en"][0] == pytest.approx(found["English by transformers' own loss"], rel=0.01)
    assert found["probability of new tokens on English"] < 0.001
    assert found["rows that training changed"] == [49152, 57151]

    model = complete[complete.index("--model") + 1]
    for prompt, (text, has_stopped) in found["greedy"].items():
        Path("prompt").write_text(prompt + "\n")  # llama.cpp drops a file's last line end
        flags = ["-no-cnv", "--no-display-prompt", "--temp", 0, "--threads", 1, "--ctx-size", 256, "-n", 12]
        answer = model_tools.run(complete[0], "--model", model, "--file", "prompt", *flags, input=b"")
        assert answer.strip() == (text + " [end of text]" * has_stopped).strip()
    assert [has_stopped for _, has_stopped in found["greedy"].values()] == [True, False]
