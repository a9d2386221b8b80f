"""Runs where torch is. Scores one model and language from each start of the new rows, and prints JSON."""

import gzip
import json
import random
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel

import equitok
from equitok.adapting.checkpoint import Source
from equitok.adapting.scoring import bits_per_byte

_STEPS, _LENGTH, _SENTENCES = 20, 64, 20
# With its usual epsilon, Adam moves every row that a small batch lacks at full speed, and the model gets worse.
# GPT-2's states have a few very large components, so it needs smaller steps.
_ADAM = {"llama": {"lr": 4e-3, "eps": 3e-2}, "gpt2": {"lr": 2e-4, "eps": 2e-3}}

Tensors = dict[str, Any]
"""A model's `input` matrix and, if it has them, its `output` matrix and its output `bias`."""


class Model:
    """A frozen model with the given embeddings. The rows from `kept` on can be trained."""

    def __init__(self, body: Any, tensors: Tensors, kept: int) -> None:
        self.body, self.config, self.device = body, body.config, body.device
        self.old = {role: tensor[:kept] for role, tensor in tensors.items()}
        self.new = {role: tensor[kept:].clone().requires_grad_() for role, tensor in tensors.items()}
        self.head = "output" if "output" in tensors else "input"

    def __call__(self, ids: Any) -> Any:
        kept = len(self.old["input"])
        inputs = self.old["input"][ids.clamp(max=kept - 1)]
        inputs[ids >= kept] = self.new["input"][ids[ids >= kept] - kept]
        states = self.body(inputs_embeds=inputs, use_cache=False).last_hidden_state
        if "bias" in self.old:
            states = states - self.body.ln_f.bias
        logits = torch.cat([states @ rows[self.head].T for rows in (self.old, self.new)], -1)
        if "bias" in self.old:
            logits = logits + torch.cat([self.old["bias"], self.new["bias"]])
        return SimpleNamespace(logits=logits)

    def train(self, batches: Any) -> None:
        optimizer = torch.optim.Adam(self.new.values(), **_ADAM[self.config.model_type], fused=True)
        for batch in batches:
            torch.nn.functional.cross_entropy(
                self(batch[:, :-1]).logits.flatten(0, 1), batch[:, 1:].flatten()
            ).backward()
            optimizer.step()
            optimizer.zero_grad()


def _embeddings(folder: Path) -> Tensors:
    roles = {"wte.weight": "input", "model.embed_tokens.weight": "input"}
    roles |= {"lm_head.weight": "output", "lm_head.bias": "bias"}
    return {
        roles[name]: value.float() for name, value in load_file(folder / "model.safetensors").items() if name in roles
    }


def _in_form(source: Path, form: str, folder: Path) -> Path:
    """Writes the model with a copy of its matrix for output. `biased` makes GPT-2's last bias an output bias."""
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.safetensors"))
    weights = load_file(source / "model.safetensors")
    weights["lm_head.weight"] = _embeddings(source)["input"].clone()
    if form == "biased":
        weights["lm_head.bias"] = weights["lm_head.weight"] @ weights["ln_f.bias"]
    save_file(weights, folder / "model.safetensors")
    config = json.loads((source / "config.json").read_bytes()) | {"tie_word_embeddings": False}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def _mean_of_pieces(old: Tensors, run: Path) -> Tensors:
    pieces = [token["pieces"] for token in json.loads((run / "training/new_tokens.json").read_bytes())["tokens"]]
    return {role: torch.cat([rows, torch.stack([rows[ids].mean(0) for ids in pieces])]) for role, rows in old.items()}


def _with_counts_in_bias(adapted: Tensors, kept: int, ids: Any) -> Tensors:
    """Corrects the bias from the frequencies that `adapt` assumes, by Zipf's law, to those counted in the corpus."""
    counted = torch.bincount(ids, minlength=len(adapted["bias"]))[kept:] + 1.0
    assumed = 1 / (torch.arange(len(counted)) + 30.0)
    change = (counted / counted.sum()).log() - (assumed / assumed.sum()).log()
    return adapted | {"bias": torch.cat([adapted["bias"][:kept], adapted["bias"][kept:] + change])}


def _corpus_ids(tokenizer: equitok.Tokenizer, corpus: str) -> Any:
    with Path(corpus).open(encoding="utf-8") as file:
        lines = file.readlines(4_000_000)
    random.Random(0).shuffle(lines)
    return torch.tensor(tokenizer.encode("".join(lines)))


def _scorer(old: equitok.Tokenizer, new: equitok.Tokenizer, dev: str, english_dev: str) -> Callable[..., list[float]]:
    """Returns a function that gives the bits per byte of a model and its tokenizer, on English and on the new language.

    Much of the harm to English is in the few sentences whose tokens change. All of those are scored, and a sample
    stands for the others, so that the figure estimates the whole file.
    """
    lines, english = (gzip.decompress(Path(file).read_bytes()).decode().splitlines() for file in (dev, english_dev))
    changed = [line for line in english if old.encode(line) != new.encode(line)]
    others = [line for line in english if line not in changed][::10]
    part, sample = len("".join(changed).encode()) / len("".join(english).encode()), lines[:: len(lines) // _SENTENCES]

    def score(model: Model, tokenizer: equitok.Tokenizer) -> list[float]:
        on_changed = part * bits_per_byte(model, tokenizer, changed) if changed else 0
        return [
            on_changed + (1 - part) * bits_per_byte(model, tokenizer, others),
            bits_per_byte(model, tokenizer, sample),
        ]

    return score


def main(name: str, form: str, run: str, corpus: str, english_corpus: str, dev: str, english_dev: str) -> None:
    source = Path(Source.find(name).checkpoint().folder)
    with TemporaryDirectory() as scratch:
        folder = source if form == "tied" else _in_form(source, form, Path(scratch, "model"))
        equitok.adapt(folder, run, Path(scratch, "adapted"))
        before, adapted = _embeddings(folder), _embeddings(Path(scratch, "adapted"))
    body = AutoModel.from_pretrained(source, dtype=torch.float32).requires_grad_(False)
    old, new, kept = equitok.Tokenizer.load(source), equitok.Tokenizer.load(run), len(before["input"])
    ids, score = _corpus_ids(new, corpus), _scorer(old, new, dev, english_dev)
    parts = [(ids, 3), (_corpus_ids(new, english_corpus), 1)]
    batches = torch.cat([text[: _STEPS * rows * _LENGTH].view(_STEPS, rows, _LENGTH) for text, rows in parts], 1)

    starts = {"adapt": adapted, "mean of pieces": _mean_of_pieces(before, Path(run))}
    if form == "biased":
        starts["counts in the bias"] = _with_counts_in_bias(adapted, kept, ids)
    figures = {"before": score(Model(body, before, kept), old)}
    for start, tensors in starts.items():
        model = Model(body, tensors, kept)
        figures[start] = score(model, new)
        model.train(batches)
        figures[f"{start}, trained"] = score(model, new)
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
