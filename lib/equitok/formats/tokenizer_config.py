"""Reads and writes tokenizer_config.json: the roles of special tokens, further added tokens, and other settings."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from typing import Any

from equitok.formats.json_files import MARK, MODEL_TYPE, VERSION
from equitok.formats.json_steps import Json
from equitok.formats.roles import ROLES, guess_roles
from equitok.formats.tokenizer_classes import (
    BYTE_LEVEL_CLASSES,
    CHARACTER_CLASSES,
    GENERIC,
    changes_ids,
    class_name,
    is_overridden,
    with_our_class,
    without_our_class,
)
from equitok.model.definition import Definition
from equitok.model.framing import template_processor

OPTIONS = ("single_word", "lstrip", "rstrip")

_LISTS = ("additional_special_tokens", "extra_special_tokens")
_DERIVED = (MARK, MODEL_TYPE, "added_tokens_decoder", "chat_template")
_DEFAULTS = {
    "tokenizer_class": "PreTrainedTokenizerFast",
    "clean_up_tokenization_spaces": False,
    "model_input_names": ["input_ids", "attention_mask"],
}


def token_text(token: Any) -> Any:
    """Returns the text of a token, which a config gives as a string or as an object."""
    return token["content"] if isinstance(token, dict) else token


def _named(config: Json) -> Iterator[Any]:
    """The special tokens that a config names, as strings or objects, in the order in which transformers adds them."""
    for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"):
        yield from filter(None, [config.get(f"{role}_token")])
    for key, value in config.items():  # a model's own roles, such as image_token
        if key.endswith("_token") and key.removesuffix("_token") not in ROLES and isinstance(value, str | dict):
            yield value
    for key in _LISTS:
        listed = config.get(key) or []
        yield from listed.values() if isinstance(listed, dict) else listed


def added_tokens(listed: list[Json], config: Json, vocab: Mapping[str, int]) -> list[Json]:
    """Returns the added tokens of a tokenizer.json and of its config, each with the id that it gets on loading.

    `tokenizers` ignores the ids in the file: a token of the model keeps its id, and any other takes the next.
    """
    tokens = {token["content"]: dict(token) for token in listed}
    if MARK not in config:
        for _, token in sorted((config.get("added_tokens_decoder") or {}).items(), key=lambda item: int(item[0])):
            tokens[token["content"]] = tokens.get(token["content"], {}) | token
        for token in _named(config):
            new = token if isinstance(token, dict) else {"content": token}
            tokens.setdefault(new["content"], dict(new))["special"] = True
    tokens.pop("", None)  # `tokenizers` ignores an empty added token
    following = len(vocab)
    for content, token in tokens.items():
        token.setdefault("normalized", not token.setdefault("special", False))
        token["id"] = vocab.get(content, following)
        following = max(following, token["id"] + 1)
    return list(tokens.values())


def framing_processor(config: Json, ids: Mapping[str, int]) -> Json | None:
    """Returns the post-processor that `add_bos_token` and `add_eos_token` ask for, or None. `ids` are by spelling."""
    tokens = (config.get(f"add_{role}_token") and token_text(config.get(f"{role}_token")) for role in ("bos", "eos"))
    before, after = ([(token, ids[token])] if token else [] for token in tokens)
    return template_processor(before, after) if before or after else None


def with_added(definition: Definition, tokens: list[Json]) -> Definition:
    """Returns the definition with these as its added tokens."""
    inherited = replace(
        definition.inherited,
        added={token["content"]: token["id"] for token in tokens if not token["special"]},
        normalized=tuple(token["content"] for token in tokens if token["normalized"]),
        options={t["content"]: on for t in tokens if (on := [option for option in OPTIONS if t.get(option)])},
    )
    specials = {token["content"]: token["id"] for token in tokens if token["special"]}
    return replace(definition, specials=specials, inherited=inherited)


def _roles(definition: Definition, config: Json, candidates: Container[str]) -> dict[str, str]:
    """Returns the roles that a config names. Many configs leave some out, and those are guessed among `candidates`."""
    implied = guess_roles(candidates, like_gpt2=definition.scheme.split.family == "gpt2")
    named = {role: token_text(config.get(f"{role}_token", implied.get(role))) for role in ROLES}
    return {role: token for role, token in named.items() if token in definition.specials}


def with_config(definition: Definition, config: Json) -> Definition:
    """Returns the definition with a config's roles, chat template and other settings."""
    config = without_our_class(config)
    foreign = bool(config) and config.get(MARK, {"foreign": True}).get("foreign", False)
    roles = _roles(definition, config, definition.specials if foreign or not config else ())
    kept = {key: value for key, value in config.items() if key not in _DERIVED}
    if not foreign:  # keep only the settings that differ from what `write_config` writes anyway
        ours = _DEFAULTS | special_tokens_map(replace(definition, roles=roles))
        kept = {key: value for key, value in kept.items() if key not in ours or ours[key] != value}
    named = {*map(token_text, _named(config))}
    unlisted = tuple(token for token in definition.specials if token not in named) if foreign else None
    inherited = replace(definition.inherited, config=kept, unlisted=unlisted, model_type=config.get(MODEL_TYPE))
    return replace(definition, roles=roles, chat_template=config.get("chat_template"), inherited=inherited)


