"""Run where torch is: adapts a tiny random model of each architecture, and prints what transformers makes of it."""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

import equitok

SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
GATED = SIZES | {"intermediate_size": 32, "num_key_value_heads": 2, "head_dim": 8}
MODELS = {
    "llama": GATED | {"tie_word_embeddings": False, "dtype": "bfloat16"},
    "qwen2": GATED | {"tie_word_embeddings": True, "vocab_size": 512},
    "gemma3_text": GATED,
    "phi": GATED | {"partial_rotary_factor": 0.5, "dtype": "float16"},
    "gpt2": SIZES | {"n_positions": 500},
    "gpt_neox": SIZES | {"intermediate_size": 500, "rotary_pct": 0.5},
    "opt": SIZES | {"ffn_dim": 32, "word_embed_proj_dim": 8},
    "bert": SIZES | {"intermediate_size": 32, "is_decoder": True},
    "bart": {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32},
}
TEXT = "Teachers reload 2024 كَتَبَ መንገድ"


def auto_class(kind):
    return AutoModelForSeq2SeqLM if kind == "bart" else AutoModelForCausalLM


def save_model(kind, tokenizer, folder):
    ids = {f"{role}_token_id": tokenizer.special_id(role) for role in ("bos", "eos", "pad")}
    if kind == "bart":
        ids |= dict.fromkeys(("decoder_start_token_id", "forced_eos_token_id"), ids["eos_token_id"])
    model = auto_class(kind).from_config(AutoConfig.for_model(kind, **{"vocab_size": 500} | MODELS[kind], **ids))
    for parameter in [*model.parameters(), getattr(model, "final_logits_bias", torch.ones(1))]:  # biases start at zero
        torch.nn.init.normal_(parameter, std=0.3)
    tokenizer.save(folder)
    model.save_pretrained(folder, max_shard_size="10KB" if kind == "llama" else "1GB")
    return model.eval()


def check(kind, old, new, work):
    before = save_model(kind, old, work / kind)
    equitok.adapt(work / kind, new, work / f"{kind}-adapted")
    after, loading = auto_class(kind).from_pretrained(work / f"{kind}-adapted", output_loading_info=True)
    tokenizer = AutoTokenizer.from_pretrained(work / f"{kind}-adapted")
    vocab, names = tokenizer.get_vocab(), old.convert_ids_to_tokens(range(old.vocab_size))
    old_ids = [index for index, name in enumerate(names) if name in vocab]
    new_ids = [vocab[names[index]] for index in old_ids]
    with torch.no_grad():
        logits = before(torch.tensor([old_ids[-30:]])).logits[..., old_ids]
        change = after(torch.tensor([new_ids[-30:]])).logits[..., new_ids] - logits
    generated = after.generate(**tokenizer(TEXT, return_tensors="pt"), max_new_tokens=2)
    return {
        "faults": [str(fault) for faults in loading.values() for fault in faults],
        "same type": after.dtype == before.dtype,
        "change in logits": float(change.abs().max() / logits.abs().max()),
        "same ids": tokenizer(TEXT)["input_ids"] == new.encode(TEXT),
        "ends": after.config.eos_token_id == after.generation_config.eos_token_id == tokenizer.eos_token_id,
        "generates": generated.shape[1] > (1 if kind == "bart" else len(new.encode(TEXT))),
    }


if __name__ == "__main__":
    torch.manual_seed(0)
    old, new = map(equitok.Tokenizer.load, sys.argv[1:3])
    print(json.dumps({kind: check(kind, old, new, Path(sys.argv[3])) for kind in MODELS}))
