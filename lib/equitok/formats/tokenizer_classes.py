"""The class that transformers loads a folder with: finding it in other people's folders, and choosing it in ours."""

from __future__ import annotations

import re
from importlib import resources
from typing import Any

from equitok.model.definition import Definition, Scheme
from equitok.text.normalizer import Normalizer
from equitok.text.spacing import Prefix, Spacing
from equitok.text.splitter import SplitRule

Json = dict[str, Any]

GENERIC = ("pretrained", "tokenizersbackend")
"""The stock class in transformers 4 and 5, as `class_name` gives it. It runs tokenizer.json as it is."""

_GPT2, _NFC = SplitRule("gpt2"), Normalizer(("nfc",))
BYTE_LEVEL_CLASSES = {
    **dict.fromkeys(("gpt2", "roberta", "bart", "longformer"), (_GPT2, None)),
    "gptneox": (_GPT2, _NFC),
    "qwen2": (SplitRule("qwen2"), _NFC),
}
"""The split rule and the normaliser of each class of byte-level BPE that Equitok knows."""
CHARACTER_CLASSES = ("llama", "gemma")
"""The classes of BPE over characters that Equitok knows."""

_MODEL_TYPES = {
    "gpt2": "codegen gpt_neo gptj opt phi starcoder2",
    "roberta": "bart longformer",
    "qwen2": "qwen2_moe qwen2_vl qwen2_5_vl qwen3 qwen3_moe",
    "qwen35": "qwen3_5_moe qwen3_5_moe_text qwen4_exp",
    "gemma": "gemma2 gemma3 gemma3_text",
    "": "llama mistral mixtral",  # these models come with tokenizers of several kinds
}
_CLASS_OF_MODEL = {model_type: name for name, model_types in _MODEL_TYPES.items() for model_type in model_types.split()}

OVERRIDING_MODELS = (
    *("qwen2", "qwen3_5", "qwen3_5_moe", "qwen3_5_moe_text", "qwen4_exp"),
    *("hyperclovax_vision_v2", "siglip2"),
)
"""Beside these model types, transformers 5 ignores the class that a folder names, unless it has an `auto_map`."""

_AS_SAVED = "tokenization_as_saved.PreTrainedTokenizerFast"
_REWRITING = "tokenization_rewriting.RewritingTokenizerFast"
MODULES = {reference: f"{reference.partition('.')[0]}.py" for reference in (_AS_SAVED, _REWRITING)}
"""The file that holds each of our classes."""

_GUARD = "[This tokenizer rewrites text first. Load it with AutoTokenizer and trust_remote_code=True.]"
"""The name of a special token with no value. transformers' own classes fail on it, and quote it in their error."""
_NAMED_TOKENS = ("extra_special_tokens", "model_specific_special_tokens")


def class_name(config: Json, model_config: Json | None = None) -> str:
    """Returns the class that tokenizer_config.json and config.json name, in a short form such as `gpt2`, or ""."""
    model_config = model_config or {}
    implied = _CLASS_OF_MODEL.get(model_type := model_config.get("model_type") or "", model_type)
    name = config.get("tokenizer_class") or model_config.get("tokenizer_class") or implied
    return re.sub(r"tokenizer(fast)?$|[-_]", "", str(name).lower())


def class_scheme(name: str, config: Json) -> Scheme | None:
    """Returns the steps that a class takes under this config, or None if Equitok does not know the class.

    In transformers 5, a class takes only the vocabulary from the folder's files, and brings its own steps.
    """
    if name in BYTE_LEVEL_CLASSES:
        spacing = Spacing(prefix="missing" if config.get("add_prefix_space") else "never")
        return Scheme(*BYTE_LEVEL_CLASSES[name], spacing=spacing)
    if name == "gemma":
        return Scheme(SplitRule("none"), spacing=Spacing(marker=True, in_normalizer=True))
    if name in ("llama", "codellama"):
        prefix: Prefix = "missing" if config.get("legacy") and name == "llama" else "first"
        prefix = "never" if config.get("add_prefix_space") is False else prefix
        return Scheme(SplitRule("none"), spacing=Spacing(marker=True, prefix=prefix))
    return None


def changes_ids(name: str, definition: Definition) -> bool:
    """Whether this class is known to give other ids than the tokenizer's own, as GPT-2's does for SmolLM2."""
    scheme = class_scheme(name, definition.inherited.config)
    matching = "merges" if name in BYTE_LEVEL_CLASSES else "character_merges"
    drops_framing = name == "gptneox" and any(definition.framing)
    has_other_steps = (scheme, matching) != (definition.scheme, definition.matching)
    return scheme is not None and (has_other_steps or drops_framing or definition.inherited.ignore_merges)


def is_overridden(config: Json, model_config: Json) -> bool:
    """Whether transformers 5 would use the model's usual class in place of the one that the config names."""
    model_type, name = model_config.get("model_type"), class_name(config, model_config)
    return model_type in OVERRIDING_MODELS and name != class_name({}, {"model_type": model_type})


def with_our_class(config: Json, *, rewrites: bool) -> Json:
    """Returns the config with an `auto_map` to one of our classes. If the tokenizer `rewrites`, no other loads it."""
    if not rewrites:
        return {"auto_map": {"AutoTokenizer": [_AS_SAVED] * 2}} | config
    config = dict(config)
    named = config.pop("extra_special_tokens", None) or {}
    if isinstance(named, list):
        config["additional_special_tokens"], named = named, {}
    return config | {
        "tokenizer_class": _REWRITING.partition(".")[2],
        "auto_map": {"AutoTokenizer": [_REWRITING] * 2},
        "extra_special_tokens": named | {_GUARD: None},
    }


def _our_class(config: Json) -> str | None:
    auto_map = config.get("auto_map")
    references = auto_map.get("AutoTokenizer") or () if isinstance(auto_map, dict) else ()
    files = [f"{str(reference).partition('.')[0]}.py" for reference in references]
    return next((ours for ours, file in MODULES.items() if file in files), None)


def without_our_class(config: Json) -> Json:
    """Returns the config without what `with_our_class` added, also after transformers has saved it again."""
    ours = _our_class(config)
    dropped = {None: (), _AS_SAVED: ("auto_map",), _REWRITING: ("auto_map", "tokenizer_class")}[ours]
    config = {key: value for key, value in config.items() if key not in dropped}
    for key in _NAMED_TOKENS:
        if isinstance(config.get(key), dict) and _GUARD in config[key]:
            others = {name: token for name, token in config.pop(key).items() if name != _GUARD}
            config |= {key: others} if others else {}
    return config


def class_files(config: Json) -> dict[str, bytes]:
    """Returns the name and content of the Python file that the config refers to, if the class is one of ours."""
    name = MODULES.get(_our_class(config) or "")
    return {name: (resources.files("equitok.formats.remote_code") / name).read_bytes()} if name else {}