def special_tokens_map(definition: Definition, *, explicit: bool = False) -> Json:
    """Returns the config's entries for the roles and the other special tokens.

    A role that a base's config left to its class is left out again, unless `explicit` is set.
    """
    config, unlisted = definition.inherited.config, definition.inherited.unlisted
    before = {} if unlisted is None or explicit else _roles(definition, config, unlisted)
    named = {key: config[key] for role in ROLES if config.get(key := f"{role}_token") and unlisted is not None}
    for role in ROLES:
        token, key = definition.roles.get(role), f"{role}_token"
        if token not in (None, before.get(role), token_text(named.get(key))):
            named[key] = token
    key = _LISTS[isinstance(config.get(_LISTS[1]), list)]
    listed = [token for token in config.get(key) or [] if token_text(token) in definition.specials]
    known = {*map(token_text, _named(config | named | {key: listed})), *(unlisted or ())}
    others = [*listed, *(token for token in definition.specials if token not in known)]
    return named | ({key: others} if others or unlisted is None else {})


def write_added_tokens(definition: Definition) -> dict[int, Json]:
    """Returns the added tokens by id, in the form that tokenizer.json and tokenizer_config.json share."""
    inherited, pieces = definition.inherited, definition.user_defined_pieces
    return {
        index: {
            "content": token,
            **{option: option in inherited.options.get(token, ()) for option in OPTIONS},
            "normalized": token in inherited.normalized and inherited.sentencepiece is None,
            "special": token in definition.specials,
        }
        for token, index in sorted(definition.added.items(), key=lambda item: item[1])
        if token not in pieces
    }


def write_config(definition: Definition, model_config: Json) -> Json:
    """Returns tokenizer_config.json. `model_config` is the config.json beside it, or {} if there is none."""
    scheme, inherited = definition.scheme, definition.inherited
    ours: Json = {"version": VERSION}
    if scheme.rewrite and definition.needs_rewriter:
        ours["rewriter"] = {
            "orphans": scheme.rewrite.orphans,
            "normalizer": scheme.normalizer and scheme.normalizer.to_json(),
        }
    if inherited.unlisted is not None:
        ours["foreign"] = True
    name = _class_to_keep(definition, model_config)
    settings = {key: value for key, value in inherited.config.items() if name is not None or key != "tokenizer_class"}
    # Unless the folder is a base model's, it may later be put beside any model. An `auto_map` then protects its class.
    # That entry names the stock class, so it is not given to a class that does more, such as Whisper's.
    may_move = name is None or (not model_config and name in (*GENERIC, *BYTE_LEVEL_CLASSES, *CHARACTER_CLASSES))
    wanted = {"add_bos_token": definition.add_bos, "add_eos_token": definition.add_eos}
    config = {
        **(_DEFAULTS if name is None else {}),
        **settings,
        **{key: True for key, on in wanted.items() if on and "tokenizer_class" in settings},
        **special_tokens_map(definition, explicit=name is None),
        "added_tokens_decoder": {str(index): token for index, token in write_added_tokens(definition).items()},
        **({"chat_template": definition.chat_template} if definition.chat_template else {}),
        MARK: ours,
    }
    if definition.needs_rewriter or may_move or is_overridden(config, model_config):
        return with_our_class(config, rewrites=definition.needs_rewriter)
    return config


def _class_to_keep(definition: Definition, model_config: Json) -> str | None:
    """Returns the class that a base came with, or None if it no longer applies or would give other ids."""
    inherited = definition.inherited
    is_same_model = bool(model_config) and model_config.get("model_type") == inherited.model_type
    if inherited.unlisted is None or not (is_same_model or "tokenizer_class" in inherited.config):
        return None
    name = class_name(inherited.config, model_config)
    return None if changes_ids(name, definition) else name
