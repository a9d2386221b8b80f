"""A folder that has a SentencePiece model and no tokenizer.json. Its configs decide how transformers 5 reads it.

The stock class, `PreTrainedTokenizerFast`, follows the model's own steps. Llama's and Gemma's classes take only the
pieces, and bring other steps.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from equitok.core.errors import EquitokError
from equitok.formats.filenames import MODEL, MODEL_CONFIG
from equitok.formats.json_files import Documents, read_config, read_optional
from equitok.formats.json_steps import Json, replace_step, write_stages
from equitok.formats.sentencepiece import BYTE, CONTROL, NORMAL, USER_DEFINED, ModelFile
from equitok.formats.tokenizer_classes import CHARACTER_CLASSES, GENERIC, class_name, class_scheme
from equitok.formats.tokenizer_config import OPTIONS, added_tokens, framing_processor, token_text
from equitok.formats.vocab_merges import unknown_steps
from equitok.model.definition import Definition, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.text.normalizer import Normalizer
from equitok.text.spacing import MARKER, Spacing

_STOCK_MODELS = ("mistral", "mixtral", "ministral", "phi3", "llava", "llava_next")
"""Beside these model types, transformers 5 takes the stock class whichever one the folder names."""
_TRUSTING_MODELS = ("", "llama", "gemma", "gemma2", "gemma3", "gemma3_text")
"""Beside these, it takes the class that the folder names."""


def folder_class(file: Path) -> str:
    """Returns the class whose steps apply to the folder of a `.model` file, or "" if SentencePiece's own do.

    Raises EquitokError if Equitok does not know how transformers reads the folder.
    """
    config, model_config = read_config(file.parent), read_optional(file.with_name(MODEL_CONFIG))
    name, model_type = class_name(config, model_config), model_config.get("model_type") or ""
    if not (name or model_type):  # transformers cannot load this folder
        return ""
    way_out = f" For SentencePiece's own ids, name {file.name} itself."
    if name not in ("", *CHARACTER_CLASSES, *GENERIC):
        raise unknown_steps(repr(name), way_out)
    if model_type not in (*_STOCK_MODELS, *_TRUSTING_MODELS) or "auto_map" in config:
        raise unknown_steps(f"its class beside a model of the type {model_type!r}", way_out)
    model = ModelFile.read(file.read_bytes())
    if name in CHARACTER_CLASSES and model_type not in _STOCK_MODELS:
        if model.is_unigram or file.name != MODEL:
            raise unknown_steps(f"{name!r} for a model that is not BPE in {MODEL}", way_out)
        return name
    # The stock class finds a user-defined piece with a split, unless the config lists it as an added token. Equitok has
    # that split only as a part of SentencePiece's own steps.
    listed = {token["content"] for token in (config.get("added_tokens_decoder") or {}).values()}
    split_off = [piece for piece in model.user_defined if piece not in listed or MARKER in piece]
    is_plain = not (model.is_unigram or model.scheme.normalizer or listed or _lists_specials(config))
    if split_off and is_plain and config.get("legacy", True):
        return ""
    may_cut_start = model.scheme.normalizer or model.scheme.spacing.collapse != "never"
    if may_cut_start and not config.get("legacy", True):  # the text then loses its prefix too
        raise unknown_steps("the stock class for this model with legacy = false", way_out)
    if split_off or file.name != MODEL or not model.scheme.spacing.marker:
        raise unknown_steps("the stock class for this model", way_out)
    return GENERIC[0]


def read_model_folder(file: Path) -> Documents:
    """Takes a `.model` file that has a `folder_class`, and returns the tokenizer.json that transformers would build."""
    name, config, source = folder_class(file), read_config(file.parent), ModelFile.read(file.read_bytes())
    pieces, unknown = source.pieces, source.roles["unk"]
    vocab = {piece: index for index, (piece, _, _) in enumerate(pieces)}
    model: Json = {"type": "BPE", "vocab": vocab, "fuse_unk": True, "byte_fallback": True}
    if name in GENERIC:
        scheme = _stock_scheme(source.scheme, is_legacy=config.get("legacy", True))
        config = {f"{role}_token": token for role, token in source.roles.items() if role != "pad"} | config
        if scheme.spacing.prefix != "never" and (listed := config.get("added_tokens_decoder")):
            config["added_tokens_decoder"] = {index: token | {"normalized": False} for index, token in listed.items()}
        if source.is_unigram:
            model = {"type": "Unigram", "vocab": [[*piece[:2]] for piece in pieces], "unk_id": vocab[unknown]}
        else:
            ranked = [piece for piece, _, kind in sorted(pieces, key=lambda piece: -piece[1]) if kind == NORMAL]
            model |= {"merges": _merges(ranked), "unk_token": unknown}
        model["byte_fallback"] = any(kind == BYTE for _, _, kind in pieces)
    elif found := class_scheme(name, config):
        scheme, model["merges"] = found, _merges(list(vocab))  # by id, whatever the scores
        model |= {} if name == "llama" else {"unk_token": token_text(config.get("unk_token"))}
    else:
        raise EquitokError(f"It is a config, and not a tokenizer. Name its folder, or {file.name}.")
    added = [
        {"id": index, "content": piece, "special": kind == CONTROL, **dict.fromkeys([*OPTIONS, "normalized"], False)}
        for index, (piece, _, kind) in enumerate(pieces)
        if kind in (CONTROL, USER_DEFINED) and not _lists_specials(config)
    ]
    ids = {token["content"]: token["id"] for token in added_tokens(added, config, vocab)}
    steps = write_stages(Definition(scheme, Vocabulary(fallback={0: 0}), "character_merges"))
    return Documents(
        {"added_tokens": added, **steps, "post_processor": framing_processor(config, ids), "model": model}, config
    )


def _lists_specials(config: Json) -> bool:
    """Whether the config has a list of special tokens, even an empty one. It replaces the model's control pieces."""
    return "additional_special_tokens" in config or isinstance(config.get("extra_special_tokens"), list)


def _stock_scheme(own: Scheme, *, is_legacy: bool) -> Scheme:
    """Returns the stock class's form of a model's steps. Unless `is_legacy`, only a text's start gets a prefix."""
    steps = [own.normalizer.to_json()] if own.normalizer else []
    if own.spacing.collapse != "never":
        steps += [replace_step("Regex", r"\A +| +\z", ""), replace_step("Regex", " {2,}", " ")]
    spacing = replace(own.spacing, collapse="never")
    if spacing.prefix != "never" and not is_legacy:
        spacing = Spacing(marker=True, prefix="first")
    normalizer = Normalizer.from_json({"type": "Sequence", "normalizers": steps}) if steps else None
    return replace(own, normalizer=normalizer, spacing=spacing)


def _merges(ranked: list[str]) -> list[list[str]]:
    """Returns every way to make one of the pieces from two others, in their order, shorter left parts first."""
    known = set(ranked)
    return [[p[:cut], p[cut:]] for p in ranked for cut in range(1, len(p)) if p[:cut] in known and p[cut:] in known]
