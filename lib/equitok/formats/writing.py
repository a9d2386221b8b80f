"""From a `Definition` to documents that tokenizers 0.22 to 1 and transformers 4 and 5 read alike."""

from __future__ import annotations

from typing import Any

from equitok.formats.json_files import Documents
from equitok.formats.json_model import write_model
from equitok.formats.json_steps import write_stages
from equitok.formats.tokenizer_config import special_tokens_map, write_added_tokens, write_config
from equitok.model.definition import Definition
from equitok.model.spelling import spellings

__all__ = ["special_tokens_map", "spellings", "to_documents"]


def to_documents(definition: Definition, *, beside_model: bool = False) -> Documents:
    """Returns tokenizer.json and what goes with it. `beside_model` says that the folder has a model's config.json.

    Raises EquitokError if the files could not give this tokenizer's ids.
    """
    definition.check()
    inherited, rewrite = definition.inherited, definition.scheme.rewrite
    own = inherited.document or write_stages(definition) | {"model": write_model(definition)}
    tokenizer = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [{"id": index, **token} for index, token in write_added_tokens(definition).items()],
        "normalizer": own.get("normalizer"),
        "pre_tokenizer": own.get("pre_tokenizer"),
        "post_processor": _post_processor(definition),
        "decoder": own.get("decoder"),
        "model": own["model"],
    } | inherited.stages
    if (padding := tokenizer["padding"]) and padding["pad_token"] in definition.added:
        tokenizer["padding"] = padding | {"pad_id": definition.added[padding["pad_token"]]}
    config = write_config(definition, beside_model=beside_model)
    return Documents(tokenizer, config, dict(rewrite.rules) if rewrite else None)


def _post_processor(definition: Definition) -> dict[str, Any] | None:
    before = [definition.roles["bos"]] if definition.add_bos else []
    after = [definition.roles["eos"]] if definition.add_eos else []
    if not before and not after:
        return definition.inherited.post_processor

    def template(sequence: str, kind: int) -> list[dict[str, Any]]:
        def marks(tokens: list[str]) -> list[dict[str, Any]]:
            return [{"SpecialToken": {"id": token, "type_id": kind}} for token in tokens]

        return [*marks(before), {"Sequence": {"id": sequence, "type_id": kind}}, *marks(after)]

    return {
        "type": "TemplateProcessing",
        "single": template("A", 0),
        "pair": template("A", 0) + template("B", 1),
        "special_tokens": {
            token: {"id": token, "ids": [definition.specials[token]], "tokens": [token]} for token in before + after
        },
    }
