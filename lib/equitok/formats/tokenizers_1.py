"""Converts the tokenizer.json that tokenizers 1 saves, which has the version "2.0", to the older form, "1.0"."""

from __future__ import annotations

from typing import Any

from equitok.formats.json_model import ids_of
from equitok.formats.json_steps import Json, sequence, steps_of
from equitok.text.splitter import SplitRule


def to_version_1(tokenizer: Json) -> Json:
    """Returns the document in the older form. One that is already in that form is returned as it is."""
    if tokenizer.get("version") != "2.0":
        return tokenizer
    model = {key: value for key, value in tokenizer["model"].items() if key != "byte_level"}
    stages = {stage: _plain_patterns(tokenizer.get(stage)) for stage in ("normalizer", "pre_tokenizer", "decoder")}
    steps = [_with_defaults(step) for step in steps_of(stages, "pre_tokenizer")]
    spacing = tokenizer.get("piece_normalizer") or {}
    if spacing.get("type") == "Metaspace":
        steps = _with_metaspace(steps, spacing)
    if tokenizer["model"].get("byte_level"):
        use_regex = steps[-1:] == [_with_defaults({"type": "Split", "pattern": {"Regex": SplitRule("gpt2").pattern}})]
        prefix = spacing.get("type") == "PrefixSpace"
        last = {"type": "ByteLevel", "add_prefix_space": prefix, "trim_offsets": False, "use_regex": use_regex}
        steps = [*steps[: len(steps) - use_regex], last]
    added = [{key: value for key, value in token.items() if key != "control"} for token in tokenizer["added_tokens"]]
    names = {index: token for token, index in ids_of(model).items()} | {
        token["id"]: token["content"] for token in added
    }
    return {
        "version": "1.0",
        "truncation": tokenizer.get("truncation"),
        "padding": tokenizer.get("padding"),
        "added_tokens": added,
        "normalizer": stages["normalizer"],
        "pre_tokenizer": sequence("pre_tokenizer", steps),
        "post_processor": _named_template(tokenizer.get("post_processor"), names),
        "decoder": sequence("decoder", [*map(_with_defaults, steps_of(stages, "decoder"))]),
        "model": model,
    }


def _plain_patterns(node: Any) -> Any:
    match node:
        case {"Regex": {"pattern": str(pattern)}}:
            return {"Regex": pattern}
        case dict():
            return {key: _plain_patterns(value) for key, value in node.items()}
        case list():
            return [*map(_plain_patterns, node)]
    return node


def _with_defaults(step: Json) -> Json:
    defaults: dict[str, Json] = {
        "Split": {"behavior": "Isolated", "invert": False},
        "ByteLevel": {"add_prefix_space": False, "trim_offsets": False},
    }
    return defaults.get(step["type"], {}) | step


def _with_metaspace(steps: list[Json], spacing: Json) -> list[Json]:
    marker = spacing["replacement"]
    cuts = steps[:1] == [
        {"type": "Split", "pattern": {"String": marker}, "behavior": "MergedWithNext", "invert": False}
    ]
    metaspace = {"type": "Metaspace", "replacement": marker, "prepend_scheme": spacing["prepend"], "split": cuts}
    before: list[Json] = [{"type": "WhitespaceSplit"}] if spacing.get("whitespace_match") == "any_unicode" else []
    return [*before, metaspace, *steps[cuts:]]


def _named_template(processor: Json | None, names: dict[int, str]) -> Json | None:
    """Converts a post-processor. The newer form has only templates, and they hold ids in place of tokens' names."""
    if processor is None or processor["type"] != "TemplateProcessing" or "special_tokens" in processor:
        return processor

    def template(items: list[Json]) -> list[Json]:
        return [
            {kind: {"id": name, "type_id": item.get("type_id", 0)}}
            for item in items
            for kind, name in (
                [("Sequence", item["seq"])] if "seq" in item else [("SpecialToken", names[i]) for i in item["ids"]]
            )
        ]

    used = [index for item in processor["single"] + processor["pair"] for index in item.get("ids", ())]
    return {
        "type": "TemplateProcessing",
        "single": template(processor["single"]),
        "pair": template(processor["pair"]),
        "special_tokens": {names[i]: {"id": names[i], "ids": [i], "tokens": [names[i]]} for i in used},
    }
