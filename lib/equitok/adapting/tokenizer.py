"""Fits a new tokenizer to a model: it takes over what the model was trained to expect around and between its texts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.model.definition import Definition
from equitok.model.resizing import renumbered_processor, reordered

# These keys of tokenizer_config.json describe the model's input, and not the vocabulary.
_MODEL_KEYS = ("model_max_length", "padding_side", "truncation_side", "model_input_names", "processor_class")


def fitted(old: Definition, new: Definition, model_config: dict[str, Any]) -> Definition:
    """Returns `new` as it is saved with the model whose tokenizer is `old`.

    It gets the model's BOS, EOS and chat template. An extension of `old` has them already, unless the user changed them
    on purpose, and so is left alone. Raises EquitokError, naming the tokens to add, if `new` lacks some that they need.
    """
    config = {key: old.inherited.config[key] for key in _MODEL_KEYS if key in old.inherited.config}
    config |= new.inherited.config
    if "vocab_size" in config:
        config["vocab_size"] = len(new.vocabulary.tokens)
    new = replace(new, inherited=replace(new.inherited, config=config))
    if _extends(new, old):
        new = replace(new, chat_template=new.chat_template or old.chat_template)
    else:
        if old.chat_template and new.chat_template not in (None, old.chat_template):
            log.info("The model keeps its own chat template, in place of the new tokenizer's.")
        roles = new.roles | {role: token for role, token in old.roles.items() if token in new.specials}
        new = replace(new, roles=roles, chat_template=old.chat_template or new.chat_template)
        _check_special_tokens(old, new)
        new = _with_framing(old, new)
    return _with_timestamps_last(old, new) if model_config.get("model_type") == "whisper" else new


def _extends(new: Definition, old: Definition) -> bool:
    tokens = old.vocabulary.tokens
    return new.vocabulary.tokens[: len(tokens)] == tokens and old.added.items() <= new.added.items()


def _framing_names(definition: Definition) -> tuple[list[str], list[str]]:
    """The tokens that the tokenizer puts before each text, and after it."""
    before, after = ([name for name, _ in side] for side in definition.framing)
    return before, after


def _check_special_tokens(old: Definition, new: Definition) -> None:
    """A BOS or EOS may have another name in `new`, since it takes over the old one's rows. A template needs names."""
    template, (before, after) = str(old.chat_template or ""), _framing_names(old)
    renamed = {old.roles[role] for role in ("bos", "eos") if role in old.roles and role in new.roles}
    if not _is_plain_framing(old):
        renamed = set()
    in_template = [name for name in old.added if name.strip() and name in template]
    in_template += [name for role, name in old.roles.items() if f"{role}_token" in template and role not in new.roles]
    needs = {
        "its chat template": [name for name in dict.fromkeys(in_template) if name not in new.added],
        "what it puts around each text": [name for name in before + after if name not in {*new.added, *renamed}],
    }
    if missing := list(dict.fromkeys(name for names in needs.values() for name in names)):
        them = "them" if len(missing) > 1 else "it"
        raise EquitokError(
            f"The model needs {', '.join(missing)} for {' and '.join(use for use in needs if needs[use])}, and the new "
            f"tokenizer lacks {them}. Add {them} to special_tokens, and train it again."
        )


def _is_plain_framing(definition: Definition) -> bool:
    before, after = _framing_names(definition)
    return before in ([], [definition.roles.get("bos")]) and after in ([], [definition.roles.get("eos")])


def _with_framing(old: Definition, new: Definition) -> Definition:
    """Makes `new` put the same tokens around a text as `old` does."""
    before, after = _framing_names(old)
    if not before + after:
        return new
    processor = old.inherited.post_processor
    if processor and not old.add_bos and not old.add_eos and new.added.keys() >= {*before, *after}:
        # The model's own post-processor also says how two texts are joined.
        inherited = replace(new.inherited, post_processor=renumbered_processor(processor, new.added))
        carried = replace(new, add_bos=False, add_eos=False, inherited=inherited)
        if _framing_names(carried) == (before, after):
            return carried
    return replace(new, add_bos=bool(before), add_eos=bool(after))


def _with_timestamps_last(old: Definition, new: Definition) -> Definition:
    """Whisper's code takes every id after <|notimestamps|> for a timestamp, and finds its other special tokens by their
    distance from each other. So the model's added tokens must stay together, in their order, at the end."""
    names = sorted(old.added, key=old.added.__getitem__)
    if missing := [name for name in names if name not in new.added]:
        raise EquitokError(
            f"Whisper needs all its special tokens and timestamps, and the new tokenizer lacks {len(missing):,}, such "
            f"as {missing[0]}. Extend or resize the model's own tokenizer."
        )
    last = [new.added[name] for name in names]
    order = [*sorted(set(range(len(new.vocabulary.tokens))) - set(last)), *last]
    if order == sorted(order):
        return new
    log.info(
        "The new tokens get the ids before Whisper's special tokens. Use the adapted model's tokenizer from now on."
    )
    new = reordered(new, order)
    # transformers also expects <|notimestamps|> to be the last special token in this list.
    config = {key: value for key, value in new.inherited.config.items() if key != "extra_special_tokens"}
    config["additional_special_tokens"] = sorted(new.specials, key=new.specials.__getitem__)
    return replace(new, inherited=replace(new.inherited, config=config))
