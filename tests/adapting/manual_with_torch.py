"""The steps of docs/adapt.md that need torch, in one process. The last line that it prints is JSON for the test."""

import json
import math
import runpy
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from equitok import cli


def load(name):
    return AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32), AutoTokenizer.from_pretrained(name)


def greedy(model, tokenizer, prompt):
    ids = tokenizer(prompt, return_tensors="pt")
    new = model.generate(**ids, max_new_tokens=12, do_sample=False)[0, ids["input_ids"].shape[1] :]
    return tokenizer.decode(new, skip_special_tokens=True), int(new[-1]) == tokenizer.eos_token_id


adapt, export = json.loads(sys.argv[1])
cli.equitok.main(adapt[1:], standalone_mode=False)
runpy.run_path("train.py")
cli.equitok.main(export[1:], standalone_mode=False)

torch.set_grad_enabled(False)
(adapted, tokenizer), (trained, _) = load(adapt[adapt.index("--out") + 1]), load(export[2])
lines, nats, leaks = Path("data/test.en").read_text().splitlines(), 0, []
for line in lines:
    ids = torch.tensor(tokenizer("\n")["input_ids"] + tokenizer(line)["input_ids"])
    logits = adapted(ids[None, :-1]).logits[0]
    nats += float(torch.nn.functional.cross_entropy(logits[:, :49152], ids[1:], reduction="sum"))  # the old model's
    leaks.append(logits.softmax(-1)[:, 49152:].sum(-1))
changed = (adapted.get_input_embeddings().weight != trained.get_input_embeddings().weight).any(1).nonzero()
question = [{"role": "user", "content": "What is the capital of France?"}]
prompts = [
    tokenizer.apply_chat_template(question, add_generation_prompt=True, tokenize=False),
    "የከተማው ተማሪዎች. The days of the week are Monday, Tuesday,",
]
found = {
    "English by transformers' own loss": nats / math.log(2) / len("".join(lines).encode()),
    "probability of new tokens on English": float(torch.cat(leaks).mean()),
    "rows that training changed": [int(changed.min()), int(changed.max())],
    "greedy": {prompt: greedy(trained, tokenizer, prompt) for prompt in prompts},
}
print(json.dumps(found))
