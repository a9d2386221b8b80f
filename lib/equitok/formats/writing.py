"""Turns a `Definition` into JSON documents that tokenizers 0.22 to 1 and transformers 4 and 5 read alike."""

from __future__ import annotations

from equitok.formats import sentencepiece_json
from equitok.formats.json_files import Documents
from equitok.formats.json_model import write_model
from equitok.formats.json_rewriter import with_rewriter
from equitok.formats.json_steps import Json, write_stages
from equitok.formats.tokenizer_config import write_added_tokens, write_config
from equitok.model.definition import Definition
from equitok.model.framing import template_processor


def to_documents(definition: Definition, model_config: Json | None = None) -> Documents:
    """Returns tokenizer.json and the documents that go with it. `model_config` is the config.json beside them, if any.

    Raises EquitokError if the files could not give this tokenizer's ids.
    """
    definition.check()
    inherited, rewrite = definition.inherited, definition.scheme.rewrite
    own = inherited.document or write_stages(definition) | {"model": write_model(definition)}
    if rewrite and not definition.needs_rewriter:
        own = with_rewriter(own, rewrite)
    if inherited.sentencepiece is not None:
        own = sentencepiece_json.adjusted(definition, own)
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
    morf_map = dict(rewrite.rules) if rewrite and definition.needs_rewriter else None
    return Documents(tokenizer, write_config(definition, model_config or {}), morf_map)


def _post_processor(definition: Definition) -> Json | None:
    if not (definition.add_bos or definition.add_eos):
        return definition.inherited.post_processor
    return template_processor(
        definition.with_role("bos") * definition.add_bos, definition.with_role("eos") * definition.add_eos
    )
