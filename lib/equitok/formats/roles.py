"""Guesses which special token is BOS, EOS and so on, when a tokenizer's files do not say."""

from collections.abc import Container

ROLES = ("bos", "eos", "unk", "pad", "sep", "cls", "mask")

SENTENCEPIECE_ROLES = {"unk": "<unk>", "bos": "<s>", "eos": "</s>", "pad": "<pad>"}
END_OF_TEXT = "<|endoftext|>"

_USUAL_SPELLINGS = {
    "bos": ("<s>", "<|begin_of_text|>", "<|bos|>", "<bos>"),
    "eos": ("</s>", "<|end_of_text|>", "<|eos|>", "<eos>", END_OF_TEXT),
    "unk": ("<unk>",),
    "pad": ("<pad>", "<|pad|>"),
}

CLASS_ROLES = {
    **dict.fromkeys(("gpt2", "gptneox"), dict.fromkeys(("bos", "eos", "unk"), END_OF_TEXT)),
    **dict.fromkeys(
        ("roberta", "xlmroberta", "bart", "longformer"),
        SENTENCEPIECE_ROLES | {"sep": "</s>", "cls": "<s>", "mask": "<mask>"},
    ),
    "llama": {role: SENTENCEPIECE_ROLES[role] for role in ("bos", "eos", "unk")},
    "gemma": {role: f"<{role}>" for role in ("bos", "eos", "unk", "pad", "mask")},
    "qwen2": dict.fromkeys(("eos", "unk", "pad"), END_OF_TEXT),
}
"""The special tokens that a tokenizer class in transformers uses unless tokenizer_config.json names others."""


def guess_roles(specials: Container[str], *, like_gpt2: bool = False) -> dict[str, str]:
    """Returns the token for each role whose usual spelling is among `specials`.

    With `like_gpt2`, `<|endoftext|>` also serves as BOS and as the unknown token, as it does in GPT-2.

    >>> guess_roles(["<|endoftext|>", "<pad>"])
    {'eos': '<|endoftext|>', 'pad': '<pad>'}
    """
    roles = dict(CLASS_ROLES["gpt2"]) if like_gpt2 and END_OF_TEXT in specials else {}
    for role, spellings in _USUAL_SPELLINGS.items():
        if token := next((token for token in spellings if token in specials), None):
            roles[role] = token
    return roles
