"""Corrects the token ids and vocabulary sizes in config.json and generation_config.json."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from equitok.adapting.tokens import TokenMap, role_id
from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.formats.generation_config import generation_config, stop_ids
from equitok.model.definition import Definition

_ID = re.compile(r"(?:forced_)?(\w+?)_token_(?:id|ids|index)")
_SIZE = re.compile(r"((un)?padded_|output_|decoder_)?vocab_size(_per_layer_input)?")
_ROLES = ("bos", "eos", "pad", "unk", "sep", "cls", "mask")
_ID_LISTS = ("suppress_tokens", "begin_suppress_tokens")
_NAMED_IDS = ("lang_to_id", "task_to_id")
_PHRASE_LISTS = ("bad_words_ids", "force_words_ids", "sequence_bias")
_POSITIONS_START_AT_PAD = re.compile(
    r"(xlm-)?roberta.*|camembert|data2vec-text|ibert|layoutlmv3|lilt|longformer|luke|m2m_100|markuplm|nllb-moe|xmod"
)


@dataclass(frozen=True)
class Renumbering:
    """Rewrites a model's settings for the `new` tokenizer. Settings that hold no id or size stay as they are."""

    old: Definition
    new: Definition
    old_rows: int
    tokens: TokenMap

    def config(self, config: dict[str, Any]) -> dict[str, Any]:
        """Returns config.json. Raises EquitokError if the model needs a token that the new tokenizer lacks."""
        result = self._section(config)
        # The saved tokenizer names its own class.
        result.pop("tokenizer_class", None)
        if isinstance(result.get("auto_map"), dict):
            result["auto_map"].pop("AutoTokenizer", None)
        # What the file leaves out comes from the architecture's defaults, which are for the old tokenizer.
        text = result["text_config"] if isinstance(result.get("text_config"), dict) else result
        text["vocab_size"] = self.tokens.rows
        self._add_changed_roles(text)
        pad = config.get("pad_token_id", 1)
        if _POSITIONS_START_AT_PAD.fullmatch(str(config.get("model_type"))) and result.get("pad_token_id", 1) != pad:
            raise EquitokError(
                f"A {config['model_type']} model counts positions from the id of its pad token, so the new tokenizer "
                f"must keep that id, {pad}. Extend or resize the model's own tokenizer."
            )
        return result

    def generation_config(self, config: dict[str, Any] | None) -> dict[str, Any] | None:
        """Returns generation_config.json, or None if the model has none and config.json says enough."""
        before, after = generation_config(self.old), generation_config(self.new)
        stops = stop_ids(after)
        if config is None:
            return after if len(stops) > 1 else None
        result = self._section(config)
        self._add_changed_roles(result)
        if stops != [self._new_ids.get(index) for index in stop_ids(before)]:
            # The new tokenizer has other end tokens, but the model writes the old ones until it is trained.
            old = [self._new_ids[index] for index in stop_ids(config) if index in self._new_ids]
            ends = list(dict.fromkeys([*stop_ids(result), *stops, *old]))
            if len(ends) > 1:
                result["eos_token_id"] = ends
        return result

    @cached_property
    def _new_ids(self) -> dict[int, int]:
        """The new id of each old one. Of several that copy a row, it is the one with the same name, or the first."""
        named = {index: self.new.added[name] for name, index in self.old.added.items() if name in self.new.added}
        return {old: new for new, old in reversed(self.tokens.kept.items())} | named

    def _add_changed_roles(self, section: dict[str, Any]) -> None:
        for role in ("bos", "eos", "pad"):
            index = role_id(self.new, role)
            if section.get(f"{role}_token_id") is None and index != role_id(self.old, role):
                section[f"{role}_token_id"] = index

    def _section(self, section: dict[str, Any]) -> dict[str, Any]:
        return {key: self._value(key, value) for key, value in section.items()}

    def _value(self, key: str, value: Any) -> Any:
        sizes = {len(self.old.vocabulary.tokens): len(self.new.vocabulary.tokens), self.old_rows: self.tokens.rows}
        if key in _NAMED_IDS and isinstance(value, dict):
            return {name: self._id(key, key, index) for name, index in value.items()}
        if key == "forced_decoder_ids" and isinstance(value, list):  # pairs of a position and an id, which may be null
            return [[place, None if index is None else self._id(key, key, index)] for place, index in value]
        if isinstance(value, dict):
            has_own_vocabulary = key != "text_config" and value.get("vocab_size", self.old_rows) not in sizes
            return value if has_own_vocabulary else self._section(value)
        if _SIZE.fullmatch(key) and isinstance(value, int):
            return sizes.get(value, value)
        if (found := _ID.fullmatch(key)) and isinstance(value, int):
            return self._id(key, found[1], value)
        if found and isinstance(value, list):
            ids = [self._id(key, found[1], index, optional=True) for index in value]
            ids = list(dict.fromkeys(index for index in ids if index is not None))
            return ids or (role_id(self.new, found[1]) if value else value)
        if key in _ID_LISTS and isinstance(value, list):
            listed = set(value)
            return [new for new, old in self.tokens.kept.items() if old in listed]
        if key in _PHRASE_LISTS and isinstance(value, list):
            return self._phrases(key, value) or None
        return value

    def _id(self, key: str, role: str, index: int, *, optional: bool = False) -> int | None:
        if index < 0:  # a negative id means that there is no such token
            return index
        in_role = role_id(self.new, role)
        name = next((name for name, added in self.old.added.items() if added == index), None)
        is_gone = name is not None and name not in self.new.added
        if in_role is not None and (is_gone or index == role_id(self.old, role)):
            return in_role
        if index in self._new_ids:
            return self._new_ids[index]
        if optional or role in _ROLES:
            return in_role
        raise EquitokError(
            f"The model's {key} is {index}, and the new tokenizer has no such token. "
            + (f"Add {name!r} to its special tokens." if name else "The model's tokenizer must list it first.")
        )

    def _phrases(self, key: str, phrases: list[Any]) -> list[Any]:
        """Renumbers lists of ids, which may be nested or come with a bias. A list that has lost a token is left out."""
        kept = []
        for phrase in phrases:
            try:
                kept.append([self._nested(phrase[0]), phrase[1]] if key == "sequence_bias" else self._nested(phrase))
            except KeyError:
                log.warning("%s loses %s, which holds a token that the new tokenizer lacks.", key, phrase)
        return kept

    def _nested(self, ids: Any) -> Any:
        return [self._nested(inner) for inner in ids] if isinstance(ids, list) else self._new_ids[ids]
